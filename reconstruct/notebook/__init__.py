"""How results show themselves in a notebook: a few facts, the main table, and a figure."""
