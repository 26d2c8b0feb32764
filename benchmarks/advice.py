"""Do the designs that get `buy` truly meet their limits, how often is it given, and is the chance right?

Each simulated study goes through `select` and `choose` with no option, and its monitor is scored on a very
large fresh sample. `evaluate` then judges it as a correct device is judged, on its held-out runs and on a
quarter as many runs of other units and days.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from advice_studies import CAMPAIGNS
from printing import of, print_table
from resumable import parser, results

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.monitor import Monitor

BINS = (0, 0.4, 0.6, 0.8, 0.9, 0.95, 1.01)
KINDS = {
    "Room to spare": ("graded", "independent", "forest_alike", "two_faults", "max_fpr_alone"),
    "A limit on alarm events": ("alarms", "more_alarms"),
    "Strong run effects, or few runs": ("run_effects", "few_runs"),
    "Little or no room": ("forest", "forest_gap", "lookalikes", "just_enough"),
    "Some healthy runs look faulty": ("bad_runs", "bad_runs_few"),
    "Units differ": ("ten_units", "five_units"),
    "Days differ": ("many_days", "six_days", "four_days"),
}
"""The campaigns that share a row."""


def truth(monitor: Monitor, fresh: pd.DataFrame, number: int) -> tuple[bool, float]:
    """Whether TPR, before and after the vote, and FPR are within their limits; and the events a month.

    The vote is counted here by pandas, and not by the code that is judged.
    """
    required, runtime, fault = monitor.requirement, monitor.runtime, fresh[f"state{number}"] != "ok"
    alarm = pd.Series(monitor.alarms(fresh[list(monitor.features)].to_numpy()))
    tpr, events = alarm[fault].mean(), 0.0
    if required.cycles_per_day:
        total = alarm.groupby(fresh["run"]).cumsum()
        on = total - total.groupby(fresh["run"]).shift(runtime.window, fill_value=0) >= runtime.votes
        rises = on & ~on.groupby(fresh["run"]).shift(fill_value=False)
        tpr = min(tpr, on[fault].groupby(fresh["run"]).any().mean())
        events = rises[~fault].mean() * required.cycles_per_day * 30
    return bool(tpr >= (required.min_tpr or 0) and alarm[~fault].mean() <= required.max_fpr), events


def trial(case: str, seed: int, folder: Path, preset: str | None = None) -> dict:
    campaign, work = CAMPAIGNS[case], folder / "work"
    workflow.select(campaign.write(seed, folder, **({"preset": preset} if preset else {})), work, jobs=1)
    try:
        design = workflow.choose(work)
    except NoDesignError:
        return {}
    monitors = [design] if isinstance(design, Monitor) else list(design.faults.values())
    fresh = campaign.fresh(seed)
    rates, events = zip(*(truth(one, fresh, number) for number, one in enumerate(monitors)), strict=True)
    meets = all(rates) and sum(events) <= campaign.requirement.get("max_alarms_per_month", np.inf)
    other = replace(campaign, runs=max(campaign.runs // 4, 12), units=5, days=5).record(seed, 2)
    tests = (workflow.evaluate(work), workflow.evaluate(work, data=other.astype({"time": str})))
    return {
        "advice": design.advice,
        "chance": design.advice_details.chance,
        "meets": bool(meets),
        "fails": [undeserved(test, bool(meets)) for test in tests],
    }


def undeserved(test, meets: bool) -> bool:
    """A FAIL is deserved only if it proves a violation, and the design does miss a limit."""
    parts = getattr(test, "faults", {"": test}).values()
    rates = [rate for part in parts for rate in (part.tpr, part.fpr)]
    return any(rate.position in ("better", "worse") for rate in rates) or (meets and test.verdict == "FAIL")


def mean_chance(designs: list[dict]) -> str:
    return f"{np.mean([one['chance'] for one in designs]):.0%}" if designs else "-"


def row(name: str, studies: list[dict]) -> list:
    designs = [study for study in studies if study]
    bought = of(one["meets"] for one in designs if one["advice"] == "buy")
    return [name, len(studies), bought, of(one["meets"] for one in designs), mean_chance(designs)]


def report(found: dict[str, list[dict]]) -> None:
    every = [study for studies in found.values() for study in studies]
    print_table(
        ["Studies", "Number", "`buy` designs that meet", "All designs that meet", "Mean stated chance"],
        [row(*one) for one in (found | {"All": every}).items()],
    )
    designs = list(filter(None, every))
    place = np.digitize([design["chance"] for design in designs], BINS)
    groups = [
        [one for one, at in zip(designs, place, strict=True) if at == bin_] for bin_ in np.unique(place)
    ]
    print_table(
        ["Stated chance", *map(mean_chance, groups)],
        [["Designs that meet", *(of(one["meets"] for one in group) for group in groups)]],
    )
    held_out, new = (of(one["fails"][test] for one in designs) for test in (0, 1))
    print(
        f"A correct device failed undeservedly in {held_out} held-out tests, and {new} on new units and days."
    )


if __name__ == "__main__":
    arguments = parser(__doc__, 60)
    arguments.add_argument("--scenario", action="append", choices=CAMPAIGNS, help="only this, in its own row")
    arguments.add_argument("--preset", help="in place of the default one")
    options = arguments.parse_args()
    found = results(partial(trial, preset=options.preset), options.scenario or CAMPAIGNS, options)
    kinds = {name: [name] for name in options.scenario} if options.scenario else KINDS
    report({kind: [study for name in names for study in found[name]] for kind, names in kinds.items()})
