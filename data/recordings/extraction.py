"""Turns one source into rows of features."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.errors import InputError
from ...core.features.chain import Chain
from ...core.features.compute import features_of_slices
from ...core.features.recipe import Calibration, FeatureRecipe, Slice
from ..readers.reading import read_chunks
from ..values import limits
from ..values.cells import as_texts
from .channels import Channel
from .cutting import RawCycle
from .degrading import cycles_with_grades
from .signal_chain import draws
from .sources import Reading, Source
from .statements import FileNotes, take_signals

HEALTH = ("samples", "gaps", "low", "high", "at_low", "at_high", "length", "filled")
"""What is noted of each channel in a cycle's slice, before calibration; the last two, in all the cycle."""
_BATCH_SAMPLES = 2**17
Stack = tuple[Any, Any, Floats]


@dataclass(frozen=True, eq=False)
class Block:
    """The cycles of one source."""

    values: Singles
    idle: Singles
    """Has no columns unless the study has an idle part."""
    sampled: Singles
    """Through the reading's chain; has no columns without one."""
    health: Floats
    """By cycle, channel and `HEALTH`."""
    lines: list[int]
    line_word: str
    fields: dict[str, list[str]]
    rows: list[int]
    """How many rows of its files each cycle was made from."""
    notes: FileNotes = field(default_factory=FileNotes)


def require_room(cycles: int, features: int, where: object) -> None:
    if cycles > limits.CYCLES or cycles * features > limits.TABLE_VALUES:
        raise InputError(
            f"{where}: brings the study to over {limits.CYCLES:,} cycles or {limits.TABLE_VALUES:,} feature "
            "values. Use fewer or longer cycles; if a row is a sample and not a cycle, set data.cycle."
        )


def _signals(
    cycles: Sequence[RawCycle], channels: Sequence[Channel], spans: Sequence[Slice | None]
) -> Iterator[Stack]:
    """Stacks of signals that have one length and the same features, with the cycle and channel of each."""
    groups: dict[tuple[int, int], list[tuple[int, int, Floats]]] = {}
    kinds: dict[Channel, int] = {}
    for column, (channel, span) in enumerate(zip(channels, spans, strict=True)):
        kind = kinds.setdefault(replace(channel, name="", calibration=Calibration()), column)
        for row, cycle in enumerate(cycles):
            part = cycle.samples[channel.name][slice(*span or (0, None))]
            groups.setdefault((len(part), kind), []).append((row, column, part))
    for members in groups.values():
        rows, columns, parts = zip(*members, strict=True)
        yield np.array(rows), np.array(columns), np.array(parts, np.float64)


@lru_cache(maxsize=limits.FEATURES)
def _recipes(channel: Channel, length: int | None = None) -> list[FeatureRecipe]:
    return replace(channel, length=channel.length if length is None else length).recipes()


def _calibrated(stacks: Iterable[Stack], channels: Sequence[Channel]) -> Iterator[Stack]:
    """In place."""
    gains, offsets = np.array([[c.calibration.gain, c.calibration.offset] for c in channels]).T
    for rows, columns, raw in stacks:
        np.add(np.multiply(raw, gains[columns, None], out=raw), offsets[columns, None], out=raw)
        yield rows, columns, raw


def _through(chain: Chain, cycles: Sequence[RawCycle], channels: Sequence[Channel]) -> Iterator[Stack]:
    """Calibrated stacks of the slices, with the `chain`'s timing and steps. Its gain is left to selection."""
    late, slow = draws(cycles, channels)
    for rows, columns, whole in _calibrated(_signals(cycles, channels, [None] * len(channels)), channels):
        span = slice(*channels[columns[0]].slice or (None,))
        signals = chain.timed(whole, late[rows], slow[rows], span)
        for column in np.unique(columns).tolist():
            if (converter := chain.converters.get(channels[column].name)) and converter.step:
                own, rng = columns == column, np.random.default_rng([int(late[0] * 2**32), column])
                signals[own] = converter.converted(signals[own], rng)
        yield rows, columns, signals


def _features(
    stacks: Iterable[Stack], cycles: int, channels: Sequence[Channel], idle: bool = False
) -> Singles:
    """Of calibrated `stacks`. The segments of an idle part divide that part."""
    first = np.cumsum([0, *(len(_recipes(channel)) for channel in channels)])
    found = np.empty((cycles, first[-1]), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, columns, signals in stacks:
            recipes = _recipes(channels[columns[0]], signals.shape[1] if idle else None)
            computed = features_of_slices(signals, recipes)
            found[rows[:, None], first[columns, None] + np.arange(len(recipes))] = computed
    return found


def _health(stacks: Sequence[Stack], cycles: Sequence[RawCycle], channels: Sequence[Channel]) -> Floats:
    health = np.zeros((len(cycles), len(channels), len(HEALTH)))
    for rows, columns, raw in stacks:
        low, high = (extreme.reduce(raw, axis=1, initial=np.nan) for extreme in (np.fmin, np.fmax))
        at_low, at_high = ((raw == level[:, None]).sum(axis=1) for level in (low, high))
        samples = np.full(len(raw), raw.shape[1])
        noted = [samples, np.isnan(raw).sum(axis=1), low, high, at_low, at_high]
        health[rows, columns, :-2] = np.array(noted).T
    health[:, :, -2] = [[len(cycle.samples[channel.name]) for channel in channels] for cycle in cycles]
    if cycles[0].filled:
        health[:, :, -1] = [[cycle.filled.get(channel.name, 0) for channel in channels] for cycle in cycles]
    return health


def sample_counts(channels: Sequence[Channel], health: Floats) -> dict[str, tuple[int, int]]:
    """For each of the `channels`, the least samples in a slice and the most in a cycle, from `health`."""
    in_slice, in_cycle = (health[:, :, HEALTH.index(name)] for name in ("samples", "length"))
    return {c.name: (int(in_slice[:, at].min()), int(in_cycle[:, at].max())) for at, c in enumerate(channels)}


def extremes(health: Floats) -> Floats:
    """For each channel, its least and its greatest sample in any slice, from `health`."""
    low, high = (health[:, :, HEALTH.index(name)] for name in ("low", "high"))
    return np.column_stack([np.fmin.reduce(low), np.fmax.reduce(high)])


def with_segment_lengths(
    reading: Reading, design: Mapping[str, FeatureRecipe], health_of: Callable[[Reading], Floats]
) -> Reading:
    """The `reading` with a length for the segments of every slice that has no stop.

    It is that of the `design`'s recipes, or else the median of the cycles, which `health_of` reads for it.
    """
    known = {recipe.channel: recipe.segment.length for recipe in design.values() if recipe.segment}
    undivided = [channel.name for channel in reading.channels if channel.segments and channel.length is None]
    if set(undivided) - known.keys():
        medians = np.median(health_of(reading)[:, :, HEALTH.index("samples")], axis=0)
        known = {c.name: int(median) for c, median in zip(reading.channels, medians, strict=True)} | known
    channels = (c.divided(known[c.name]) if c.name in undivided else c for c in reading.channels)
    return replace(reading, channels=tuple(channels))


def _batches(cycles: Iterator[RawCycle]) -> Iterator[list[RawCycle]]:
    batch, size = [], 0
    for cycle in cycles:
        batch.append(cycle)
        if (size := size + sum(map(len, cycle.samples.values()))) >= _BATCH_SAMPLES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def blocks_of(cycles: Iterator[RawCycle], reading: Reading, path: Path) -> Iterator[Block]:
    """The features of these `cycles`, which are from `path`."""
    channels = reading.channels
    for batch in _batches(cycles):
        stacks = list(_signals(batch, channels, [channel.slice for channel in channels]))
        health = _health(stacks, batch, channels)
        values = _features(_calibrated(stacks, channels), len(batch), channels)
        idle = sampled = values[:, :0]
        if reading.chain:
            sampled = _features(_through(reading.chain, batch, channels), len(batch), channels)
            sampled = np.where(np.isfinite(sampled) & np.isfinite(values), sampled, values)
        if reading.plan.idle:
            stacks = list(_signals(batch, channels, [channel.idle for channel in channels]))
            idle = _features(_calibrated(stacks, channels), len(batch), channels, idle=True)
        if np.isinf(values).any() or np.isinf(idle).any():
            row, column = np.argwhere(np.isinf(np.hstack([values, idle])))[0]
            raise InputError(
                f"{path}: {batch[row].line_word} {batch[row].line}: this cycle's "
                f"{reading.features[column % len(reading.features)]} is too large for a 32-bit number. "
                "List overflow codes in data.missing, or scale the channel with its calibration."
            )
        fields = {name: [cycle.fields[name] for cycle in batch] for name in batch[0].fields}
        lines, rows = [cycle.line for cycle in batch], [cycle.rows for cycle in batch]
        yield Block(values, idle, sampled, health, lines, batch[0].line_word, fields, rows)


def _ready(source: Source, reading: Reading, notes: FileNotes) -> Iterator[Block]:
    for table in read_chunks(source.files[0].path, replace(reading.request, passed=notes.passed)):
        notes.remarks += table.remarks
        taken = take_signals(table, reading.features, reading, notes)
        values = table.singles(list(taken), list(taken.values()))
        fields = {name: table.texts(name).tolist() for name in reading.names}
        fields |= {
            name: as_texts(table.measured(name, switches=name in reading.gauged)) for name in reading.measures
        }
        if uneven := [name for name, texts in fields.items() if len(texts) != len(values)]:
            raise InputError(f'{table.path}: "{uneven[0]}" and the features differ in length. Even them.')
        health = np.zeros((len(values), 0, len(HEALTH)))
        rows = [1] * len(values) if table.weights is None else table.weights.tolist()
        none, lines = values[:, :0], list(table.lines[: len(values)])
        yield Block(values, none, none, health, lines, table.line_word, fields, rows)


def joined(blocks: Sequence[Block]) -> Block:
    return Block(
        np.concatenate([block.values for block in blocks]),
        np.concatenate([block.idle for block in blocks]),
        np.concatenate([block.sampled for block in blocks]),
        np.concatenate([block.health for block in blocks]),
        [line for block in blocks for line in block.lines],
        blocks[0].line_word,
        {name: [text for block in blocks for text in block.fields[name]] for name in blocks[0].fields},
        [rows for block in blocks for rows in block.rows],
    )


def extract(source: Source, reading: Reading) -> Block:
    path, blocks, cycles = source.files[0].path, [], 0
    notes = FileNotes()
    for block in (
        blocks_of(cycles_with_grades(source, reading, notes), reading, path)
        if reading.channels
        else _ready(source, reading, notes)
    ):
        blocks.append(block)
        require_room(cycles := cycles + len(block.lines), len(reading.features), path)
    if not blocks:
        doubt = " If its times are not seconds, state data.time_unit." * bool(reading.plan.resample)
        raise InputError(
            f"{path}: is shorter than one cycle. Shorten the window, or leave the file out.{doubt}"
        )
    notes.remarks = list(dict.fromkeys(notes.remarks))
    block, cut = replace(joined(blocks), notes=notes), reading.plan.cut
    if cut and cut.column and np.median(block.health[:, :, 0].max(axis=1)) == 1:
        raise InputError(
            f'{path}: column "{cut.column[0]}": changes with nearly every row, so cycles have one sample. '
            "Keep each cycle's rows together, or name another column in data.cycle."
        )
    return block
