"""Scores of simulations and bands against observations, grades and rankings."""
