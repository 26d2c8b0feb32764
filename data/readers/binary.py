"""What the readers that lean on a format's own library have in common."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError, RigwatchError
from ..values import limits
from ..values.cells import name_key, tidy
from ..values.patterns import is_pattern, matching_names
from ..values.times import Step
from ..values.units import plain_unit
from .table import Cell, Column, ReadRequest, Table, require_distinct

_INTERVALS = ("dt", "sample_interval", "sampling_interval")
TIMINGS = ("sample_rate", "sampling_rate", "samplerate", "sampling_frequency", "fs", *_INTERVALS)


def library(module: str, extra: str, path: Path) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{path}: reading it needs {module.partition(".")[0]}. Run: pip install "rigwatch[{extra}]"'
        ) from error


@contextmanager
def library_errors(path: Path, kind: str, *, whole: bool = False) -> Iterator[None]:
    """On a damaged file these libraries raise nearly anything. `whole`: this one loads all of a file."""
    if whole and path.stat().st_size > limits.WHOLE_FILE_BYTES:
        raise InputError(f"{path}: is larger than {limits.WHOLE_FILE_BYTES >> 30} GiB. Split it.")
    try:
        yield
    except RigwatchError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path}: is not a readable {kind} file ({reason}). Export it again.") from error


def check_size(path: Path, shape: Sequence[int]) -> None:
    if math.prod(shape) > limits.TABLE_VALUES:
        raise InputError(f"{path}: holds over {limits.TABLE_VALUES:,} values. Split the file.")


def check_unpacked_size(path: Path, remedy: str) -> None:
    """For a format that is a ZIP archive."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_FILE_BYTES:
            raise InputError(f"{path}: unpacks to over {limits.WHOLE_FILE_BYTES >> 30} GiB. {remedy}")


def as_cell(value: object) -> Cell:
    if isinstance(value, float):
        return value
    if isinstance(value, bytes):
        return value.rstrip(b"\0").decode("utf-8", "replace")
    if isinstance(value, int) and abs(value) < 2**53:
        return str(value).lower() if isinstance(value, bool) else float(value)
    return "" if value is None else str(value)


def as_column(array: NDArray[Any]) -> Column:
    if array.dtype.kind in "fiu" and array.ndim == 1:
        return array
    if array.dtype.kind == "M":
        return list(np.datetime_as_string(array).tolist())
    return [as_cell(value) for value in array.tolist()]


def named_table(
    path: Path,
    request: ReadRequest,
    names: Sequence[str],
    load: Callable[[str], Column],
    rows: int,
    word: str = "sample",
    *,
    units: Mapping[str, str] = {},
    steps: Mapping[str, Step] = {},
) -> Table:
    """`load` is called at most once for a name. The study's `columns` replace the file's names."""
    shown = request.options.columns or tuple(map(tidy, names))
    if len(shown) != len(names):
        raise InputError(
            f"{path}: has {len(names)} columns, but the study names {len(shown)}. Correct columns."
        )
    require_distinct(shown, str(path))
    loaded: dict[int, Column] = {}

    def column(index: int) -> Column:
        if index not in loaded:
            with library_errors(path, path.suffix):
                loaded[index] = load(names[index])
        return loaded[index]

    pairs = list(zip(shown, names, strict=True))
    return Table(
        *(path, shown, column, range(1, rows + 1), request.options, word),
        units={name: plain_unit(units[own]) for name, own in pairs if units.get(own)},
        steps={name: steps[own] for name, own in pairs if own in steps},
    )


def unnamed_table(path: Path, request: ReadRequest, signals: NDArray[Any]) -> Table:
    """A column for each row of `signals`, numbered from 1. A lone one is the study's one channel."""
    names, wanted = [str(number + 1) for number in range(len(signals))], request.channels
    if wanted and not request.options.columns and not any(matching_names(name, names) for name in wanted):
        if len(signals) > 1 or len(wanted) > 1 or is_pattern(wanted[0]):
            raise InputError(
                f"{path}: does not name its channels. Give columns = [...] with {len(names)} names."
            )
        names = [wanted[0]]
    columns = dict(zip(names, signals, strict=True))
    return named_table(path, request, names, lambda name: as_column(columns[name]), signals.shape[1])


def is_signal_or_text(array: Any) -> bool:
    """Whether it can give columns."""
    return bool(array.dtype.kind in "fiubUM" and math.prod(array.shape) > 0 and len(array.shape) <= 2)


@dataclass(frozen=True)
class Unread:
    """An array that is loaded only if one of its columns is asked for."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], NDArray[Any]]


def stated_step(name: str, value: object) -> Step | None:
    """Of a variable or attribute, if it is one of the `TIMINGS`. An interval need not be in seconds."""
    if (key := name_key(name.rpartition(".")[2])) not in TIMINGS or not (
        isinstance(value, float) and value > 0
    ):
        return None
    return Step(value, in_seconds=False) if key in _INTERVALS else Step(1 / value)


def array_table(path: Path, request: ReadRequest, arrays: Mapping[str, NDArray[Any] | Unread]) -> Table:
    """A vector is a column, and a matrix `M` gives `M_1`, `M_2` and so on. A lone `fs` is their rate."""
    arrays, sizes = {name: one for name, one in arrays.items() if is_signal_or_text(one)}, dict[str, int]()

    def reserve(name: str) -> None:
        if isinstance(stored := arrays[name], Unread):
            sizes[name] = math.prod(stored.shape) * max(stored.dtype.itemsize, 8)
        if sum(sizes.values()) > limits.WHOLE_FILE_BYTES:
            raise InputError(
                f'{path}: with "{name}", it unpacks to over {limits.WHOLE_FILE_BYTES >> 30} GiB. Split it.'
            )

    @cache
    def array(name: str) -> NDArray[Any]:
        reserve(name)
        return stored.load() if isinstance(stored := arrays[name], Unread) else stored

    matrices = [name for name, one in arrays.items() if len(one.shape) == 2 and min(one.shape) > 1]
    if request.headless and not request.expected and len(matrices) == 1:  # a row for each cycle
        return unnamed_table(path, request, array(matrices[0]).T)
    columns: dict[str, tuple[str, int | None]] = {}
    for name, one in arrays.items():
        if name in matrices:
            columns |= {f"{name}_{number + 1}": (name, number) for number in range(min(one.shape))}
        else:
            columns[name] = name, None
    if not columns:
        raise InputError(f"{path}: holds no vectors or matrices. Save a table as a structure or as CSV.")
    for pattern in (*request.channels, *request.expected) or ("*",):  # all, before the first is loaded
        for column in matching_names(pattern, list(columns)):
            reserve(columns[column][0])

    def load(column: str) -> Column:
        name, number = columns[column]
        values = array(name)
        along = values.T if number is not None and len(values) >= values.shape[1] else values
        return as_column(
            values.ravel() if number is None else along[number]
        )  # samples run along the longer side

    lone = (name for name, one in arrays.items() if math.prod(one.shape) == 1)
    rates = [step for name in lone if (step := stated_step(name, as_cell(array(name).item())))]
    rows, steps = (
        max(max(one.shape, default=1) for one in arrays.values()),
        {one for one in rates if one.in_seconds} or set(rates),
    )
    table = named_table(path, request, list(columns), load, rows)
    return replace(table, steps={"": steps.pop()}) if len(steps) == 1 else table


def require_no_more(path: Path, stated: int, of_sample: int) -> None:
    """A logger that stopped abruptly has not brought the length in its header up to date."""
    if (beyond := path.stat().st_size - stated) >= max(of_sample, 2):
        raise InputError(
            f"{path}: {beyond:,} of its {path.stat().st_size:,} bytes lie beyond the end that its header "
            "states, and may be samples. Repair the header, or export it again."
        )
