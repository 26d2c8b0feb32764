"""Searches kept on disk, so that an interrupted one resumes and a finished one is not made again."""

import io
import logging
import time
import zipfile
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...core.arrays import Masks
from ...core.errors import InputError
from ...core.workspace.files import write_file
from ..rocchc.frontier import Frontier, merge
from ..sets.problem import Problem

log = logging.getLogger(__name__)

SAVE_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class SavedSearch:
    """A search as a file holds it. It serves only where its `key` is the one asked for."""

    key: str
    frontier: Frontier
    finished: bool = True
    sets: int = 0
    ranges: Masks = field(default_factory=lambda: np.empty((0, 2), np.uint64))
    """Of an exhaustive search: the first and last mask of each block that is done. They hold `sets` sets."""

    def save(self, path: Path) -> None:
        """Raises `InputError` if the file cannot be written."""
        own = {name: value for name, value in vars(self).items() if name != "frontier"}
        stream = io.BytesIO()
        np.savez(stream, **own, **vars(self.frontier))
        write_file(path, stream.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged."""
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
                values: dict[str, Any] = {
                    name: array if array.ndim else array.item() for name, array in stored.items()
                }
            frontier = Frontier(**{column.name: values[column.name] for column in fields(Frontier)})
            return cls(values["key"], frontier, values["finished"], values["sets"], values["ranges"])
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None


class Checkpoint:
    """The frontier so far, and the ranges of masks that it covers.

    Ranges do not depend on how sets were cut into blocks, so a search may resume on other hardware. Use it
    in a `with` block: it is saved every few seconds, and on the way out of a search that did not finish.
    """

    def __init__(self, path: Path | None, problem: Problem) -> None:
        self.frontier = problem.empty_frontier()
        self.sets = 0
        self.finished = False
        self._ranges = np.empty((0, 2), np.uint64)
        self._path = path
        self._key = "" if path is None else problem.fingerprint
        self._saved_at, self._on_disk = time.monotonic(), False

    def __enter__(self) -> Self:
        if self._path is not None and self._path.exists():
            self._load(self._path)
        return self

    def __exit__(self, *_exception: object) -> None:
        # A search that was long enough to be saved stays on disk when done: a later step may yet fail.
        if self._on_disk or (self.sets and not self.finished):
            self._save()

    def left_of(self, block: Masks) -> Masks:
        """Those sets of an ascending block that are not done."""
        low, high = self._ranges.T
        for first, last in self._ranges[(low <= block[-1]) & (high >= block[0])]:
            block = block[(block < first) | (block > last)]
        return block

    def add(self, block: Masks, frontier: Frontier) -> None:
        # The frontier goes first: after Ctrl-C between these lines, a block is repeated rather than lost.
        self.frontier = merge([self.frontier, frontier])
        self._ranges, self.sets = np.vstack([self._ranges, block[[0, -1]]]), self.sets + len(block)
        if time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        if self._path is None:
            return
        try:
            SavedSearch(self._key, self.frontier, self.finished, self.sets, self._ranges).save(self._path)
        except InputError as error:
            log.warning(f"{error} Until then, an interrupted search cannot resume.")
            self._path = None
        self._saved_at, self._on_disk = time.monotonic(), True

    def _load(self, path: Path) -> None:
        saved = SavedSearch.load(path)
        if saved is None:
            log.warning(f"{path}: this checkpoint cannot be read, so the search starts afresh.")
        elif saved.key == self._key:
            self.frontier, self._ranges = saved.frontier, saved.ranges
            self.sets, self.finished, self._on_disk = saved.sets, saved.finished, True
        elif not saved.finished:
            log.warning(f"{path}: the data, settings or rigwatch have changed, so the search starts afresh.")
