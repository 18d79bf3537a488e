"""Weather by elevation band, from grids, arrays and tables."""
