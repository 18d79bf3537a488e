"""How a coupled model works: its `settings`, its networks' `inputs`, its `stages` and their `records`."""
