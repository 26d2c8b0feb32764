"""WAV, through SciPy. Samples are the stored counts, so files of different bit depths do not mix."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ...values.times import Step
from ..binary import library_errors, require_no_more, unnamed_table
from ..table import ReadRequest, Table


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    from scipy.io import wavfile

    with library_errors(path, "WAV", whole=True), warnings.catch_warnings(action="ignore"):  # of metadata
        warnings.filterwarnings("error", "Reached EOF prematurely")
        rate, samples = wavfile.read(path)
        step = Step(1 / rate)
        with path.open("rb") as stream:
            _require_whole(path, stream, samples.itemsize)
    table = unnamed_table(path, request, samples.T if samples.ndim == 2 else samples[None])
    unit = "full scale" if samples.dtype.kind == "f" else f"{8 * samples.itemsize}-bit counts"
    yield replace(table, units=dict.fromkeys(table.columns, unit), steps={"": step})


def _require_whole(path: Path, stream: BinaryIO, of_sample: int) -> None:
    """SciPy passes over whatever follows the samples. That must be further chunks, or a tag."""
    kind, end = stream.read(12)[:4], 12
    while kind != b"RF64" and re.fullmatch(rb"[\w ]{4}", (head := stream.read(8))[:4]) and len(head) == 8:
        size = int.from_bytes(head[4:], "big" if kind == b"RIFX" else "little")
        if head[:4] != b"data" and stream.tell() + size > path.stat().st_size:
            break
        end = stream.seek(size + size % 2, 1)
    stream.seek(end)
    if kind != b"RF64" and stream.read(3) not in (b"ID3", b"TAG"):
        require_no_more(path, end, of_sample)
