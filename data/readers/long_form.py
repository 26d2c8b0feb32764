"""Long tables, as historians write them: each row names a channel, and gives a time and one value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import InputError
from ..study.fields import Field
from ..study.vocabulary import LongForm
from ..values import cells, limits
from ..values.patterns import matching_names
from ..values.times import STAMP, epoch_scale, leaps_in
from ..values.units import plain_unit
from .binary import as_column
from .clocks import Clock, find_clock
from .qualifiers import UNIT, called, marked_bad, quality_columns, unheaded_marks
from .table import Column, ReadRequest, Table, as_array
from .text.columnar import Rows

if TYPE_CHECKING:
    import pandas as pd

_CHANNEL = re.compile(
    r"_?(tag|channel|signal|var(iable)?|param(eter)?|sensor|metric|point|item|field|topic)_?(name|id)?|name"
)
_VALUE = re.compile(r"_?(var_?|tag_?)?(value|val|reading|measurement|(mess)?wert)")
_MOST_COLUMNS = 12
_MOST_CHANNELS = 2000


def _alternates(tags: np.ndarray) -> bool:
    return len(tags) > 3 and bool((tags[1:] != tags[:-1]).mean() > 0.5)


def _parts_levels(tags: np.ndarray, values: Floats) -> bool:
    """Whether the `values` of one tag follow each other far more closely than those of all rows do."""
    by_tag = values[np.argsort(tags, kind="stable")]
    return bool(5 * np.nanmedian(np.abs(np.diff(by_tag))) < np.nanmedian(np.abs(np.diff(values))))


def _suspected(table: Table, request: ReadRequest) -> LongForm | None:
    """By the names of its columns; or as one of them parts rows that cover the same time."""
    values, tags = called(_VALUE, table), called(_CHANNEL, table)
    named = LongForm(channel=tags[0], value=values[0]) if values and tags else None
    if (named and len(set(table.texts(named.channel))) > 1) or not (clock := find_clock(table, request)):
        return named
    known = {
        "",
        clock.column,
        clock.fraction,
        *quality_columns(table, replace(request, quality=None), long=True),
    }
    others = {name: table.measured(name) for name in table.columns if name not in known}
    varying = {name: column for name, column in others.items() if len(np.unique(column)) > 1}
    steps, stands_still = np.diff(clock.values), len(np.unique(clock.values)) <= 0.6 * len(table)
    for name, column in varying.items():
        numbers = [one for one in varying if one != name and varying[one].dtype.kind == "f"]
        if len(own := values or numbers) != 1 or name in own or len(np.unique(column)) > len(column) / 2:
            continue
        changes, is_words = column[1:] != column[:-1], column.dtype.kind == "U"
        # A time since the start may begin afresh with each run, but a date does not.
        overlap = epoch_scale(clock.values) == 1 and (steps[changes] < 0).all() and (steps > 0).mean() > 0.5
        if (is_words and (name in tags or (stands_still and _alternates(column)))) or overlap:
            return LongForm(channel=name, value=own[0])
        takes_turns = changes.mean() > 0.9 and (is_words or stands_still) and own[0] in numbers
        if takes_turns and _parts_levels(column, np.asarray(varying[own[0]], np.float64)):
            return LongForm(channel=name, value=own[0])
    return named


def long_form_of(table: Table, request: ReadRequest) -> LongForm | None:
    """Which columns to read as channels, if a file that starts with `table` is long."""
    if request.long is not None:
        return request.long if isinstance(request.long, LongForm) else None
    if len(table.columns) > _MOST_COLUMNS or table.line_word == "sample":
        return None
    found = [matching_names(pattern, table.columns) for pattern in request.channels]
    is_complete = bool(found) and all(found)
    has_words = not all(
        cells.is_number(one) or cells.is_missing(one) or STAMP.search(one) for one in table.first_row
    )
    may_have_tags = has_words or len(table.columns) == 3 or called(_VALUE, table) or called(_CHANNEL, table)
    if is_complete and not (len(found) == 1 and may_have_tags):
        return None
    if (form := _suspected(table, request)) is None:
        return None
    tags = table.texts(form.channel)
    if not is_complete:
        return form if found or 1 < len(np.unique(tags)) <= len(tags) / 2 else None
    is_key = any(table.find(key) == form.channel for key in request.keys)
    if found == [[form.value]] and len(np.unique(tags)) > 1 and (_alternates(tags) or not is_key):
        listed = ", ".join(map(cells.shown, np.unique(tags).tolist()[:4]))
        raise InputError(
            f'{table.path}: is a long table, so "{form.value}" mixes the channels that "{form.channel}" '
            f"names ({listed}). Give those as the sensors' channels, or set data.long = false."
        )
    return None


def _coded(table: Table, name: str) -> "pd.Categorical":
    import pandas as pd

    distinct, codes = table.coded(name)
    own, names = pd.factorize(distinct)
    return pd.Categorical.from_codes(own[codes], pd.Index(names))


def _samples(table: Table, form: LongForm, request: ReadRequest) -> "pd.DataFrame":
    """A chunk's rows. The table's other columns keep their names; ours are numbered, so none can clash."""
    import pandas as pd

    unheaded_marks(table, request, long=True)
    clock = find_clock(table, replace(request, channels=(*request.channels, form.channel, form.value)))
    value, used = table.find(form.value) or form.value, set(map(table.find, request.expected))
    taken = {table.find(form.channel), value, *{clock.fraction if clock else None} - used}
    frame = pd.DataFrame({0: _coded(table, form.channel), 1: clock.values if clock else 0.0})
    if clock and clock.in_seconds and clock.column not in used and request.channels and table.first_row:
        # Its seconds are kept, so the first time may stand for all, which would be slow to spell.
        frame[clock.column] = pd.Categorical([table.first_row[table.columns.index(clock.column)]]).repeat(
            len(table)
        )
    for name in (name for name in table.columns if name and name not in taken and name not in frame):
        frame[name] = _coded(table, name)
    numbers = table.load_numbers([table.columns.index(value)]) if table.load_numbers else None
    frame[2] = as_array(table.lines)
    frame[3] = numbers[0] if numbers else np.array(table.load(table.columns.index(value)), object)
    frame.attrs["clock"] = clock and replace(clock, values=clock.values[:0])
    request.passed["name no tag"] += int((untagged := np.asarray(frame[0] == "", bool)).sum())
    return frame.loc[~untagged, :]


def _blank_bad_values(frame: "pd.DataFrame", table: Table, request: ReadRequest, remarks: list[str]) -> None:
    frame[4], lines = False, frame[2].to_numpy()
    for name in (name for name in quality_columns(table, request, long=True) if name in frame.columns):

        def place(row: int, name: str = name) -> str:
            return f'{table.path}: {table.line_word} {lines[row]}, column "{name}"'

        frame[4] |= marked_bad(Field(frame.pop(name).to_numpy(np.str_), place), name, request, remarks)
    frame.loc[frame[4], 3] = np.nan


def _in_one_spelling(frame: "pd.DataFrame") -> "pd.Series[str]":
    """Tags that differ only in case are one, unless they have samples at the same time."""
    tags = np.array(frame[0].unique().tolist())
    unified = dict(zip(tags.tolist(), Field(tags, str).unified().tolist(), strict=True))
    if len(set(unified.values())) == len(tags):
        return frame[0]
    pairs = frame[[0, 1]].assign(unified=frame[0].map(unified)).drop_duplicates()
    clashing = set(pairs["unified"][pairs.duplicated(["unified", 1])])
    return frame[0].map({tag: tag if one in clashing else one for tag, one in unified.items()})


def _carried_on(times: "pd.Series[float]", clock: Clock) -> Floats:
    own = np.asarray(np.unwrap(times, period=clock.period) if clock.period else times, np.float64)
    return np.asarray(own + np.append(0, np.cumsum(leaps_in(own, clock.leaps))))


def _row_numbers(frame: "pd.DataFrame", keys: list[str]) -> "pd.Series[int]":
    """Samples of one time share a row. Channels that only take turns are paired by their turn."""
    turn = frame.groupby([*keys, 0], observed=True).cumcount()
    order = frame.groupby(keys, observed=True, sort=False).ngroup() if keys else 0
    by_turn = frame.assign(k=order, n=turn).groupby(["k", "n"]).ngroup() if keys else turn
    spans = frame[1].groupby(by_turn).agg(["min", "max"])
    in_step = (
        by_turn.value_counts().nunique() == 1
        and (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all()
    )
    if in_step:
        return by_turn
    at_time = frame.assign(k=order, n=frame.groupby([*keys, 0, 1], observed=True, dropna=False).cumcount())
    shared = keys and at_time.duplicated([0, 1, "n"]).any()  # several units were logged at once
    return at_time.groupby(["k", 1, "n"] if shared else [1, "k", "n"], dropna=False).ngroup()


def _second_source(frame: "pd.DataFrame", keys: list[str]) -> str | None:
    """A column that alone tells apart the values that a tag has at one time, as a machine's name would."""
    others = [name for name in frame.columns if isinstance(name, str) and name not in keys]
    if all(frame[name].nunique() < 2 for name in others) or frame.duplicated([*keys, 0, 1]).mean() < 0.25:
        return None
    few = (name for name in others if frame[name].nunique() ** 2 <= len(frame) / frame[0].nunique())
    return next((name for name in few if not frame.duplicated([*keys, name, 0, 1]).any()), None)


def _all_samples(
    tables: Iterable[Table], form: LongForm, request: ReadRequest, remarks: list[str]
) -> tuple["pd.DataFrame", Table, Clock | None]:
    """Those of the tags that are asked for, the last chunk, and the kind of their clock."""
    import pandas as pd

    frames = []
    for table in tables:
        table.unit(form.value)  # names the file that lacks it
        remarks += table.remarks
        frames.append(_samples(table, form, request))
        if sum(map(len, frames)) > limits.WORKBOOK_CELLS:
            raise InputError(
                f"{table.path}: is a long table of over {limits.WORKBOOK_CELLS:,} rows. Split it."
            )
    clock = frames[0].attrs["clock"]
    for one in frames:
        one.attrs.clear()
    frame, path = pd.concat(frames, ignore_index=True), table.path
    frames.clear()
    if frame.empty:
        raise InputError(
            f'{path}: column "{form.channel}": names no channel. Fill it in, or correct data.long.'
        )
    frame[0] = _in_one_spelling(frame).astype("category")
    if clock:
        frame[1] = frame.groupby(0, observed=True)[1].transform(_carried_on, clock)
    if request.channels:
        names = frame[0].unique().tolist()
        wanted = {tag for one in (*request.channels, *request.expected) for tag in matching_names(one, names)}
        is_read = frame[0].isin(wanted)
        if all(matching_names(one, names) for one in request.channels):  # else the error lists the tags
            request.passed["are of tags that the study does not read"] += int((~is_read).sum())
            frame = frame.loc[is_read, :].reset_index(drop=True)
    _blank_bad_values(frame, table, request, remarks)
    return frame, table, clock


def widened(tables: Iterable[Table], form: LongForm, request: ReadRequest) -> Table:
    """All chunks of a long file as one table, with a column for each channel."""
    remarks: list[str] = []
    frame, table, clock = _all_samples(tables, form, request, remarks)
    path = table.path
    keys = [name for name in map(table.find, request.keys) if name and name in frame.columns]
    if source := _second_source(frame, keys):
        remarks.append(
            f'its tags have a sample for each value of "{source}", and mix them; if that tells machines '
            "apart, name it in data.unit and cut cycles by window or column"
        )
    row, tags = _row_numbers(frame, keys), frame.groupby(0, observed=True, sort=False).indices
    if len(tags) > _MOST_CHANNELS:
        raise InputError(
            f'{path}: "{form.channel}" names over {_MOST_CHANNELS:,} channels. Correct data.long.'
        )
    units, unit_of_row = dict.fromkeys(tags, table.unit(form.value)), np.full(len(frame), "")
    for name in (name for name in called(UNIT, table) if name not in keys and name in frame.columns):
        unit_of_row = Field(frame.pop(name).to_numpy(np.str_), str).mapped(plain_unit)
        units = {tag: next(filter(None, unit_of_row[own].tolist()), "") for tag, own in tags.items()}
    rest = frame.drop(columns=[0, 3, 4]).groupby(row).first()
    others = [name for name in rest.columns if isinstance(name, str) and name not in tags]
    columns, row_of, values = (*others, *map(str, tags)), row.to_numpy(), frame[3].to_numpy()

    def spread(tag: str, of_rows: NDArray[Any]) -> NDArray[Any]:
        column = np.full(len(rest), np.nan if of_rows.dtype.kind == "f" else "", of_rows.dtype)
        column[row_of[tags[tag]]] = of_rows[tags[tag]]
        return column

    def load(index: int) -> Column:
        name = columns[index]
        return as_column(rest[name].to_numpy(object) if name in others else spread(name, values))

    def numbers(indices: Sequence[int]) -> list[Floats] | None:
        """Where another tag has words, this one's numbers are still texts."""
        if len(indices) > 1 or isinstance(column := load(indices[0]), np.ndarray):
            return None
        text = "".join(f"{cell}\n" for cell in column)
        found = Rows(text, 1, "\x1f", table.mark, table.options.missing, quoted=False).numbers([0])
        return found if found and len(found[0]) == len(rest) else None

    if max(map(len, tags.values())) < 0.9 * len(rest) and not getattr(request.options, "resample", None):
        remarks.append("its channels were logged at different times, which leaves gaps; set data.resample")

    def seconds(index: int) -> Floats | None:
        return (
            rest[1].to_numpy(np.float64)
            if clock and clock.in_seconds and columns[index] == clock.column
            else None
        )

    bad = frame[4].to_numpy(bool)
    stated = {**table.units, **{str(tag): unit for tag, unit in units.items() if unit}}
    return replace(
        Table(path, columns, load, rest[2].tolist(), table.options, table.line_word, table.mark),
        remarks=remarks,
        units=stated,
        bad={str(tag): np.isin(np.arange(len(rest)), row_of[own][bad[own]]) for tag, own in tags.items()},
        row_units={
            columns.index(str(tag)): spread(str(tag), unit_of_row)
            for tag, own in tags.items()
            if len(set(unit_of_row[own].tolist()) - {""}) > 1
        },
        weights=np.bincount(row_of),
        long=form,
        load_numbers=numbers,
        load_seconds=seconds,
        first_row=[str(cell) for cell in rest[others].iloc[0]],
    )
