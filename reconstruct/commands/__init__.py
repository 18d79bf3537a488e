"""The Python function behind each command, in a module or a folder of its name."""
