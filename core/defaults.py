"""Defaults that the public functions share with the layers below. `--help` shows them, and loads no more."""

DEFAULT_BOARD = "microbit"
DEFAULT_BAUD = 115200
CONFIRM_SECONDS = 15
"""How long a board may take to answer after it is flashed."""
