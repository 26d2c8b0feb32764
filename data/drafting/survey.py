"""Looks at a folder: which files are the data, and what a sample of them holds."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from ...core import progress
from ...core.arrays import Ints, Texts
from ...core.errors import InputError
from ..cycles.prices import HEADINGS, usual_column
from ..readers.reading import KNOWN_SUFFIXES, read_table, unsupported_format
from ..values.cells import is_missing, is_number, name_key, value_key
from ..values.patterns import Found, find_files, literal, on_disk, relative_name
from ..values.units import without_unit
from .file_names import channel_patterns, file_pattern, is_stamp, shape, split_suffix
from .peek import Peek, peek_at, spelt
from .run_sheet import RECORDED, RunSheet

log = logging.getLogger(__name__)
_FILES = 120
_ROWS = 20_000
_CHUNKS = 32
"""How many files are opened; and over all of them, how many rows are kept and how many chunks are read."""
_SIGNAL_FILES = 12
"""Of how many the samples are kept in their order."""
_OWN_NUMBER = re.compile(r"[A-Za-z]*\d+(?=_|[A-Z])")
_MATRIX_WIDTH = 16
_LEGEND_BYTES = 20_000
_PROSE = re.compile(r"readme|licen[cs]e|copying|description|documentation|notes", re.IGNORECASE)


@dataclass
class FolderSurvey:
    patterns: list[str]
    files: int
    peeks: list[Peek]
    channels: list[str] = field(default_factory=list)
    """Only where there is a file per channel."""
    shortest_row: int = 0
    """Of those files."""
    captures: dict[str, Texts] = field(default_factory=dict)
    columns: dict[str, Texts] = field(default_factory=dict)
    side_columns: dict[str, Texts] = field(default_factory=dict)
    """These three are aligned: a value for each sampled row."""
    side: dict[str, object] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    """The files of another kind that the pattern matches too."""
    price_list: str | None = None
    listed_parts: frozenset[str] = frozenset()
    sheet: RunSheet | None = None
    """If there is one, it is the side file, and the capture `run` names its rows."""
    by_record: bool = False
    """Whether `record` wrote the files: one for each cycle, with a sensor in each column."""

    def has_price(self, sensor: str) -> bool:
        return name_key(sensor) in self.listed_parts


def _is_data(name: str) -> bool:
    """By its suffix, be it packed or not."""
    stem, suffix = split_suffix(name)
    return "".join(
        PurePosixPath("x" + suffix.lower()).suffixes[:1]
    ) in KNOWN_SUFFIXES and not _PROSE.fullmatch(stem)


def _candidates(path: Path, base: Path) -> list[Found]:
    if path.is_file():
        files = [path]
    elif path.is_dir():
        files = [file.path for file in find_files(path, "**", str(path)) if _is_data(file.name)]
    else:
        raise InputError(
            f"{path}: no such file or folder. Give your table, or the folder of your recordings."
        )
    if not files:
        for file in find_files(path, "**", str(path)):
            if (kind := unsupported_format(file.path)) and not _PROSE.fullmatch(file.path.stem):
                raise InputError(f"{file.path}: is {kind}, a format that is not supported. Export it as CSV.")
        raise InputError(f"{path}: holds no data files. Known kinds: {', '.join(sorted(KNOWN_SUFFIXES))}.")
    return [Found(relative_name(file, base), str(file), {}) for file in files]


def _peek_at_some(files: Sequence[Found]) -> list[Peek]:
    """An even spread, and those whose names stand out."""
    shapes = Counter(shape(file.name) for file in files)
    odd = [file for file in files if shapes[shape(file.name)] < 4][:_FILES]
    spread = [files[i] for i in np.unique(np.linspace(0, len(files) - 1, _FILES).round().astype(int))]
    chosen, peeks, errors = {file.name: file for file in spread + odd}, [], []
    with progress.task("Looking at files", len(chosen)) as advance:
        for number, file in enumerate(chosen.values()):
            try:
                keep, chunks = _ROWS // len(chosen), max(_CHUNKS // len(chosen), 2)
                signals = number % (len(chosen) // _SIGNAL_FILES + 1) == 0
                peeks.append(peek_at(file, keep, chunks, signals=signals))
            except InputError as error:
                errors.append(error)
            advance(1)
    if not peeks:
        raise errors[0]
    for unread in errors[:5]:
        log.warning("%s", unread)
    return peeks


def _is_price_list(peek: Peek) -> bool:
    if (
        peek.headless
        or peek.is_signal
        or peek.rows > 5000
        or not re.search("price|cost", str(peek.columns).lower())
    ):
        return False
    table = read_table(peek.file.path)
    return bool(usual_column(table, "part") and usual_column(table, "price"))


def _legend(file: Found) -> list[str]:
    """The names in a text that numbers a table's columns, a line for each, as in `2 - Speed [knots]`."""
    if file.path.suffix.lower() != ".txt" or file.path.stat().st_size > _LEGEND_BYTES:
        return []
    lines = filter(str.strip, file.path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    found = [re.fullmatch(rf"\s*{n}\s*[-.:)]\s+(\S.*?)[\s.]*", one) for n, one in enumerate(lines, 1)]
    names = [re.sub(r"\s*\[\s*]$", "", one[1]) for one in found if one]
    return names if len(set(map(name_key, names))) == len(found) > 2 else []


def _named(peek: Peek, names: Sequence[str]) -> Peek:
    given = {f"column{number}": name for number, name in enumerate(names, 1)}
    return peek.renamed(lambda old: given.get(old, old)) if peek.texts.keys() == given.keys() else peek


def _by_channel(peeks: Sequence[Peek], base: Path) -> FolderSurvey | None:
    """A wide matrix per channel, and a narrow table with as many rows beside them."""
    matrices = [peek for peek in peeks if peek.headless and len(peek.columns) >= _MATRIX_WIDTH]
    rows = {peek.rows for peek in matrices}
    sides = [p for p in peeks if p not in matrices and (p.rows in rows or p.rows > max(rows, default=0))]
    if not matrices or len(sides) != 1:
        return None
    names, side = [peek.file.name for peek in matrices], sides[0]
    patterns = channel_patterns(names)
    found = [file for pattern in patterns for file in find_files(base, pattern, str(base))]
    survey = FolderSurvey(patterns, len(names), [], [f.captures["channel"] for f in found if f.name in names])
    survey.side_columns, survey.shortest_row = side.texts, min(len(peek.columns) for peek in matrices)
    survey.side = {"file": side.file.name} | ({"columns": list(survey.side_columns)} if side.headless else {})
    return survey


def _attach_side(survey: FolderSurvey, others: Sequence[Peek], file_of_row: Ints) -> None:
    """A table that lists the data files by name."""
    stems = [PurePosixPath(peek.file.name).stem.casefold() for peek in survey.peeks]
    for other in (peek for peek in others if not peek.headless and not peek.is_signal):
        table = read_table(other.file.path)
        for key in filter(table.find, other.texts):
            listed = [PurePosixPath(text.replace("\\", "/")) for text in table.texts(key).tolist()]
            rows = {
                name.casefold(): row for row, path in enumerate(listed) for name in (path.name, path.stem)
            }
            if all(stem in rows for stem in stems):
                picks = np.array([rows[stem] for stem in stems])[file_of_row]
                survey.side = {"file": other.file.name, "key": key}
                survey.side_columns = {n: spelt(table.measured(n))[picks] for n in other.texts if n != key}
                return


def _with_shared_names(peeks: Sequence[Peek]) -> list[Peek]:
    """Without what is true of one file only: its own number, as in `X097_DE_time`, or its own unit."""
    uses = Counter(name for peek in peeks for name in peek.columns)

    def shared(name: str) -> str:
        if 2 * uses[name] > len(peeks) and without_unit(name) == name:
            return name
        if without_unit(name) and len({n for n in uses if without_unit(n) == without_unit(name)}) > 1:
            return without_unit(name)
        return "*" + name[found.end() :] if uses[name] == 1 and (found := _OWN_NUMBER.match(name)) else name

    renamed = [peek if peek.headless else peek.renamed(shared) for peek in peeks]
    if len(peeks) < 2 or any(
        len(set(new.columns)) < len(set(old.columns)) for new, old in zip(renamed, peeks, strict=True)
    ):
        return list(peeks)
    numbered = [peek for peek in renamed if any(name.startswith("*") for name in peek.columns)]
    common = (
        [name for name in numbered[0].columns if all(name in p.columns for p in numbered)] if numbered else []
    )
    if numbered and (len(numbered) < 2 or not common):
        return list(peeks)
    return [
        replace(
            peek,
            columns=tuple(common),
            texts={name: peek.texts[name] for name in common if name in peek.texts},
        )
        if peek in numbered
        else peek
        for peek in renamed
    ]


def _attach_sheet(survey: FolderSurvey, sheet: RunSheet, base: Path) -> None:
    """The captures that hold the runs and their times become `run` and `started`."""
    rows = {value_key(row.run): row for row in sheet.rows}
    values = {name: np.unique(texts).tolist() for name, texts in survey.captures.items()}
    known = {name: sum(value_key(text) in rows for text in own) for name, own in values.items()}
    if not any(known.values()):
        raise InputError(
            f"{survey.patterns[0]}: no part of these names is a run of {sheet.path}, such as "
            f'"{sheet.rows[0].run}". Name each of two or more files, or its folder, after its run.'
        )
    run = max(known, key=known.__getitem__)
    for text in (text for text in values[run] if value_key(text) not in rows):
        raise InputError(f'{sheet.path}: has no run "{text}", which the files name. Add a row for it.')
    stamp = next((name for name, own in values.items() if all(map(is_stamp, own))), None)
    for old, new in ((run, "run"), (stamp, "started")):
        if old:
            survey.captures[new] = survey.captures.pop(old)
            survey.patterns = [pattern.replace(f"{{{old}}}", f"{{{new}}}") for pattern in survey.patterns]
    own = [rows[value_key(text)] for text in survey.captures["run"].tolist()]
    survey.sheet, survey.side = sheet, {"file": literal(relative_name(sheet.path, base)), "key": "run"}
    survey.side_columns = {name: np.array([getattr(row, name) for row in own]) for name in ("state", "unit")}
    survey.side_columns |= {
        name: np.array([row.conditions[name] for row in own]) for name in sheet.conditions
    }


def _by_columns(
    files: Sequence[Found], peeks: Sequence[Peek], base: Path, pattern: str | None = None
) -> FolderSurvey:
    peeks = _with_shared_names(peeks)
    kinds: dict[object, list[Peek]] = {}
    for peek in peeks:
        kinds.setdefault((shape(peek.file.name)[1], frozenset(map(name_key, peek.columns))), []).append(peek)
    main = max(kinds.values(), key=lambda kind: (len(kind), kind[0].rows * len(kind[0].columns)))
    others = [peek for peek in peeks if peek not in main]
    shapes, foreign = {shape(peek.file.name) for peek in main}, {peek.file.name for peek in others}
    opened = {peek.file.name for peek in main}
    names = [f.name for f in files if f.name in opened or (len(files) > _FILES and shape(f.name) in shapes)]
    pattern = pattern or file_pattern([name for name in names if name not in foreign])
    matched = {
        on_disk(Path(file.name)).as_posix(): file.captures for file in find_files(base, pattern, str(base))
    }
    survey = FolderSurvey(
        [pattern], len(set(names) - foreign), [peek for peek in main if peek.file.name in matched]
    )
    if not survey.peeks:
        raise InputError(f"{main[0].file.path}: no pattern fits its name and the others'. Name them alike.")
    sizes = [max(map(len, peek.texts.values())) for peek in survey.peeks]
    file_of_row = np.repeat(np.arange(len(sizes)), sizes)
    for name in next(iter(matched.values())):
        survey.captures[name] = np.array([matched[peek.file.name][name] for peek in survey.peeks])[
            file_of_row
        ]
    by_key = [{name_key(name): texts for name, texts in peek.texts.items()} for peek in survey.peeks]
    for name in main[0].texts:
        parts = [own.get(name_key(name), np.full(size, "")) for own, size in zip(by_key, sizes, strict=True)]
        survey.columns[name] = np.concatenate(parts)
    _attach_side(survey, others, file_of_row)
    others = [peek for peek in others if peek.file.name != survey.side.get("file")]
    survey.strays = [peek.file.name for peek in others if peek.file.name in matched]
    for peek in others[:5]:
        remedy = "so it is left out. If it has a row for each cycle, name it in data.side"
        differs = (
            "other columns" if shape(peek.file.name)[1] == shape(main[0].file.name)[1] else "another suffix"
        )
        log.warning("%s: has %s than the rest, %s.", peek.file.path, differs, remedy)
    return survey


def numeric_share(texts: Texts) -> float:
    """Of the cells that are filled."""
    filled = [text for text in texts[:: len(texts) // 500 + 1].tolist() if not is_missing(text)]
    return sum(map(is_number, filled)) / max(len(filled), 1)


def _listed_parts(price_list: Path) -> frozenset[str]:
    table = read_table(price_list, expected=[name for names in HEADINGS.values() for name in names])
    column = usual_column(table, "part")
    return frozenset(map(name_key, table.texts(column).tolist() if column else ()))


def survey_sheet_runs(path: Path, base: Path, prices: Path | None, sheet: RunSheet) -> FolderSurvey:
    """As `take_survey`, of a folder in which `record` has followed the `sheet`."""
    base.mkdir(parents=True, exist_ok=True)
    pattern = str(PurePosixPath(literal(relative_name(path / "x", base))).parent / RECORDED)
    files = find_files(base, pattern, str(path))
    survey = _by_columns(files, _peek_at_some(files), base, pattern)
    survey.files, survey.by_record = len(files), True
    _attach_sheet(survey, sheet, base)
    if prices:
        survey.price_list, survey.listed_parts = relative_name(prices, base), _listed_parts(prices)
    return survey


def take_survey(path: Path, base: Path, prices: Path | None, sheet: RunSheet | None = None) -> FolderSurvey:
    """Names are relative to `base`, where the study will lie."""
    files = [file for file in _candidates(path, base) if not (sheet and sheet.path.samefile(file.path))]
    if not files:
        raise InputError(f"{path}: holds only the run sheet. Give the recordings.")
    legends = {file.name: names for file in files[:_FILES] if files[1:] and (names := _legend(file))}
    files = [file for file in files if file.name not in legends] or files
    peeks = _peek_at_some(files)
    for names in legends.values():
        peeks = [_named(peek, names) for peek in peeks]
    base.mkdir(parents=True, exist_ok=True)  # patterns lead out of it
    prices = prices or next((peek.file.path for peek in peeks if _is_price_list(peek)), None)
    price_list = relative_name(prices, base) if prices else None
    peeks = [peek for peek in peeks if peek.file.name != price_list]
    files = [file for file in files if file.name != price_list]
    if not peeks:
        raise InputError(f"{path}: holds only a price list. Give the recordings or a feature table.")
    survey = _by_channel(peeks, base) or _by_columns(files, peeks, base)
    if sheet:
        _attach_sheet(survey, sheet, base)
    if prices:
        survey.price_list, survey.listed_parts = price_list, _listed_parts(prices)
    return survey
