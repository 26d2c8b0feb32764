"""Which evidence verdict do simulated studies get: well-designed ones, and those with one planted flaw?"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from printing import print_table
from resumable import parser, results
from simulated_studies import MODELS, WELL_DESIGNED, catalog_of, requirement_of, simulate, widened
from study_files import write_study

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.requirement import Requirement
from rigwatch.core.validation.evidence import WEAKEST_FIRST
from rigwatch.data.cycles.cycles import Cycles

RUNS_A_DAY = 10


def warmer_when_faulty(cycles: Cycles) -> Cycles:
    """By two standard deviations."""
    return replace(
        cycles, context={**cycles.context, "temperature": cycles.context["temperature"] + 6 * cycles.fault}
    )


def one_unit_per_fault(cycles: Cycles) -> Cycles:
    return replace(cycles, unit=np.where(cycles.fault, cycles.label, cycles.unit))


def load_shifts_the_signals(cycles: Cycles) -> Cycles:
    return replace(cycles, values=cycles.values + np.float32(3) * (cycles.context["load"] == "high")[:, None])


def runs_saved_twice(cycles: Cycles) -> Cycles:
    """A fifth of the runs are there again under another name."""
    copied = np.flatnonzero(cycles.run_codes() % 5 == 0)
    both = cycles.take(np.concatenate([np.arange(len(cycles)), copied]))
    return replace(both, run=np.concatenate([cycles.run, np.char.add(cycles.run[copied], "-copy")]))


def no_signal(cycles: Cycles) -> Cycles:
    return replace(cycles, values=np.random.default_rng(len(cycles)).permutation(cycles.values))


def faults_recorded_last(cycles: Cycles) -> Cycles:
    return cycles.take(np.argsort(cycles.fault, kind="stable"))


def not_logged_when_faulty(cycles: Cycles) -> Cycles:
    """The cheapest sensor."""
    gap = np.outer(cycles.fault, [name.startswith("S1_") for name in cycles.features])
    return replace(cycles, values=np.where(gap, np.float32(np.nan), cycles.values))


def runs_copied_with_jitter(cycles: Cycles) -> Cycles:
    """About a fifth of the runs, five times over, with 1% of noise."""
    kept = np.flatnonzero(cycles.run_codes() % 16 < 3)
    copies = cycles.take(np.tile(kept, 5))
    jitter = np.random.default_rng(len(cycles)).normal(0, 0.01, copies.values.shape).astype(np.float32)
    names = np.char.add(copies.run, np.repeat(list("abcde"), len(kept)))
    return replace(copies, values=copies.values + jitter, run=names)


def row_number_as_run(cycles: Cycles) -> Cycles:
    """Nine tenths of each feature's variance are its true run's."""
    run = cycles.run_codes()
    offsets = np.random.default_rng(len(cycles)).normal(0, 3, (run.max() + 1, len(cycles.features)))
    return replace(cycles, values=cycles.values + offsets[run].astype(np.float32), run=cycles.origin)


def a_flag_for_each_fault(cycles: Cycles) -> Cycles:
    """In place of the cheapest sensor's first features."""
    flags = np.column_stack([cycles.label == "leak", cycles.label == "wear"])
    return replace(cycles, values=np.hstack([flags, cycles.values[:, 2:]]).astype(np.float32))


def undated(cycles: Cycles) -> Cycles:
    return replace(cycles, day=None)


def a_day_for_each_class(cycles: Cycles) -> Cycles:
    return replace(cycles, day=np.where(cycles.fault, "day1", "day0"))


def faults_last_on_each_unit(cycles: Cycles) -> Cycles:
    return cycles.take(np.lexsort([cycles.fault, cycles.unit]))


def a_perfect_sensor(cycles: Cycles) -> Cycles:
    """No flaw: the cheapest sensor's first feature moves by ten standard deviations more."""
    shift = np.outer(cycles.fault, np.arange(len(cycles.features)) == 0)
    return replace(cycles, values=cycles.values + np.float32(10) * shift)


def one_unit_after_another(cycles: Cycles) -> Cycles:
    """No flaw: the runs of each are still in random order."""
    return cycles.take(np.argsort(cycles.unit, kind="stable"))


BOTH_LIMITS = "both limits, with assurance"
SOUND = (BOTH_LIMITS, "a perfect sensor", "one unit after another")
CHANGES = {
    flaw.__name__.replace("_", " "): flaw
    for flaw in (
        a_perfect_sensor,
        one_unit_after_another,
        warmer_when_faulty,
        one_unit_per_fault,
        load_shifts_the_signals,
        runs_saved_twice,
        no_signal,
        faults_recorded_last,
        not_logged_when_faulty,
        runs_copied_with_jitter,
        row_number_as_run,
        a_flag_for_each_fault,
        faults_last_on_each_unit,
        undated,
        a_day_for_each_class,
    )
}


def trial(case: str, seed: int, folder: Path, model: str = "tree", wide: bool = False) -> dict:
    scenario = widened(WELL_DESIGNED) if wide else WELL_DESIGNED
    cycles = simulate(scenario, seed)
    turn = np.random.default_rng(seed).permutation(WELL_DESIGNED.runs)[cycles.run_codes()]
    cycles = cycles.take(np.argsort(turn, kind="stable"))  # the runs are recorded in random order
    cycles = replace(cycles, day=np.char.add("day", (np.sort(turn) // RUNS_A_DAY).astype(str)))
    if case in CHANGES:
        cycles = CHANGES[case](cycles)
    study = write_study(
        folder,
        cycles,
        catalog_of(scenario),
        Requirement(min_tpr=0.85, max_fpr=0.1, assurance=0.9)
        if case == BOTH_LIMITS
        else requirement_of(seed),
        model=MODELS[model],
        validation={"seed": seed},
        data={"order": "position"},
    )
    workflow.select(study, folder / "work")
    try:
        return {"verdict": workflow.choose(folder / "work").evidence.verdict}
    except NoDesignError:
        return {"verdict": "no design"}


if __name__ == "__main__":
    cases = ["well designed", BOTH_LIMITS, *CHANGES]
    arguments = parser(__doc__, 100)
    arguments.add_argument("--study", action="append", choices=cases, help="default: all")
    arguments.add_argument("--model", choices=MODELS, default="tree")
    arguments.add_argument("--wide", action="store_true", help="sixteen more features a sensor")
    options = arguments.parse_args()
    verdicts, rows = [*reversed(WEAKEST_FIRST), "no design"], []
    for case, studies in results(
        partial(trial, model=options.model, wide=options.wide), options.study or cases, options
    ).items():
        counts = (sum(study["verdict"] == verdict for study in studies) or "" for verdict in verdicts)
        rows.append([case.capitalize() + " (no flaw)" * (case in SOUND), *counts])
    print_table(["Study", *(f"`{verdict}`" for verdict in verdicts[:-1]), "No design"], rows)
