"""Opens text however it was compressed and encoded."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from .errors import InputError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""Those that need not be stated. A few bytes cannot tell one national code page from another."""
NO_TEXT = "is binary, in a format that is not read. Export it as CSV, or give it its format's usual suffix."
SAMPLE_BYTES = 2**21
"""How much of a file's start tells its encoding."""


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Every kind of line end reads as a line feed. A stated `encoding` is obeyed strictly."""
    import chardet

    with ExitStack() as files:
        with _blaming(path):
            # A byte more than the sample tells chardet that a last character may be cut.
            content = io.BufferedReader(_Content(path, _unpacked(path, files)), SAMPLE_BYTES + 1)
        if encoding is None:
            found = chardet.detect(
                content.peek(), max_bytes=SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
            )["encoding"]
            encoding = "utf-8" if found in (None, "ascii") else found
        text = files.enter_context(io.TextIOWrapper(content, encoding))
        try:
            yield text
        except UnicodeError as error:
            if b"\0\0\0" in getattr(error, "object", b"") and not encoding.startswith("utf-32"):
                raise InputError(f"{path}: {NO_TEXT}") from error
            raise InputError(
                f"{path}: is not text in {encoding} ({error}). Save it as UTF-8, or state its encoding, "
                'such as "cp1252" for Windows.'
            ) from error


def _unpacked(path: Path, files: ExitStack) -> IO[bytes]:
    from xopen import xopen

    if not zipfile.is_zipfile(path):
        # Opened without its name, so that the content decides and not the suffix.
        number = files.enter_context(path.open("rb")).fileno()
        return files.enter_context(xopen(open(number, "rb", closefd=False), "rb", threads=0))
    archive = files.enter_context(zipfile.ZipFile(path))
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if "xl/workbook.xml" in names:
        raise InputError(f"{path}: is an Excel workbook. Rename it to end in .xlsx.")
    if len(names) != 1:
        raise InputError(f"{path}: is an archive of {len(names)} files. Unpack it first.")
    return files.enter_context(archive.open(names[0]))


class _Content(io.RawIOBase):
    """Tells the errors of reading from those of whatever uses the text."""

    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self._path, self._stream = path, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _blaming(self._path):
            block = self._stream.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot read it ({reason}). Check the path and the file.") from error
