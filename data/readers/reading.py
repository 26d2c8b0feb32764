"""The one way in for every table and recording, whatever its format."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ...core.errors import InputError
from ..study.vocabulary import FileOptions
from ..values import limits
from .formats import edge_impulse, hdf5, libsvm, lvm, mat, mdf, npy, parquet, tdms, wav, xlsx
from .long_form import long_form_of, widened
from .qualifiers import qualified
from .table import ReadRequest, Table
from .text import delimited
from .text.heading import hits

_READERS: dict[str, Callable[[Path, ReadRequest], Iterator[Table]]] = {
    ".json": edge_impulse.read,
    ".h5": hdf5.read,
    ".hdf5": hdf5.read,
    ".hdf": hdf5.read,
    ".libsvm": libsvm.read,
    ".svm": libsvm.read,
    ".numer": libsvm.read,
    ".lvm": lvm.read,
    ".mat": mat.read,
    ".mf4": mdf.read,
    ".mdf": mdf.read,
    ".npy": npy.read,
    ".npz": npy.read,
    ".parquet": parquet.read,
    ".pq": parquet.read,
    ".tdms": tdms.read,
    ".wav": wav.read,
    ".xlsx": xlsx.read,
    ".xlsm": xlsx.read,
}
"""A file with any other suffix is delimited text."""
KNOWN_SUFFIXES = (*delimited.SUFFIXES, *_READERS)
_UNSUPPORTED = {
    "an old Excel workbook": ".xls .xlsb",
    "an OpenDocument spreadsheet": ".ods",
    "a Universal File": ".uff .unv .uff58",
    "an oscilloscope's own format": ".wfm .isf .trc .psdata",
    "a recorder's own format": ".dxd .dxz .d7d .dmd .tdm .tdx .sie .gbd .wdq .wdf .edf .cfg",
    "a bus log": ".blf",
    "compressed audio": ".flac .mp3 .ogg .m4a",
    "a database": ".db .sqlite .sqlite3 .mdb .accdb",
    "a pickle": ".pkl .pickle",
    "Arrow or Feather": ".arrow .feather",
    "NetCDF": ".nc",
    "CBOR": ".cbor",
    "JSON Lines": ".jsonl .ndjson",
    "XML": ".xml",
    "a document": ".pdf .doc .docx",
}
"""Some programs give plain text such a suffix, so a file is tried as text before it is refused."""


def unsupported_format(path: Path) -> str | None:
    """What the file is by its suffix, if that is a known format without a reader."""
    return next((kind for kind, ends in _UNSUPPORTED.items() if path.suffix.lower() in ends.split()), None)


def _tables(path: Path, request: ReadRequest) -> Generator[Table, None, None]:
    tables = _READERS.get(path.suffix.lower(), delimited.read)(path, request)
    if kind := unsupported_format(path):
        first = None
        with suppress(InputError):
            first = next(tables, None)
        if not first or (request.expected and not hits(first.columns, request.expected)):
            raise InputError(f"{path}: is {kind}, a format that is not supported. Export it as CSV.")
        yield first
    yield from tables


def require_readable(path: Path) -> None:
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {problem}. Give the path of a table.")
    if path.stat().st_size > limits.FILE_BYTES:
        raise InputError(f"{path}: is larger than {limits.FILE_BYTES >> 30} GiB. Split it.")


def read_chunks(path: Path, request: ReadRequest) -> Generator[Table, None, None]:
    """A chunk can be used until the next is taken. The caller passes on its remarks."""
    require_readable(path)
    with closing(_tables(path, request)) as tables:
        filled = filter(len, tables)
        if (first := next(filled, None)) is None:
            raise InputError(f"{path}: has no rows of data. Export it again, or leave it out.")
        if form := long_form_of(first, request):
            yield widened(chain([first], () if request.only_start else filled), form, request)
        else:
            yield from (qualified(table, request) for table in chain([first], filled))


def read_table(path: Path, options: FileOptions | None = None, expected: Sequence[str] = ()) -> Table:
    """A whole file. `expected` columns, as names or patterns, help to find its header."""
    with closing(
        read_chunks(path, ReadRequest(options or FileOptions(), tuple(expected), whole=True))
    ) as chunks:
        table = next(chunks)
        for remark in dict.fromkeys(table.remarks):
            logging.getLogger(__name__).warning("%s: %s.", path, remark)
        if table.line_word == "line":
            return table
        columns = [table.load(index) for index in range(len(table.columns))]  # before the file closes
        return replace(table, load=columns.__getitem__)
