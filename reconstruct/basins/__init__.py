"""Basins from outlines, tables or outlets: their areas, elevation bands, response units and ice."""
