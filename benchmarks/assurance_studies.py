"""Seeded simulated studies with both rate limits, and a very large fresh sample of each for the truth.

Seeds 0 to 499 are for reported figures alone. Anything that is tuned is tuned on seeds from 10,000.
"""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from simulated_studies import Scenario, catalog_of, simulate
from study_files import write_study

from rigwatch.core.features.compute import features_of_slices
from rigwatch.core.requirement import Requirement
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.data.cycles.snapshot import Snapshot, split, take_snapshots
from rigwatch.data.simulation import write_simulated_study
from rigwatch.data.simulation.rig import CYCLES_PER_RUN, INSTRUMENTS, run_experiment

FRESH_RUNS = 20_000
FRESH_RIGS = range(1_000_000, 1_000_040)
"""Seeds of the simulated rig: 600 units and 93,600 cycles."""
GRADED = Scenario(holdout=0.25, run_variance=0.3, shifts=(1.5, 2.0, 2.5, 3.0, 1.0, 0.5))
"""Six sensors, of which the dearer mostly show the fault better; 100 runs of about 14 cycles."""


@dataclass(frozen=True)
class Gaussian:
    """A `scenario` of normal features. In a share of `bad_runs`, healthy cycles look nearly faulty."""

    scenario: Scenario
    min_tpr: float = 0.9
    max_fpr: float = 0.05
    bad_runs: float = 0.0

    def study(self, seed: int, folder: Path) -> Snapshot:
        requirement = Requirement(min_tpr=self.min_tpr, max_fpr=self.max_fpr)
        cycles, catalog = self._cycles(self.scenario, seed, 0), catalog_of(self.scenario)
        validation = {"holdout": self.scenario.holdout, "seed": seed}
        return take_snapshots(write_study(folder, cycles, catalog, requirement, validation=validation))[0]

    def fresh(self, seed: int) -> Cycles:
        """Every run is on a unit of its own."""
        units = FRESH_RUNS if self.scenario.units else 0
        return self._cycles(replace(self.scenario, runs=FRESH_RUNS, cycles_per_run=2, units=units), seed, 1)

    def _cycles(self, scenario: Scenario, seed: int, batch: int) -> Cycles:
        cycles = simulate(scenario, seed, batch)
        if not self.bad_runs:
            return cycles
        bad = (np.random.default_rng([seed, batch, 7]).random(scenario.runs) < self.bad_runs)[
            cycles.run_codes()
        ]
        shift = np.outer(scenario.shifts, 0.5 ** np.arange(len(scenario.statistics))).ravel()
        return replace(
            cycles, values=(cycles.values + np.outer(bad & ~cycles.fault, 0.8 * shift)).astype("f4")
        )


@dataclass(frozen=True)
class Rig:
    """The demo's rig, with 15 units. The keys in `without` are left out of its study."""

    min_tpr: float
    max_fpr: float = 0.05
    without: tuple[str, ...] = ("segments", "preset")

    def study(self, seed: int, folder: Path) -> Snapshot:
        template = _rig_template(self.without)
        cycles = _rig_cycles(template, seed)
        fold = split(template.study, template.path, {None: cycles})[None]
        requirement = Requirement(min_tpr=self.min_tpr, max_fpr=self.max_fpr)
        return replace(template, cycles=cycles, fold=fold, requirement=requirement)

    def fresh(self, seed: int) -> Cycles:
        return _fresh_rigs(self.without)


@cache
def _rig_template(without: tuple[str, ...]) -> Snapshot:
    with tempfile.TemporaryDirectory() as folder:
        study = write_simulated_study(Path(folder))
        lines = study.read_text(encoding="utf-8").splitlines(keepends=True)
        study.write_text("".join(line for line in lines if not line.startswith(without)), encoding="utf-8")
        return take_snapshots(study)[0]


def _rig_cycles(template: Snapshot, seed: int) -> Cycles:
    """What reading that seed's files would give, without writing them."""
    experiment, columns = run_experiment(seed), []
    for channel, group in groupby(template.recipes.values(), key=lambda recipe: recipe.channel):
        first, *_ = recipes = list(group)
        counts = experiment.counts[:, slice(*first.slice), list(INSTRUMENTS).index(channel)]
        columns.append(
            features_of_slices(first.calibration.gain * counts + first.calibration.offset, recipes)
        )
    label = np.repeat(experiment.state, CYCLES_PER_RUN)
    values = np.column_stack(columns).astype(np.float32)
    return replace(
        template.cycles, values=values, fault=label != "healthy", label=label, idle=None, context={}
    )


@cache
def _fresh_rigs(without: tuple[str, ...]) -> Cycles:
    """Only the values and the faults are those of all the rigs."""
    rigs = [_rig_cycles(_rig_template(without), seed) for seed in FRESH_RIGS]
    return replace(
        rigs[0], values=np.vstack([r.values for r in rigs]), fault=np.hstack([r.fault for r in rigs])
    )


CASES = {
    "graded": Gaussian(GRADED),
    "graded_60_runs": Gaussian(replace(GRADED, runs=160)),
    "independent": Gaussian(replace(GRADED, runs=160, run_variance=0.0)),
    "run_effects": Gaussian(replace(GRADED, runs=160, run_variance=0.6, severity_spread=0.15)),
    "few_runs": Gaussian(replace(GRADED, runs=40, cycles_per_run=30)),
    "lookalikes": Gaussian(replace(GRADED, runs=160, shifts=(2.0,) * 6)),
    "just_enough": Gaussian(replace(GRADED, runs=160, shifts=(1.5, 2.0, 2.2, 1.0))),
    "bad_runs": Gaussian(replace(GRADED, runs=160), bad_runs=0.02),
    "new_units": Gaussian(replace(GRADED, runs=160, run_variance=0.2, units=10, unit_variance=0.2)),
    "few_units": Gaussian(replace(GRADED, runs=160, run_variance=0.2, units=5, unit_variance=0.3)),
    "rig_85": Rig(0.85),
    "rig_90": Rig(0.90),
}
