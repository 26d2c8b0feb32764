"""Parquet, through pyarrow, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ..binary import as_cell, as_column, check_size, library_errors, named_table
from ..table import Column, ReadRequest, Table

_BATCH_VALUES = 2**20


def _column(batch: Any, name: str) -> Column:
    column = batch[name]
    if str(column.type).startswith(("int", "uint", "float", "double", "halffloat")):
        return as_column(column.to_numpy(zero_copy_only=False))
    if str(column.type).startswith("decimal"):
        return [float("nan" if value is None else value) for value in column.to_pylist()]
    return [as_cell(value) for value in column.to_pylist()]


def _seconds(batch: Any, index: int) -> Floats | None:
    column = batch.column(index)
    if not str(column.type).startswith(("timestamp", "duration")):
        return None
    moments = column.to_numpy(zero_copy_only=False)
    return np.asarray((moments - np.zeros((), moments.dtype)) / np.timedelta64(1, "s"))


def batch_table(path: Path, request: ReadRequest, batch: Any) -> Table:
    """Of a table or batch of pyarrow's. A column's metadata may state its unit."""
    stated = {field.name: field.metadata or {} for field in batch.schema}
    units = {name: str(as_cell(notes.get(b"unit") or notes.get(b"units"))) for name, notes in stated.items()}
    table = named_table(
        path, request, batch.schema.names, partial(_column, batch), len(batch), "row", units=units
    )
    return replace(table, load_seconds=partial(_seconds, batch))


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    from pyarrow import parquet

    with library_errors(path, "Parquet"), parquet.ParquetFile(path) as file:
        names, done = file.schema_arrow.names, 0
        if request.whole:
            check_size(path, (file.metadata.num_rows, len(names)))
        for batch in [file.read()] if request.whole else file.iter_batches(_BATCH_VALUES // len(names) + 1):
            table = batch_table(path, request, batch)
            yield replace(table, lines=range(done + 1, done + len(batch) + 1))
            done += len(batch)
