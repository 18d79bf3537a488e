"""Corrections of simulated flow and weather towards observations, alone or in chains."""
