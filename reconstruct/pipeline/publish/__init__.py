"""Packing each basin, and publishing a release if it would differ from the newest."""
