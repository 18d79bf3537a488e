"""Running independent tasks once, on workers and through a cache. It knows no hydrology."""
