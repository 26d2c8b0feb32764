"""Seeded simulated studies, written as a user's files, each with a very large fresh sample for the truth.

Every study is recorded well enough to be `supported`: its runs are in random order, on named units and dated
days, with a logged load and stated tolerances. A feature is standard normal within a class, and its variance
is shared out between the day, the unit, the run and the cycle.

Seeds 0 to 499 are for reported figures alone. Anything that is tuned is tuned on seeds from 10,000.
"""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

PRICES = (35, 60, 140, 429, 20, 45)
GRADED = (1.5, 2.0, 2.5, 3.0, 1.0, 0.5)
"""How far a fault moves each sensor's first feature. The dearer sensors mostly show it better."""
STRONG = (3.0, 4.0, 5.0, 6.0)
LIMITS = {"min_tpr": 0.9, "max_fpr": 0.05}
FRESH_CYCLES = 60_000


@dataclass(frozen=True)
class Campaign:
    """A quarter of the `runs` is held out, so 160 leave the design 60 of each class."""

    runs: int = 160
    cycles_per_run: int = 14
    """On average; runs are from half to one and a half times as long."""
    units: int = 10
    days: int = 16
    run_variance: float = 0.3
    unit_variance: float = 0.0
    day_variance: float = 0.0
    faults: tuple[tuple[float, ...], ...] = (GRADED,)
    """Each is present in half of the runs, whatever the others do, and moves features of its own."""
    pattern: tuple[float, ...] = (1.0, 0.5)
    """The features that a sensor has for each fault, by the share of its shift that they show."""
    bad_runs: tuple[float, float] = (0.0, 0.0)
    """The share of healthy runs that look faulty. Each study draws its own from this range."""
    bad_run_shift: float = 1.0
    """How faulty they look. At a half, their alarms flicker."""
    requirement: dict = field(default_factory=LIMITS.copy)
    model: dict = field(default_factory=dict)

    def record(self, seed: int, batch: int = 0) -> pd.DataFrame:
        """A row for each cycle. Another `batch` is the same type of machine, on other units and days."""
        rng, runs, typical = np.random.default_rng([seed, 1 + batch]), self.runs, self.cycles_per_run
        run = np.repeat(np.arange(runs), rng.integers(typical // 2, typical + typical // 2 + 1, runs))
        unit, day = (rng.permutation(runs) % self.units)[run], run * self.days // runs
        width = len(self.faults[0]) * len(self.pattern)
        shares = ((day, self.day_variance), (unit, self.unit_variance), (run, self.run_variance))
        bad_share = np.random.default_rng([seed]).uniform(*self.bad_runs)
        minutes = pd.Series(day).groupby(day).cumcount().to_numpy()
        table = {
            "run": np.char.add(f"run{batch}-", run.astype(str)),
            "unit": np.char.add(f"unit{batch}-", unit.astype(str)),
            "time": np.datetime64("2031-01-06T06:00") + (400 * batch + day) * 1440 + minutes,
            "load": rng.choice(["low", "medium", "high"], runs)[run],
        }
        for number, shifts in enumerate(self.faults):
            faulty = rng.permutation(runs) % 2 == 1
            looks = np.where(faulty, 1.0, self.bad_run_shift * (rng.random(runs) < bad_share))[run]
            values = 10 + np.outer(looks, np.outer(shifts, self.pattern))
            values += rng.normal(size=values.shape) * np.sqrt(1 - sum(share for _, share in shares))
            for group, share in shares:
                values += rng.normal(size=(group.max() + 1, width))[group] * np.sqrt(share)
            names = (f"S{s + 1}_{number}_{k}" for s in range(len(shifts)) for k in range(len(self.pattern)))
            table |= {f"state{number}": np.where(faulty, "faulty", "ok")[run]}
            table |= dict(zip(names, values.T.round(4), strict=True))
        return pd.DataFrame(table)

    def fresh(self, seed: int) -> pd.DataFrame:
        """Every run is on a unit and a day of its own. Runs are short, unless there is a vote to try."""
        length = self.cycles_per_run if "cycles_per_day" in self.requirement else 2
        runs = FRESH_CYCLES // length * (1 if length == 2 else 5)
        return replace(self, runs=runs, cycles_per_run=length, units=runs, days=runs).record(seed, 1)

    def write(self, seed: int, folder: Path, **model: object) -> Path:
        """The study file, beside its table. `model` adds to its `[model]` table."""
        folder.mkdir(parents=True, exist_ok=True)
        self.record(seed).to_csv(folder / "cycles.csv", index=False)
        fields = {"run": "run", "unit": "unit", "order": "time", "context": ["load"]}
        tables = {"data": {"files": "cycles.csv", **fields}}
        for number in range(len(self.faults)):
            name = f"faults.fault{number}" if len(self.faults) > 1 else "label"
            tables[name] = {"field": f"state{number}", "healthy": ["ok"]}
        for number, price in enumerate(PRICES[: len(self.faults[0])], 1):
            tables[f"sensors.S{number}"] = {"price": price, "features": [f"S{number}_*"]}
            tables[f"sensors.S{number}.tolerance"] = {"offset": 0.02}
        tables |= {"model": self.model | model, "validation": {"seed": seed}, "requirement": self.requirement}
        lines = ["simulated = true"]
        for name, keys in tables.items():
            lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
        (folder / "study.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return folder / "study.toml"


FOREST = {"trees": 32}
WITH_ROOM = {
    "graded": Campaign(),
    "independent": Campaign(run_variance=0.0),
    "forest_alike": Campaign(faults=(tuple(0.8 * one for one in GRADED),), pattern=(1.0, 1.0), model=FOREST),
    "two_faults": Campaign(faults=(GRADED, (2.5, 1.0, 1.5, 2.0, 2.0, 3.0))),
}
"""In these, the dearest sets truly err at about half of both limits, or less."""
CAMPAIGNS = WITH_ROOM | {
    "forest": Campaign(model=FOREST),
    "run_effects": Campaign(run_variance=0.6),
    "few_runs": Campaign(runs=40, cycles_per_run=30, units=5, days=5),
    "lookalikes": Campaign(faults=((2.0,) * 6,)),
    "just_enough": Campaign(faults=((1.5, 2.0, 2.2, 1.0),)),
    "bad_runs": Campaign(faults=(STRONG,), bad_runs=(0.0, 0.1)),
    "bad_runs_few": Campaign(runs=54, units=6, days=6, faults=(STRONG,), bad_runs=(0.0, 0.1)),
    "ten_units": Campaign(run_variance=0.2, unit_variance=0.2),
    "five_units": Campaign(units=5, run_variance=0.2, unit_variance=0.3),
    "four_days": Campaign(days=4, run_variance=0.1, day_variance=0.6),
    "six_days": Campaign(days=6, run_variance=0.1, day_variance=0.4),
    "many_days": Campaign(run_variance=0.1, day_variance=0.3, unit_variance=0.1),
    "forest_gap": Campaign(
        cycles_per_run=6, run_variance=0.95, faults=((1.25,),), pattern=(1.0,) * 16, model=FOREST
    ),
    "max_fpr_alone": Campaign(requirement={"max_fpr": 0.05}),
    "alarms": Campaign(
        cycles_per_run=30,
        faults=(STRONG,),
        bad_runs=(0.0, 0.08),
        bad_run_shift=0.5,
        requirement=LIMITS | {"cycles_per_day": 20, "max_alarms_per_month": 1},
    ),
}
CAMPAIGNS["more_alarms"] = replace(
    CAMPAIGNS["alarms"], requirement=LIMITS | {"cycles_per_day": 20, "max_alarms_per_month": 3}
)
"""The 90 healthy days of `alarms` can hardly show one event a month, even of a flawless design."""
