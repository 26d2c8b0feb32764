"""A module per file format, whose `read(path, request)` yields the file as one or more tables."""
