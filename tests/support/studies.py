"""Small studies that are quick to write and read. All their data is made up."""

import numpy as np

PRICES = {"A": 10, "B": 40, "C": 200}
"""The dearer the sensor, the better it shows the fault."""
_SHIFTS = {"A": 1.2, "B": 2.2, "C": 4.0}


def _state(run):
    return "ok" if run % 2 == 0 else ("leak", "jam")[run // 2 % 2]


def _unit(run):
    return f"u{run // 4 % 6}"


def table_study(folder, *, runs=48, cycles=8, seed=0, several=False, data="", sensor="", extra=""):
    """A ready table, `cycles.csv`, with sensors A, B and C of two features each (`A_mean`, `A_std`, ...).

    `data` and `sensor` are further lines for `[data]` and for every sensor; `extra` holds further tables.
    With `several`, the study has two faults: `leak`, which shows in the means, and `wear`, in the stds.
    """
    random = np.random.default_rng(seed)
    lines = ["run_id,unit,day,step,state,wear,ambient," + ",".join(f"{s}_mean,{s}_std" for s in PRICES)]
    for run in range(runs):
        worn = several and run // 2 % 2
        shifts = np.array([[shift * (run % 2), shift * worn] for shift in _SHIFTS.values()]).ravel()
        values = 10 + shifts + random.normal(0, 0.3, 6) + random.normal(0, 1, (cycles, 6))
        for step, row in enumerate(values):
            fields = (
                f"r{run},{_unit(run)},d{run // 6},{step},{_state(run)},{int(worn)},{random.normal(20, 2):.1f}"
            )
            lines.append(",".join([fields, *(f"{value:.4f}" for value in row)]))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cycles.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    label = '[label]\nfield = "state"\nhealthy = ["ok"]\n'
    if several:
        label = label.replace("label", "faults.leak") + '[faults.wear]\nfield = "wear"\nhealthy = [0]\n'
    sensors = "".join(
        f'[sensors.{s}]\nprice = {p}\nfeatures = ["{s}_*"]\n{sensor}\n' for s, p in PRICES.items()
    )
    head = 'files = "cycles.csv"\nrun = "run_id"\nunit = "unit"\nday = "day"\norder = "step"\n'
    head += 'context = ["ambient"]'
    return write_study(folder, f"[data]\n{head}\n{data}\n{label}{sensors}{extra}")


def raw_study(folder, *, runs=48, cycles=4, samples=40, seed=0, data="", sensor="", extra=""):
    """A file per cycle of integer counts on channels A, B and C; the last quarter of each is idle."""
    random = np.random.default_rng(seed)
    active = samples * 3 // 4
    stroke = np.append(np.sin(np.linspace(0, np.pi, active)), np.zeros(samples - active))[:, None]
    for run in range(runs):
        place = folder / "recordings" / _unit(run)
        place.mkdir(parents=True, exist_ok=True)
        level = np.array(list(_SHIFTS.values())) * (run % 2) + random.normal(0, 0.3, 3)
        for step in range(cycles):
            counts = (
                2000
                + stroke * (500 + 40 * (level + random.normal(0, 1, 3)))
                + random.normal(0, 8, (samples, 3))
            )
            rows = "".join(f"{a:.0f},{b:.0f},{c:.0f}\n" for a, b, c in counts)
            (place / f"{_state(run)}_r{run}_{step}.csv").write_text("A,B,C\n" + rows, encoding="utf-8")
    calibration = "calibration = { gain = 0.01, offset = -20.0 }"
    sensors = "".join(f"[sensors.{s}]\nprice = {p}\n{calibration}\n{sensor}\n" for s, p in PRICES.items())
    head = (
        'files = "recordings/{unit}/{state}_{run}_{step}.csv"\ncycle = "file"\nrun = "run"\nunit = "unit"\n'
        f'order = "step"\nrate = 100\nslice = [0, {active}]\nidle = [{active}]'
    )
    return write_study(
        folder, f'[data]\n{head}\n{data}\n[label]\nfield = "state"\nhealthy = ["ok"]\n{sensors}{extra}'
    )


def write_study(folder, text):
    path = folder / "study.toml"
    path.write_text(text + "\n", encoding="utf-8")
    return path
