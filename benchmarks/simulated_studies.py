"""Seeded simulated studies whose truth is known, for the benchmarks of bands and evidence.

Every feature is standard normal within a class, around a resting level of 10. Its variance is shared
out between the unit, the run and the cycle. A fault shifts the features of the useful sensors.

Seeds 0 to 499 are for reported figures alone. Anything that is tuned is tuned on `TUNING_SEEDS`.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from rigwatch.core.requirement import Requirement
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.data.study.catalog import Catalog, Ledger, Sensor, Tolerance

FINAL_SEEDS = range(500)
TUNING_SEEDS = range(10_000, 20_000)
RESTING_LEVEL = 10.0
PRICES = (35, 60, 140, 429, 20, 45, 80, 110, 250, 300)
REQUIREMENTS = (
    Requirement(max_fpr=0.05),
    Requirement(),
    Requirement(min_tpr=0.9),
    Requirement(cost_fp=1.0, cost_fn=20.0, prevalence=0.05),
)
"""A study takes one of these by its seed, so that each of the rules is tried."""
MODELS = {"tree": {}, "robust": {"preset": "robust"}, "forest": {"trees": 32}}
"""The study's `[model]` table, by the name that a benchmark's `--model` gives it."""


@dataclass(frozen=True)
class Scenario:
    runs: int = 100
    cycles_per_run: int = 14
    """On average; runs are from half to one and a half times as long."""
    faulty_share: float = 0.5
    holdout: float = 0.4
    run_variance: float = 0.0
    """The share of a feature's variance that is its run's offset; each feature has 70% to 130% of it."""
    severity_spread: float = 0.0
    """The standard deviation, over runs, of the logarithm of the fault's size."""
    shifts: tuple[float, ...] = (1.0, 1.5, 2.0, 0.0)
    """How far a fault moves each sensor's first feature; a second one moves half as far."""
    statistics: tuple[str, ...] = ("mean", "std")
    units: int = 0
    unit_variance: float = 0.0
    tolerance: Tolerance | None = None
    context: bool = False
    """Whether a load, in three steps, and a temperature are logged. Both are drawn anew for each run."""


SCENARIOS = {
    "independent": Scenario(),
    "run_effects": Scenario(run_variance=0.6, severity_spread=0.25),
    "few_runs": Scenario(runs=26, cycles_per_run=30, run_variance=0.36),
    "rare_faults": Scenario(runs=1000, cycles_per_run=2, faulty_share=0.05, run_variance=0.2),
    "near_perfect": Scenario(shifts=(2.5, 4.0, 5.0, 0.0), run_variance=0.15),
    "useless_sensors": Scenario(
        cycles_per_run=8, shifts=(0.0, 1.5, 2.0, *[0.0] * 6), statistics=("mean",), run_variance=0.2
    ),
}

WELL_DESIGNED = Scenario(
    runs=160,
    cycles_per_run=8,
    holdout=0.25,
    run_variance=0.2,
    severity_spread=0.15,
    shifts=(1.5, 2.5, 3.0, 0.0),
    units=10,
    unit_variance=0.1,
    tolerance=Tolerance(offset=0.05, gain=0.005),
    context=True,
)
"""Each unit runs healthy and with both fault types, and the conditions are randomised."""

NEW_UNITS = replace(WELL_DESIGNED, unit_variance=0.3, context=False, tolerance=None)
"""To be tested on cycles of other units: `simulate(NEW_UNITS, seed, batch=1)`."""


def widened(scenario: Scenario) -> Scenario:
    """With sixteen more features a sensor, as `segments = 8` gives, nearly all of them noise."""
    return replace(scenario, statistics=(*scenario.statistics, *(f"part{n}" for n in range(16))))


def catalog_of(scenario: Scenario) -> Catalog:
    names = [f"S{index + 1}" for index in range(len(scenario.shifts))]
    sensors = tuple(
        Sensor(
            name=name,
            features=tuple(f"{name}_{statistic}" for statistic in scenario.statistics),
            tolerance=scenario.tolerance,
        )
        for name in names
    )
    prices = Ledger.of([Decimal(price) for price in PRICES[: len(names)]], unit="$")
    return Catalog(sensors=sensors, ledgers={"price": prices})


def requirement_of(seed: int) -> Requirement:
    return REQUIREMENTS[seed % len(REQUIREMENTS)]


def simulate(scenario: Scenario, seed: int, batch: int = 0) -> Cycles:
    """One study's cycles. Another `batch` is the same machine type again, on new units and runs."""
    shift = np.outer(scenario.shifts, 0.5 ** np.arange(len(scenario.statistics))).ravel()
    run_variance = scenario.run_variance * np.random.default_rng([seed]).uniform(0.7, 1.3, len(shift))
    rng = np.random.default_rng([seed, 1 + batch])
    runs, typical = scenario.runs, scenario.cycles_per_run
    run = np.repeat(np.arange(runs), rng.integers(typical // 2, typical + typical // 2 + 1, runs))
    fault = run < round(runs * scenario.faulty_share)
    unit = run % max(scenario.units, 1)
    severity = np.exp(rng.normal(0, scenario.severity_spread, runs))[run] * fault
    values = (
        RESTING_LEVEL
        + np.outer(severity, shift)
        + rng.normal(size=(unit.max() + 1, len(shift)))[unit] * np.sqrt(scenario.unit_variance)
        + rng.normal(size=(runs, len(shift)))[run] * np.sqrt(run_variance)
        + rng.normal(size=(len(run), len(shift))) * np.sqrt(1 - run_variance - scenario.unit_variance)
    )
    context = {
        "load": rng.choice(["low", "medium", "high"], runs)[run],
        "temperature": rng.normal(40, 3, runs)[run] + rng.normal(0, 0.3, len(run)),
    }
    return Cycles(
        features=catalog_of(scenario).features,
        values=values.astype(np.float32),
        fault=fault,
        label=np.where(fault, np.where(run // max(scenario.units, 1) % 2, "leak", "wear"), "ok"),
        run=np.array([f"run{batch}-{code:04}" for code in run]),
        run_kind="declared",
        origin=np.array([f"simulated:{batch}:{row}" for row in range(len(run))]),
        unit=np.array([f"unit{batch}-{code:02}" for code in unit]) if scenario.units else None,
        context=context if scenario.context else {},
    )
