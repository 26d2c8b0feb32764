"""Atomic writes and content hashes."""

import contextlib
import errno
import hashlib
import json
import os
import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from pydantic_core import to_jsonable_python

from ..errors import InputError

AnyPath = str | os.PathLike[str]

_TEMPORARY = f".*.{'[0-9a-f]' * 8}.tmp"
_swept: set[Path] = set()


def write_files(contents: Mapping[Path, str | bytes], superseded: Collection[Path] = ()) -> None:
    """Write files that belong together; none is replaced until all are on disk. Text is UTF-8.

    Args:
        contents: What each file is to hold.
        superseded: Files that go before any new one appears. A killed process then leaves some of the old
            set or some of the new, and never a mixture.
    """
    staged: dict[Path, Path] = {}
    path, replacing = Path(), False
    several = len(contents) + len(superseded) > 1
    try:
        for path in contents:
            if path.is_dir():
                raise InputError(f"{path}: is a folder, where a file should go. Move it away.")
            staged[path] = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
            _stage(staged[path], contents[path])
        replacing = True
        for path in (*contents, *superseded) if several else ():
            with contextlib.suppress(FileNotFoundError):
                path.rename(path)  # changes nothing, but fails on Windows if another program has it open
        for path in superseded:
            path.unlink(missing_ok=True)
        for path, temporary in staged.items():
            _put_in_place(temporary, path, contents[path])
    except OSError as error:
        raise InputError(f"{path}: cannot write it{_cause_and_remedy(error, replacing)}") from error
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()
    _sweep({path.parent for path in contents}, again=several)


def _cause_and_remedy(error: OSError, replacing: bool) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f", as the disk is full ({error.strerror}). Free some room, and run the command again."
    if replacing and error.errno in (errno.EACCES, errno.EBUSY):  # the folder itself has just taken a file
        return ", as it is open in another program, such as Excel, or read-only. Close it, and try again."
    return f" ({error.strerror}). Choose a folder that is writable."


def _stage(temporary: Path, content: str | bytes) -> None:
    temporary.parent.mkdir(parents=True, exist_ok=True)
    with temporary.open("wb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
        stream.flush()
        os.fsync(stream.fileno())


def _put_in_place(temporary: Path, path: Path, content: str | bytes) -> None:
    while True:
        try:
            temporary.replace(path)
        except FileNotFoundError:
            if temporary.exists():
                raise
            _stage(temporary, content)  # another writer swept it away
        else:
            return


def _sweep(folders: set[Path], again: bool) -> None:
    """Clear what killed writers left. A folder that gets thousands of single files is listed only once."""
    for folder in folders if again else folders - _swept:
        for leftover in folder.glob(_TEMPORARY):
            with contextlib.suppress(OSError):
                leftover.unlink()
    _swept.update(folders)


def write_file(path: Path, content: str | bytes) -> None:
    write_files({path: content})


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def bytes_sha256(content: bytes) -> str:
    """As `sha256sum` gives it for a file of this `content`."""
    return hashlib.sha256(content).hexdigest()


def text_digest(paths: Iterable[Path]) -> str:
    """Of these source files together, and the same on Windows, where a checkout may have other line ends."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(paths, key=Path.as_posix))
    return bytes_sha256("".join(texts).encode())


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys. It may hold records, with all their fields."""
    text = json.dumps(value, sort_keys=True, allow_nan=False, default=to_jsonable_python)
    return bytes_sha256(text.encode())


def checksum(document: Mapping[str, object]) -> str:
    """Of a JSON `document`'s other keys. It holds if an editor sorts them, or writes 1.0 as 1."""
    keys = {key: value for key, value in document.items() if key != "checksum"}
    return digest(json.loads(json.dumps(keys), parse_int=float))[:16]
