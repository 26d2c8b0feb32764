"""Files that people take, and may edit: whatever rigwatch did not write itself is never lost."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import Field

from ..errors import InputError
from ..text import listed
from .files import bytes_sha256, write_files
from .records import Stored

LEDGER = ".outputs.json"
log = logging.getLogger(__name__)


class Written(Stored):
    files: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By a file's path from the ledger's folder, the SHA-256 of what rigwatch last meant to write there, and
    then of its own earlier text, which a killed writer would have left."""


def write_outputs(
    root: Path,
    contents: Mapping[Path, str | bytes],
    gone: Iterable[Path] = (),
    to_edit: Collection[Path] = (),
) -> None:
    """Write these `contents` and remove the files that are `gone`, all within the folder `root`.

    A file that is not as rigwatch left it is first copied to `NAME.bak`. If it is one `to_edit`, it stays in
    its place instead, and what rigwatch would now write differently goes to `NAME.new`.
    """
    written = Written()
    with suppress(InputError):  # without a ledger, any file that differs counts as someone's
        written = Written.load(root / LEDGER)
    files = {path: one.encode() if isinstance(one, str) else one for path, one in contents.items()}
    removed = [path for path in dict.fromkeys(gone) if path not in files]
    entries, backups = dict(written.files), {}
    for path in [*files, *removed]:
        name, present = path.relative_to(root).as_posix(), _content(path)
        known, new = written.files.get(name, ()), (bytes_sha256(files[path]),) if path in files else ()
        entries[name] = new
        if present is None:
            continue
        if (found := bytes_sha256(present)) in known + new:
            entries[name] += (found,)
            continue
        if not (known and path in to_edit):
            backups[_unused(path, ".bak")] = present
            continue
        content, to_do = files.pop(path), ""
        if new != known[:1]:
            files[beside := _unused(path, ".new")] = content
            to_do = f" Merge {beside.name} into it, as that has changed."
        log.warning("%s: was edited, and is left as it is.%s", path, to_do)
    write_files({**backups, root / LEDGER: Written(files=entries).to_json()})
    write_files(files, [*files, *removed])
    if backups:
        names = listed(path.relative_to(root).as_posix() for path in backups)
        log.warning("%s: what was edited, or is not known to be rigwatch's own, is kept as %s.", root, names)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Close it, or move it away.") from error


def _unused(path: Path, ending: str) -> Path:
    names = (path.with_name(f"{path.name}{ending}{number or ''}") for number in count())
    return next(name for name in names if not name.exists())
