"""Releases: writing them whole or not at all, listing them in catalogs, checking and comparing them."""
