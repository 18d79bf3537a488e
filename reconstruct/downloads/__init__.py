"""Gauges, outlines, terrain, glaciers and weather from public services, written as ordinary input files."""
