"""Patterns for column names and for files."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError, closest
from . import limits
from .cells import name_key, tidy
from .units import without_unit

_TOKEN = re.compile(r"(\{\w+\}|\*+|\?)")
_DIGITS_START_OR_END = r"(?:(?<=\D)(?=\d)|(?<=\d)(?=\D))"


def wildcards_as_regex(pattern: str) -> str:
    return re.sub(r"(\\\*)+", ".*", re.escape(pattern)).replace(r"\?", ".")


def matching_names(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that `pattern` means, where `*` and `?` are wild.

    The strictest reading that finds any wins: as written; then whatever the case and spacing; then also
    without a unit in brackets, as in `PG1 [bar]`.
    """
    if pattern in names:
        return [pattern]
    for key in (tidy, name_key, lambda name: name_key(without_unit(name))):
        wanted = key(pattern) if key is tidy else name_key(pattern)
        expression = re.compile(wildcards_as_regex(wanted))
        if found := [name for name in names if name and expression.fullmatch(key(name))]:
            return found
    return []


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


@dataclass(frozen=True, slots=True)
class Found:
    name: str
    """Relative to the study, with forward slashes."""
    location: str
    """Its path. There may be many thousands of these, and a `Path` takes several times the memory."""
    captures: dict[str, str]

    @property
    def path(self) -> Path:
        return Path(self.location)


def path_text(name: str) -> str:
    """A path as it can be stored and shown: a byte that is not UTF-8 is written like `\\xfc`."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) - 0xDC00:02x}", name)


def on_disk(path: Path) -> Path:
    """The file that a path from `path_text` means."""
    undone = re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), str(path))
    return path if os.name == "nt" else Path(undone)


def relative_name(file: Path, base: Path) -> str:
    """The path of `file` from the folder `base`, with forward slashes."""
    try:
        return Path(os.path.relpath(file.parent.resolve() / file.name, base.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.resolve().as_posix()


def literal(text: str) -> str:
    """A pattern that matches `text`. What a pattern or a study cannot hold becomes `?`."""
    return re.sub("[{}*\\\\\udc80-\udcff]", "?", text)


def capture_names(pattern: str) -> list[str]:
    return re.findall(r"\{(\w+)\}", pattern)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `run2` before `run10`, and the same on every system."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _match(part: str, name: str) -> dict[str, str] | None:
    """What one level of a pattern captures from a name. Each wildcard takes as little as it can.

    A capture that touches the next wildcard ends where digits start or end: `{state}{n}` parts `leak12`.
    """
    tokens = _TOKEN.split(part)
    wild = {"*": ".*?", "?": ".", "{": "(.+?)"}
    expression = ""
    for index, token in enumerate(tokens):
        expression += wild[token[0]] if index % 2 else re.escape(token)
        if index % 2 == 0 and not token and 0 < index < len(tokens) - 1 and tokens[index - 1][0] == "{":
            expression += "" if tokens[index + 1] == "?" else _DIGITS_START_OR_END
    found = re.fullmatch(expression, name, re.IGNORECASE)
    if not found:
        return None
    return {
        sys.intern(k): sys.intern(path_text(v))
        for k, v in zip(capture_names(part), found.groups(), strict=True)
    }


def visible_entries(folder: Path) -> list[str]:
    """Without hidden files, and the lock files that Excel leaves beside an open workbook."""
    if not folder.is_dir():
        return []
    return [entry.name for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX"))]


def _walk(
    place: Path, parts: Sequence[str], captures: dict[str, str]
) -> Iterator[tuple[Path, dict[str, str]]]:
    if not parts:
        if place.is_file():
            yield place, captures
    elif parts[0] == "**":
        yield from _walk(place, parts[1:] or ["*"], captures)
        for name in visible_entries(place):
            if (place / name).is_dir() and not (place / name).is_symlink():
                yield from _walk(place / name, parts, captures)
    elif not _TOKEN.search(parts[0]) and (place / parts[0]).exists():
        yield from _walk(place / parts[0], parts[1:], captures)
    else:
        for name in visible_entries(place):
            if (more := _match(parts[0], name)) is not None:
                yield from _walk(place / name, parts[1:], captures | more)


def _matches(folder: Path, pattern: str) -> Iterator[Found]:
    written = Path(pattern.replace("\\", "/"))
    start, parts = (Path(written.anchor), written.parts[1:]) if written.anchor else (folder, written.parts)
    for path, captures in _walk(start, parts, {}):
        name = (path if written.anchor else path.relative_to(folder)).as_posix()
        yield Found(path_text(name), str(path), captures)


def files_in_reach(folder: Path, pattern: str) -> Iterator[Found]:
    """Those that would match if each name with a capture were a plain `*`."""
    parts = pattern.replace("\\", "/").split("/")
    return _matches(folder, "/".join("*" if capture_names(part) else part for part in parts))


def find_files(folder: Path, pattern: str, where: str) -> list[Found]:
    """The files that match, in natural order; perhaps none."""
    found: dict[str, Found] = {}
    for file in _matches(folder, pattern):
        found[file.name] = file
        if len(found) > limits.FILES:
            raise InputError(f"{where}: more than {limits.FILES:,} files match. Narrow the pattern.")
    return [found[name] for name in sorted(found, key=natural_key)]


def require_files(folder: Path, pattern: str, where: str) -> list[Found]:
    if found := find_files(folder, pattern, where):
        return found
    place = folder
    for part in Path(pattern.replace("\\", "/")).parts:
        if not os.path.isdir(place / part):  # noqa: PTH112  (unlike Path.is_dir, it never raises)
            hint = closest(part, sorted(visible_entries(place)))
            break
        place /= part
    else:
        hint = f'That is a folder; name its files, as in "{pattern.rstrip("/")}/*.csv".'
    raise InputError(f'{where}: no file matches "{pattern}". Paths are relative to the study. {hint}')
