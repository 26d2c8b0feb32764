"""Edge Impulse's data acquisition format, as JSON: a payload with sensors, an interval and rows of values."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....core.decoding import open_text
from ....core.errors import InputError
from ...values import limits
from ...values.times import Step
from ..binary import library_errors, named_table
from ..table import ReadRequest, Table


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    with open_text(path, request.options.encoding) as stream:
        text = stream.read(limits.JSON_CHARACTERS + 1)
    if len(text) > limits.JSON_CHARACTERS:
        raise InputError(
            f"{path}: holds over {limits.JSON_CHARACTERS >> 20} MiB of JSON. Split it, or save it as CSV."
        )
    with library_errors(path, "JSON", whole=True):
        document = json.loads(text)
    payload = document.get("payload", document) if isinstance(document, dict) else None
    if not isinstance(payload, dict) or not {"sensors", "values"} <= payload.keys():
        raise InputError(f"{path}: this kind of JSON is not supported, only Edge Impulse's. Save it as CSV.")
    with library_errors(path, "Edge Impulse"):
        names = [str(sensor["name"]) for sensor in payload["sensors"]]
        units = {str(sensor["name"]): str(sensor.get("units", "")) for sensor in payload["sensors"]}
        rows = np.array(payload["values"], np.float64).reshape(len(payload["values"]), len(names))
        interval = float(payload.get("interval_ms") or 0) / 1000
    steps = dict.fromkeys(names, Step(interval)) if interval > 0 else {}
    yield named_table(
        path, request, names, lambda name: rows[:, names.index(name)], len(rows), units=units, steps=steps
    )
