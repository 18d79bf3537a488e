"""Climate models: reading, adjusting, ranking and merging them, and summarising projected flow."""
