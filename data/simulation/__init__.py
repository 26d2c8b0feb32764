"""A seeded simulation of a hydraulic actuator rig with eight sensors, for trying the toolkit."""

from pathlib import Path

import numpy as np

from ...core.workspace.files import write_files
from .rig import CYCLES_PER_RUN, INSTRUMENTS, RUNS, SAMPLES, STATES, Experiment, run_experiment

STUDY = Path(__file__).with_name("study.toml")
WIRING = STUDY.with_name("wiring.toml")


def _recording(counts: np.ndarray) -> str:
    """One run's cycles as CSV."""
    cycle = np.repeat(np.arange(1, CYCLES_PER_RUN + 1), SAMPLES)
    rows = np.column_stack([cycle, counts.reshape(len(cycle), -1)])
    line = ",".join(["%d"] * rows.shape[1]) + "\n"
    return ",".join(["cycle", *INSTRUMENTS]) + "\n" + (line * len(rows)) % tuple(rows.ravel().tolist())


def _log(experiment: Experiment) -> str:
    lines = ["state,oil_temperature"]
    for cycle, temperature in enumerate(experiment.oil_temperature):
        lines.append(f"{experiment.state[cycle // CYCLES_PER_RUN]},{temperature:.1f}")
    return "\n".join(lines) + "\n"


def simulated_files(seed: int) -> dict[str, str]:
    """The study, its wiring and its data, by relative path. The paths are the same for every seed."""
    experiment = run_experiment(seed)
    files = {
        "study.toml": STUDY.read_text(encoding="utf-8").replace("{seed}", str(seed)),
        WIRING.name: WIRING.read_text(encoding="utf-8"),
        "simulated_log.csv": _log(experiment),
    }
    for run, counts in enumerate(np.split(experiment.counts, RUNS)):
        files[f"simulated/unit{run // len(STATES) + 1:02}/run{run + 1:03}.csv"] = _recording(counts)
    return files


def write_simulated_study(folder: Path, seed: int = 0) -> Path:
    write_files({folder / name: text for name, text in simulated_files(seed).items()})
    return folder / "study.toml"
