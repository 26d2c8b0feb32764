"""Sizes beyond which input is refused at once, rather than read until memory runs out."""

FILES = 200_000
FILE_BYTES = 2**34
"""For a file that is read a chunk at a time, after decompression."""
WHOLE_FILE_BYTES = 2**30
"""For a file that must be held in memory, after decompression."""
JSON_CHARACTERS = 2**25
"""Parsed, JSON takes some thirty times its size."""
LINE_CHARACTERS = 2**24
FIELD_CHARACTERS = 1_000
CYCLES = 2_000_000
FEATURES = 10_000
TABLE_VALUES = 200_000_000
"""Cycles times features; also the values in one variable of a binary file."""
WORKBOOK_CELLS = 20_000_000
CYCLE_SAMPLES = 20_000_000
ARCHIVE_BYTES = 2**32
"""For a download, and for all that an archive unpacks to."""
