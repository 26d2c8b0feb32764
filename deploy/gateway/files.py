"""The folder that a gateway runs from."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import InputError
from ...core.monitor import Monitor
from ...core.workspace.records import Stored
from ..modbus.registers import CSV_FILE, map_csv
from .device import FLAG_SUFFIX, Gateway, OnnxDetector

MANIFEST = "gateway.json"


class Manifest(Stored):
    """The models' files, by detector. Each `NAME.onnx` has its monitor beside it as `NAME.json`.

    A monitor's flag is `NAME.unfamiliar.onnx`.
    """

    models: tuple[str, ...]


def gateway_files(monitors: Sequence[Monitor]) -> dict[str, bytes]:
    from ..export import onnx_model

    stems = ["model"] if len(monitors) == 1 else [f"model_{number}" for number in range(len(monitors))]
    files = {MANIFEST: Manifest(models=tuple(f"{stem}.onnx" for stem in stems)).to_json().encode()}
    for stem, monitor in zip(stems, monitors, strict=True):
        files |= {f"{stem}.onnx": onnx_model(monitor), f"{stem}.json": monitor.to_json().encode()}
        if monitor.unfamiliar:
            files[stem + FLAG_SUFFIX] = onnx_model(monitor.unfamiliar)
    return files | {CSV_FILE: map_csv(monitors).encode()}


def load_gateway(folder: Path) -> Gateway:
    models = [folder / name for name in Manifest.load(folder / MANIFEST).models]
    if not models:
        raise InputError(f"{folder / MANIFEST}: models: is empty. Build for the onnx board again.")
    return Gateway([OnnxDetector(Monitor.load(model.with_suffix(".json")), model) for model in models])
