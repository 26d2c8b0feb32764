"""Recording cycles through a capture firmware or a running monitor."""
