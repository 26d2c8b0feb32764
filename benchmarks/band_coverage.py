"""Do the bands hold for a correct device, how wide are they, and which sensor faults do they catch?

Each simulated study is written as files and goes through `select` and `choose` with their defaults.
Its held-out runs are then judged as `evaluate` and `hil` judge them. A design that truly misses its
requirement deserves its FAIL, so those that remain without such are counted too.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from printing import of, print_table
from resumable import parser, results
from simulated_studies import (
    FINAL_SEEDS,
    MODELS,
    NEW_UNITS,
    RESTING_LEVEL,
    SCENARIOS,
    catalog_of,
    requirement_of,
    simulate,
    widened,
)
from study_files import write_study

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.verdict import judge
from rigwatch.data.cycles.snapshot import Snapshot

CASES = SCENARIOS | {"new_units": NEW_UNITS}
SENSOR_FAULTS = {
    "reads zero": lambda column, is_level, sign: 0 * column,
    "stuck at rest": lambda column, is_level, sign: 0 * column + RESTING_LEVEL,
    "drift 0.5 sd": lambda column, is_level, sign: column + is_level * sign * 0.5,
    "drift 1 sd": lambda column, is_level, sign: column + is_level * sign,
    "drift 2 sd": lambda column, is_level, sign: column + is_level * sign * 2,
}
"""What happens to a feature of the sensor that the tree asks first. A drift moves only its mean."""
BLIND, STATED_DROP = "one fault type lost", "TPR falls as stated"
"""The second loses whole runs, as many as the result says that it would notice 4 times in 5."""


def truly_meets(monitor, scenario, seed: int) -> bool:
    """Whether the design meets its rate limits on 20,000 fresh runs."""
    fresh = simulate(
        replace(scenario, runs=20_000, cycles_per_run=2, units=scenario.units and 5000), seed, batch=2
    )
    alarm, required = monitor.alarms(fresh.columns(monitor.features)), monitor.requirement
    return alarm[fresh.fault].mean() >= (required.min_tpr or 0) and alarm[~fresh.fault].mean() <= (
        required.max_fpr or 1
    )


def trial(case: str, seed: int, folder: Path, model: str = "tree", wide: bool = False) -> dict:
    scenario, work = widened(CASES[case]) if wide else CASES[case], folder / "work"
    validation = {"holdout": scenario.holdout, "seed": seed}
    cycles, catalog = simulate(scenario, seed), catalog_of(scenario)
    workflow.select(
        write_study(
            folder, cycles, catalog, requirement_of(seed), validation=validation, model=MODELS[model]
        ),
        work,
    )
    try:
        monitor = workflow.choose(work)
    except NoDesignError:
        return {}
    test = (
        simulate(scenario, seed, batch=1)
        if case == "new_units"
        else Snapshot.load(work / "snapshot.npz").held_out
    )

    def verdict(values):
        return judged(monitor.alarms(values))

    def judged(alarm):
        return judge(monitor, test.fault, alarm, test.run, test.unit, label=test.label)

    root = monitor.model.trees[0].feature[0] if monitor.model.trees else 0
    values, first = test.columns(monitor.features), monitor.features[root]
    caught = {}
    for name, spoil in SENSOR_FAULTS.items():
        spoilt = values.copy()
        for column, feature in enumerate(monitor.features):
            if feature.split("_")[0] == first.split("_")[0]:
                spoilt[:, column] = spoil(values[:, column], feature.endswith("_mean"), (-1) ** (seed // 4))
        caught[name] = verdict(spoilt).verdict == "FAIL"
    alarm, rng = monitor.alarms(values), np.random.default_rng(seed)
    caught[BLIND] = judged(alarm & (test.label != "leak")).verdict == "FAIL"
    correct, bands = verdict(values), monitor.bands.new_units if case == "new_units" else monitor.bands
    rates = {
        name: getattr(correct, name).model_dump() | {"predicted": getattr(bands, name).centre}
        for name in ("tpr", "fpr")
    }
    if drop := correct.tpr.noticeable:
        lost = (rng.random(len(test)) < drop / correct.tpr.predicted)[test.run_codes()] & test.fault
        caught[STATED_DROP] = judged(alarm & ~lost).verdict == "FAIL"
    outside = any(
        r.position in ("better", "worse") for r in (correct.tpr, correct.fpr, *correct.fault_types.values())
    )
    rightly = correct.requirement == "violated" and not truly_meets(monitor, scenario, seed)
    wrong_fail = outside or (correct.verdict == "FAIL" and not rightly)
    return {"verdict": correct.verdict, "wrong_fail": wrong_fail, "caught": caught, **rates}


def row(name: str, studies: list[dict]) -> list:
    rates = ([study[rate] for study in studies] for rate in ("tpr", "fpr"))
    return [
        name.replace("_", " ").capitalize(),
        *(sum(study["verdict"] == verdict for study in studies) for verdict in ("PASS", "INCONCLUSIVE")),
        of(study["wrong_fail"] for study in studies),
        ", ".join(f"{np.median([one['high'] - one['low'] for one in own]):.2f}" for own in rates),
    ]


def report(found: dict[str, list[dict]]) -> None:
    judged = {case: [study for study in studies if study] for case, studies in found.items()}
    every = [study for studies in judged.values() for study in studies]
    print_table(
        ["Studies", "PASS", "INCONCLUSIVE", "Undeserved FAIL", "Median band width: TPR, FPR"],
        (row(*one) for one in (judged | {"all": every}).items()),
    )
    defects = [*SENSOR_FAULTS, BLIND, STATED_DROP]
    caught = (of(study["caught"][name] for study in every if name in study["caught"]) for name in defects)
    print_table(["Defect", *defects], [["FAIL", *caught]])


if __name__ == "__main__":
    arguments = parser(__doc__, len(FINAL_SEEDS))
    arguments.add_argument("--scenario", action="append", choices=CASES, help="default: all")
    arguments.add_argument("--model", choices=MODELS, default="tree")
    arguments.add_argument("--wide", action="store_true", help="sixteen more features a sensor")
    options = arguments.parse_args()
    report(
        results(partial(trial, model=options.model, wide=options.wide), options.scenario or CASES, options)
    )
