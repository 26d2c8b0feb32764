"""Turns a run that a monitor recorded into rows of a study's features."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.errors import InputError
from ...core.text import listed
from ..study.vocabulary import DataPlan
from ..values.patterns import Found
from .cache import Cache, Stamp
from .channels import Channel
from .cutting import RawCycle
from .extraction import HEALTH, Block, blocks_of, joined
from .monitor_runs import RecordedChannel, RunFolder
from .sources import Reading

_REMEDY = "Restore the study's setting, or move the run out of the folder."
_AS_A_DEVICE_TELLS = 1e-6


def read_columns(file: Path, names: Sequence[str]) -> dict[str, Floats]:
    """Of a cycle's `file`, whose columns have these `names`. Its empty cells are no samples."""
    try:
        header, *rows = csv.reader(file.read_text(encoding="utf-8-sig").splitlines())
        if [name.removeprefix("'") for name in header] != [name.removeprefix("'") for name in names]:
            raise ValueError(f"its columns are not {listed(names)}")
        columns = zip(names, zip(*filter(None, rows), strict=True), strict=True)
        found = {name: np.array([*filter(None, cells)], np.float64) for name, cells in columns}
        if not all(np.isfinite(values).all() for values in found.values()):
            raise ValueError("it holds a value that is no number")
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(
            f"{file}: is not as its monitor recorded it ({error}). Restore or remove it."
        ) from error
    return found


def _suits(recorded: RecordedChannel, channel: Channel) -> bool:
    ours, theirs = (
        [one.calibration.gain, one.calibration.offset, one.rate if recorded.rate and channel.rate else 0]
        for one in (channel, recorded)
    )
    return bool(np.allclose(np.array(ours, float), np.array(theirs, float), _AS_A_DEVICE_TELLS, 0))


def channels_in(run: RunFolder, channels: Sequence[Channel]) -> list[Channel]:
    """Those of a study's `channels` that the `run` has samples of."""
    held = [one for one in channels if one.name in run.about.channels]
    for channel in (one for one in held if not _suits(run.about.channels[one.name], one)):
        raise InputError(
            f'{run.path}: "{channel.name}" was recorded with another rate or calibration than the study now '
            f"has. {_REMEDY}"
        )
    return held


def _of_samples(run: RunFolder, files: Sequence[Path], channels: Sequence[Channel], idle: bool) -> Block:
    features = tuple(one.feature for channel in channels for one in channel.recipes())
    plan = DataPlan(files=("*",), cycle="file", idle=(0,) if idle else None)  # each channel has its own span
    names = list(run.about.channels)
    cycles = (RawCycle(int(file.stem), "cycle", read_columns(file, names), {}) for file in files)
    return joined(list(blocks_of(cycles, Reading(plan, features, tuple(channels), (), ()), run.path)))


def _of_features(run: RunFolder, files: Sequence[Path], features: Sequence[str]) -> Block:
    names, values = (
        [one.feature for one in run.about.features],
        np.empty((len(files), len(features)), np.float32),
    )
    for row, file in enumerate(files):
        columns = read_columns(file, names)
        if max(map(len, columns.values())) > 1:
            raise InputError(
                f"{file}: has several rows, and a cycle's features are one. Restore or remove it."
            )
        values[row] = [columns[name][0] if len(columns[name]) else np.nan for name in features]
    health, lines = np.zeros((len(files), 0, len(HEALTH))), [int(file.stem) for file in files]
    return Block(values, values[:, :0], values[:, :0], health, lines, "cycle", {}, [1] * len(lines))


def read_run(
    run: RunFolder, name: str, channels: Sequence[Channel], idle: bool, cache: Cache
) -> tuple[Block, list[Stamp]]:
    """The cycles of the `run` of this `name`, and the stamp of each one's file.

    The block has every feature of the study's `channels`, with NaN for those that the run did not record.
    Its health is of `channels_in` the run.
    """
    known = {one.feature: one for channel in channels for one in channel.recipes()}
    held, files = channels_in(run, channels), run.cycle_files()
    recipes = [one for channel in held for one in channel.recipes()] or run.about.features
    for recipe in (one for one in recipes if known.get(one.feature, one) != one):
        raise InputError(
            f'{run.path}: holds features only, and the study now computes "{recipe.feature}" in another way. '
            + _REMEDY
        )
    if not (features := [one.feature for one in recipes if one.feature in known]):
        theirs = listed(run.about.channels or (one.feature for one in recipes))
        raise InputError(f"{run.path}: holds {theirs}, which the study does not have. Move the run away.")
    stamps = [cache.stamp(Found(f"{name}/{file.name}", str(file), {})) for file in files]
    read = (
        partial(_of_samples, run, files, held, idle) if held else partial(_of_features, run, files, features)
    )
    inputs = [
        run.about,
        repr(held),
        features,
        idle,
        [(file.name, one.sha256) for file, one in zip(files, stamps, strict=True)],
    ]
    block, place = cache.block(inputs, read), {feature: at for at, feature in enumerate(known)}

    def widened(table: Singles) -> Singles:
        whole = np.full((len(files), len(known)), np.nan, np.float32)
        if table.shape[1]:
            whole[:, [place[feature] for feature in features]] = table
        return whole

    return replace(block, values=widened(block.values), idle=widened(block.idle)), stamps
