"""Parses rows of equal width through pyarrow, whose numbers are exactly Python's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.arrays import Floats, Ints
from ...values.cells import MISSING

_NULLS = sorted(
    {spelt for word in MISSING if "nan" not in word for spelt in (word, word.upper(), word.title())}
)
"""pyarrow minds their case. It reads NaN as a number."""
_NO_MARK = "\x01"
"""Where the decimal mark is unknown, only numbers without one are beyond doubt."""


def _as_array(array: Any, kind: type[Any]) -> Any:
    """pyarrow's own `to_numpy` would import pandas, which takes longer than most files do."""
    return np.frombuffer(array.buffers()[1], kind, len(array), array.offset * np.dtype(kind).itemsize)


def _as_floats(array: Any) -> Floats:
    values: Floats = _as_array(array, np.float64)
    if array.null_count or not values.flags.writeable:
        values = values.copy()
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
        values[valid[array.offset : array.offset + len(array)] == 0] = np.nan
    return values


class Rows:
    """Lines of text with `width` cells each. Columns are parsed when they are first asked for."""

    def __init__(
        self,
        text: str,
        width: int,
        separator: str,
        mark: str | None,
        missing: Sequence[object] = (),
        *,
        quoted: bool,
    ) -> None:
        self._nulls = [*_NULLS, *(word for word in missing if isinstance(word, str))]
        self._content, self._width = text.encode(), width
        self._separator, self._mark, self._quoted = separator, mark, quoted
        self._ahead: dict[int, Floats] = {}

    def _parse(self, kinds: Mapping[int, Any]) -> list[Any] | None:
        import pyarrow as pa
        from pyarrow import csv

        try:
            table = csv.read_csv(
                pa.BufferReader(self._content),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(self._content) + 1,
                    column_names=list(map(str, range(self._width))),
                ),
                csv.ParseOptions(
                    delimiter=self._separator, quote_char=self._quoted and '"', ignore_empty_lines=False
                ),
                csv.ConvertOptions(
                    column_types={str(index): kind for index, kind in kinds.items()},
                    include_columns=list(map(str, kinds)),
                    null_values=self._nulls,
                    decimal_point=self._mark or _NO_MARK,
                ),
                memory_pool=pa.system_memory_pool(),  # its own keeps what is freed
            )
        except pa.ArrowInvalid:
            return None
        return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]

    def count(self, numeric: Sequence[int], named: int) -> int | None:
        """The rows, if each has a number in a `numeric` column, no word there, and nothing beyond `named`."""
        import pyarrow as pa

        kinds = dict.fromkeys(numeric, pa.float64()) | dict.fromkeys(range(named, self._width), pa.string())
        if not numeric or (parsed := self._parse(kinds)) is None:
            return None
        columns, beyond = parsed[: len(numeric)], parsed[len(numeric) :]
        if any(column.unique().to_pylist() != [""] for column in beyond):
            return None
        self._ahead = dict(zip(numeric, map(_as_floats, columns), strict=True))
        all_have_gaps = all(column.null_count for column in columns)
        if all_have_gaps and np.isnan(list(self._ahead.values())).all(axis=0).any():
            return None
        return len(columns[0])

    def numbers(self, indices: Sequence[int]) -> list[Floats] | None:
        """None unless each cell of these columns is a plain number or plainly missing."""
        import pyarrow as pa

        if wanted := [index for index in dict.fromkeys(indices) if index not in self._ahead]:
            if (columns := self._parse(dict.fromkeys(wanted, pa.float64()))) is None:
                return None
            self._ahead |= zip(wanted, map(_as_floats, columns), strict=True)
        return [self._ahead[index] for index in indices]

    def seconds(self, index: int) -> Floats | None:
        """Since 1970; None unless each cell is a time of ISO 8601, all with a zone or all without."""
        import pyarrow as pa

        for zone in (None, "UTC"):
            if (columns := self._parse({index: pa.timestamp("ns", zone)})) and not columns[0].null_count:
                whole, parts = np.divmod(_as_array(columns[0], np.int64), 10**9)
                return np.asarray(whole + parts / 1e9)
        return None

    def coded(self, index: int) -> tuple[list[str], Ints]:
        """A column's distinct cells, and which of them each row has."""
        import pyarrow as pa

        columns = self._parse({index: pa.dictionary(pa.int32(), pa.string())})
        assert columns, "the rows were counted, and any cell is a text"
        return columns[0].dictionary.to_pylist(), _as_array(columns[0].indices, np.int32)

    def cells(self, index: int) -> list[str]:
        """A column as it is written."""
        distinct, codes = self.coded(index)
        return list(np.array(distinct, object)[codes].tolist())
