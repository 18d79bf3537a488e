"""Fitting each basin: `due` decides what an earlier release still covers, and `stages` does the rest."""
