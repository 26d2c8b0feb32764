"""A pandas DataFrame in place of a file. It is read as the Parquet file of it would be."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.workspace.files import bytes_sha256, write_file
from ..study.vocabulary import FileOptions
from .formats.parquet import batch_table
from .table import ReadRequest, Table, require_distinct

if TYPE_CHECKING:
    import pandas as pd

FRAME = Path("the DataFrame")
"""What messages call one."""


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Real numbers, switches and times stay as they are; anything else becomes text."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    return column if column.dtype.kind in "biufmM" else column.astype("string")


def _as_arrow(frame: "pd.DataFrame") -> Any:
    import pandas as pd
    import pyarrow as pa

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data is a {type(frame).__name__}. Give a path or a pandas DataFrame.")
    if frame.empty:
        raise InputError(f"{FRAME}: has no rows of data. Pass other data.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    flat = frame.reset_index(levels) if levels else frame
    names = [str(name) for name in flat.columns]
    require_distinct(names, str(FRAME))
    return pa.table([pa.array(_plain(column), from_pandas=True) for _, column in flat.items()], names)


def frame_table(frame: "pd.DataFrame", options: FileOptions) -> Table:
    """Its columns, and the levels of its index that have names. Rows count from 1."""
    return batch_table(FRAME, ReadRequest(options.model_copy(update={"columns": ()})), _as_arrow(frame))


def store_frame(frame: "pd.DataFrame", folder: Path) -> Path:
    """Write it to `folder`, under a name that follows from its content."""
    import pyarrow as pa
    from pyarrow import parquet

    stream = pa.BufferOutputStream()
    parquet.write_table(_as_arrow(frame), stream)
    content = stream.getvalue().to_pybytes()
    path = folder / f"{bytes_sha256(content)[:16]}.parquet"
    write_file(path, content)
    return path
