"""WAV, through SciPy. Samples are the stored counts, so files of different bit depths do not mix."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...values.times import Step
from ..binary import library_errors, unnamed_table
from ..table import ReadRequest, Table


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    from scipy.io import wavfile

    with library_errors(path, "WAV", whole=True), warnings.catch_warnings(action="ignore"):  # of metadata
        warnings.filterwarnings("error", "Reached EOF prematurely")
        rate, samples = wavfile.read(path)
        step = Step(1 / rate)
    table = unnamed_table(path, request, samples.T if samples.ndim == 2 else samples[None])
    unit = "full scale" if samples.dtype.kind == "f" else f"{8 * samples.itemsize}-bit counts"
    yield replace(table, units=dict.fromkeys(table.columns, unit), steps={"": step})
