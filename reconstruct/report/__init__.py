"""The page that comes with a release, and its figures for notebooks and papers."""
