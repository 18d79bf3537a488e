"""Scores of simulations and intervals against observations, grades and rankings."""
