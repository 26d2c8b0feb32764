"""What a caller can tell a search."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SearchOptions:
    seed: int = 0
    jobs: int | None = None
    checkpoint: Path | None = None
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    evaluations: int | None = None
    """The most sets that any search but the exhaustive one may evaluate."""
