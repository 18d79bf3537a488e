"""Vocabulary shared by every layer: errors, periods, basins, settings, seeds and saved state."""
