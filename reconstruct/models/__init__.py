"""Models that turn one basin's forcing into runoff."""
