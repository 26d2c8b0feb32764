"""How often does a test prove a limit that the monitor misses, or a violation of one that it meets?

One simulated study without any bad run goes through `select` and `choose`, so its monitor expects none.
Tests of several sizes are then drawn whose true FPR is known, and judged as `evaluate` and `hil` judge them.
"""

import argparse
import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from printing import print_table
from simulated_studies import WELL_DESIGNED, catalog_of, simulate
from study_files import write_study

from rigwatch import workflow
from rigwatch.core.requirement import Requirement
from rigwatch.core.verdict import judge

LIMIT = 0.05
CYCLES = 6
KNOWN_UNITS = np.array([f"unit0-{number:02}" for number in range(WELL_DESIGNED.units)])


def on_known_units(rng, chances, sizes=None):
    """For each run: the chance that a cycle alarms, its cycles and its unit."""
    sizes = rng.integers(CYCLES // 2, CYCLES * 3 // 2 + 1, len(chances)) if sizes is None else sizes
    return chances, sizes, KNOWN_UNITS[np.arange(len(chances)) % len(KNOWN_UNITS)]


def independent_cycles(rng, runs, fpr):
    return on_known_units(rng, np.full(runs, fpr))


def runs_that_differ(rng, runs, fpr):
    """Alarms within a run correlate by 0.3."""
    return on_known_units(rng, rng.beta(fpr * 7 / 3, (1 - fpr) * 7 / 3, runs))


def rare_bad_runs(rng, runs, fpr):
    return on_known_units(rng, rng.random(runs) < fpr, np.full(runs, CYCLES))


def bad_runs_among_noisy_ones(rng, runs, fpr):
    return on_known_units(rng, np.where(rng.random(runs) < fpr / 2 / (1 - fpr / 2), 1, fpr / 2))


def the_longest_runs_are_bad(rng, runs, fpr):
    sizes = rng.choice([CYCLES // 2, CYCLES * 3 // 2], runs)
    return on_known_units(rng, (sizes > CYCLES) & (rng.random(runs) < fpr * 4 / 3), sizes)


def rare_bad_new_units(rng, runs, fpr):
    """Each has four runs."""
    unit = np.arange(runs) // 4
    return (rng.random(runs) < fpr)[unit], np.full(runs, CYCLES), np.char.add("new", unit.astype(str))


def a_bad_known_unit_is_left_out(rng, runs, fpr):
    """All false alarms come from one of the design's ten units, and the test has five of those."""
    unit = rng.permutation(len(KNOWN_UNITS))[np.arange(runs) % 5]
    return (unit == 0) * fpr * len(KNOWN_UNITS), np.full(runs, CYCLES), KNOWN_UNITS[unit]


TESTS = {
    test.__name__.replace("_", " "): test
    for test in (
        independent_cycles,
        runs_that_differ,
        rare_bad_runs,
        bad_runs_among_noisy_ones,
        the_longest_runs_are_bad,
        rare_bad_new_units,
        a_bad_known_unit_is_left_out,
    )
}


def clean_monitor(folder: Path):
    scenario = replace(WELL_DESIGNED, shifts=(9.0,), run_variance=0.0, unit_variance=0.0)
    study = write_study(folder, simulate(scenario, 0), catalog_of(scenario), Requirement(max_fpr=LIMIT))
    workflow.select(study, folder / "work")
    return workflow.choose(folder / "work")


def share_of(status: str, monitor, test, runs: int, fpr: float, trials: int) -> float:
    """Of so many tests of healthy runs with this true FPR, those whose requirement gets this status."""
    rng, found = np.random.default_rng([runs, round(fpr * 1e4)]), 0
    for _ in range(trials):
        chances, sizes, unit = test(rng, runs, fpr)
        run = np.repeat(np.arange(runs), sizes)
        alarm = rng.random(len(run)) < chances[run]
        found += judge(monitor, np.zeros(len(run), bool), alarm, run, unit[run]).requirement == status
    return found / trials


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--trials", type=int, default=1000, help="for each figure (default: %(default)s)")
    trials = arguments.parse_args().trials
    logging.getLogger("rigwatch").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        monitor = clean_monitor(Path(folder))
    columns = {
        **{f"Falsely proven, {runs} runs": ("shown", runs, 0.051) for runs in (60, 240)},
        "Falsely violated, 240 runs": ("violated", 240, LIMIT),
        "Proven at FPR 0.01, 240 runs": ("shown", 240, 0.01),
    }
    rows = (
        [
            name.capitalize(),
            *(
                f"{share_of(status, monitor, test, runs, fpr, trials):.1%}"
                for status, runs, fpr in columns.values()
            ),
        ]
        for name, test in TESTS.items()
    )
    print_table(["Test", *columns], rows)
