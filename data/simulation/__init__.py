"""A seeded simulation of a hydraulic actuator rig with eight sensors, for trying the toolkit."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np

from ...core.workspace.outputs import write_outputs
from .rig import CYCLES_PER_RUN, INSTRUMENTS, RUNS, SAMPLES, STATES, UNITS, Experiment, run_experiment

STUDY = Path(__file__).with_name("study.toml")
WIRING = STUDY.with_name("wiring.toml")
_FIRST_MONDAY = date(2024, 3, 4)
_DAYS, _RUNS_A_VISIT = 15, 3


def _day(run: int) -> str:
    """Each unit comes to the rig on four of 15 working days, for three runs; each day sees four units."""
    unit, of_unit = divmod(run, len(STATES))
    visit = of_unit // _RUNS_A_VISIT
    weeks, days = divmod((visit * UNITS + unit) * _RUNS_A_VISIT * _DAYS // RUNS, 5)
    return str(_FIRST_MONDAY + timedelta(weeks=weeks, days=days))


def _recording(counts: np.ndarray) -> str:
    """One run's cycles as CSV."""
    cycle = np.repeat(np.arange(1, CYCLES_PER_RUN + 1), SAMPLES)
    rows = np.column_stack([cycle, counts.reshape(len(cycle), -1)])
    line = ",".join(["%d"] * rows.shape[1]) + "\n"
    return ",".join(["cycle", *INSTRUMENTS]) + "\n" + (line * len(rows)) % tuple(rows.ravel().tolist())


def _log(experiment: Experiment) -> str:
    lines = ["state,oil_temperature,day"]
    for cycle, temperature in enumerate(experiment.oil_temperature):
        run = cycle // CYCLES_PER_RUN
        lines.append(f"{experiment.state[run]},{temperature:.1f},{_day(run)}")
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
    files = {folder / name: text for name, text in simulated_files(seed).items()}
    write_outputs(folder, files, to_edit=[path for path in files if path.suffix == ".toml"])
    return folder / "study.toml"
