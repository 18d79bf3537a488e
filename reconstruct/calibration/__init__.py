"""Searches of a simulator's parameters, and the costs that steer them."""
