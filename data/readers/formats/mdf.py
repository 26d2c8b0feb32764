"""ASAM MDF, through asammdf. Only the channels that are asked for are loaded, as physical values."""

import gc
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ..binary import as_column, check_size, library, library_errors, named_table
from ..table import Column, ReadRequest, Table

_TIME = 1
"""The kind of master channel that counts seconds."""


def _open(path: Path) -> Any:
    """asammdf leaves a damaged file's object half built, and its finaliser would print a traceback."""
    asammdf = library("asammdf", "mdf", path)
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        try:
            return asammdf.MDF(path)
        except Exception as error:
            reason = str(error)
        gc.collect()
        raise ValueError(reason)
    finally:
        sys.unraisablehook = hook


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    with library_errors(path, "MDF"), _open(path) as file:
        listed = [(c.name, g, i) for g, group in enumerate(file.groups) for i, c in enumerate(group.channels)]
        uses = Counter(name for name, _, _ in listed)
        channels = {
            name if uses[name] == 1 else f"{group + 1}/{name}": (group, i) for name, group, i in listed
        }
        lengths = [group.channel_group.cycles_nr for group in file.groups]

        def load(name: str) -> Column:
            group, index = channels[name]
            check_size(path, [lengths[group]])
            # Unless told to ignore the bits, asammdf drops invalid samples, which shifts all later ones.
            signal = file.get(group=group, index=index, ignore_invalidation_bits=True)
            if len(signal.samples) != lengths[group]:
                raise InputError(f'{path}: "{name}" is cut off. Copy the file again.')
            if signal.invalidation_bits is not None and signal.samples.dtype.kind in "fiu":
                return as_column(np.where(np.asarray(signal.invalidation_bits), np.nan, signal.samples))
            cells = as_column(signal.samples)
            if signal.samples.dtype.kind in "SUO" and "" in cells:  # a value table names only some codes
                raw = file.get(group=group, index=index, raw=True, ignore_invalidation_bits=True).samples
                if raw.dtype.kind in "fiu":
                    cells = [cell or float(code) for cell, code in zip(cells, raw.tolist(), strict=True)]
            if signal.invalidation_bits is not None:
                return [
                    "" if bad else cell for cell, bad in zip(cells, signal.invalidation_bits, strict=True)
                ]
            return cells

        def load_times(column: int) -> Floats | None:
            group, _ = list(channels.values())[column]
            master = file.masters_db.get(group)
            if master is None or getattr(file.groups[group].channels[master], "sync_type", _TIME) != _TIME:
                return None  # sampled by angle or distance
            return np.asarray(file.get_master(group), np.float64)

        units = {name: file.get_channel_unit(group=g, index=i) for name, (g, i) in channels.items()}
        table = named_table(path, request, list(channels), load, max(lengths, default=0), units=units)
        yield replace(table, load_times=load_times)
