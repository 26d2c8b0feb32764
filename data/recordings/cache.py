"""Remembers what was read from each file, so that an unchanged file is not read again.

The cache only ever saves time: if it is damaged, locked or cannot be written, files are simply read.
"""

import contextlib
import io
import json
import logging
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ...core.workspace.files import digest, file_digest
from ...core.workspace.records import Record
from ..readers.reading import require_readable
from ..values.patterns import Found
from ..values.times import Step
from .extraction import Block
from .statements import FileNotes

FOLDER = ".rigwatch-cache"
READER_VERSION = 12
"""Raise it with any change to what is read or computed from a file."""
_CLOCK_STEP_NS = 2 * 10**9
"""FAT's. A file written more recently than this can change again without its time changing."""
_KEEP_SECONDS = 30 * 86400


class Stamp(Record):
    """Tells whether a file has changed, mostly without reading it."""

    name: str
    sha256: str
    status: str | None
    """Its size, times and inode; null if they were too fresh to rely on."""

    def matches(self, path: Path) -> bool:
        return (self.status is not None and self.status == _status(path)) or self.sha256 == file_digest(path)


def _status(path: Path) -> str | None:
    status = path.stat()
    if abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_STEP_NS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _packed(block: Block) -> bytes:
    stream = io.BytesIO()
    stream.write(
        json.dumps(
            [block.lines, block.line_word, block.fields, block.rows, *vars(block.notes).values()]
        ).encode()
        + b"\n"
    )
    for array in (block.values, block.idle, block.sampled, block.health):
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _unpacked(content: bytes) -> Block:
    stream = io.BytesIO(content)
    lines, word, fields, rows, remarks, units, steps, passed, scales = json.loads(stream.readline())
    values, idle, sampled, health = (np.load(stream, allow_pickle=False) for _ in range(4))
    steps = {name: Step(*step) for name, step in steps.items()}
    notes = FileNotes(remarks, units, steps, Counter(passed), scales)
    return Block(values, idle, sampled, health, lines, word, fields, rows, notes)


class Cache:
    def __init__(self, database: sqlite3.Connection | None) -> None:
        self._database = database
        self._new: list[tuple[str, bytes, int, float]] = []
        self._stamps: dict[str, Stamp] = {}

    def _get(self, key: str) -> bytes | None:
        with contextlib.suppress(sqlite3.Error):
            query = "SELECT content, checksum FROM entries WHERE key = ?"
            row = self._database and self._database.execute(query, (key,)).fetchone()
            if row and isinstance(row[0], bytes) and zlib.crc32(row[0]) == row[1]:
                return row[0]
        return None

    def _put(self, key: str, content: bytes) -> None:
        self._new.append((key, content, zlib.crc32(content), time.time()))
        if len(self._new) >= 500:
            self.flush()

    def flush(self) -> None:
        new, self._new = self._new, []
        if self._database and new:
            with contextlib.suppress(sqlite3.Error, OverflowError), self._database:
                self._database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", new)
                self._database.execute(
                    "DELETE FROM entries WHERE written < ?", (time.time() - _KEEP_SECONDS,)
                )

    def stamp(self, file: Found) -> Stamp:
        """A file is hashed once, however often it is asked for."""
        if file.name not in self._stamps:
            self._stamps[file.name] = self._stamp(file)
        return self._stamps[file.name]

    def _stamp(self, file: Found) -> Stamp:
        require_readable(file.path)
        status = _status(file.path)
        key = digest([file.name, status])
        if status and (known := self._get(key)):
            return Stamp(name=file.name, sha256=known.decode(), status=status)
        sha256 = file_digest(file.path)
        if status:
            self._put(key, sha256.encode())
        return Stamp(name=file.name, sha256=sha256, status=status)

    def block(self, inputs: object, read: Callable[[], Block]) -> Block:
        """`inputs` is a JSON value that holds all on which `read` depends."""
        key = digest([READER_VERSION, "block", inputs])
        if known := self._get(key):
            return _unpacked(known)
        block = read()
        self._put(key, _packed(block))
        return block

    def names(self, inputs: object, read: Callable[[], tuple[str, ...]]) -> tuple[str, ...]:
        key = digest([READER_VERSION, "names", inputs])
        if known := self._get(key):
            return tuple(json.loads(known))
        names = read()
        self._put(key, json.dumps(names).encode())
        return names


def _connect(folder: Path) -> sqlite3.Connection | None:
    file, database = folder / "cycles.sqlite", None
    try:
        if not folder.exists():
            folder.mkdir(parents=True)
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        database = sqlite3.connect(file, timeout=1)
        database.execute("PRAGMA synchronous = OFF")
        database.execute(
            "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, content, checksum, written)"
        )
        database.execute("CREATE INDEX IF NOT EXISTS ages ON entries (written)")
    except (OSError, sqlite3.Error) as error:
        logging.getLogger(__name__).info("%s: reading without a cache (%s).", folder, error)
        if database:
            database.close()
        if type(error) is sqlite3.DatabaseError:  # damaged, not merely locked: start afresh next time
            with contextlib.suppress(OSError):
                file.unlink()
        return None
    return database


@contextlib.contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    database = _connect(folder)
    cache = Cache(database)
    try:
        yield cache
    finally:
        cache.flush()
        if database:
            database.close()
