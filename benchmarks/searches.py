"""How much of the exact answer each search of `select` finds, and how many sets it evaluates.

The public cases repeat figure 22 of Meekins's thesis, and are means over fold seeds. The others are
simulated, and so limited in size that the exact answer can be had. The genetic search was tuned on Hepatitis
with fold seeds 100 to 103; keep those out of reported figures.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_head, print_row
from public_problems import parser_with_data, reseeded
from sklearn.datasets import make_classification

from rigwatch import workflow
from rigwatch.selection.rocchc.hull import budget_hulls

SEARCHES = ("forward", "backward", "genetic")
PUBLIC = (("pima", "thesis", 0.3), ("hepatitis", "thesis", 0.05), ("hepatitis", "compact", 0.05))
"""With the preset, and the share of the sets that the genetic search may evaluate."""
WIDE = ((25, 7), (40, 5), (60, 4))
"""Sensors, and the most in a set."""
WIDE_SHARE = 0.03


def vertices(selection):
    """The vertices of the hulls at all budgets, each with the lowest cost that reaches it."""
    frontier = selection.frontier()
    return {(frontier.cost[v.rows[0]], v.fp, v.tp) for hull in budget_hulls(frontier) for v in hull.vertices}


def attempts(study, share, **limits):
    """The number of sets; and for each search, the shares of the vertices found and the sets evaluated."""
    work = study.parent / "work"
    exact, shares = workflow.select(study, work, search="exhaustive", **limits), []
    for search in SEARCHES:
        budget = int(share * exact.evaluated) if search == "genetic" else None
        found = workflow.select(study, work, search=search, evaluations=budget, **limits)
        held = len(vertices(found) & vertices(exact)) / len(vertices(exact))
        shares.append((held, found.evaluated / exact.evaluated))
    return exact.evaluated, shares


def wide_study(sensors, folder):
    """300 cycles and two features a sensor, of which a quarter carry the fault or echo those that do."""
    useful = sensors // 4
    values, label = make_classification(
        300, 2 * sensors, n_informative=useful, n_redundant=useful, class_sep=1.5, random_state=0
    )
    names = [f"S{sensor}_{half}" for sensor in range(sensors) for half in "ab"]
    folder.mkdir()
    pd.DataFrame(values, columns=names).assign(state=label).to_csv(folder / "cycles.csv", index=False)
    text = 'simulated = true\n[data]\nfiles = "cycles.csv"\n[label]\nfield = "state"\nhealthy = [0]\n'
    for sensor, price in enumerate(np.random.default_rng(0).integers(10, 500, sensors)):
        text += f'[sensors.S{sensor}]\nprice = {price}\nfeatures = ["S{sensor}_*"]\n'
    (folder / "study.toml").write_text(f"{text}[validation]\nholdout = 0\n", encoding="utf-8")
    return folder / "study.toml"


def print_case(name, seeds):
    sets, shares = zip(*seeds, strict=True)
    cells = (f"{held:.0%} ({100 * tried:.2g}%)" for held, tried in np.mean(shares, axis=0))
    print_row(name, f"{sets[0]:,}", *cells)


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print_head("Study", "Sets", *map(str.capitalize, SEARCHES))
    with tempfile.TemporaryDirectory() as scratch:
        for name, preset, share in PUBLIC:
            workflow.dataset(name, folder := Path(scratch, name + preset), source=options.data / name)
            text = (folder / "study.toml").read_text(encoding="utf-8")
            (folder / "study.toml").write_text(text.replace('"thesis"', f'"{preset}"'), encoding="utf-8")
            seeds = (attempts(reseeded(folder / "study.toml", seed), share) for seed in range(options.seeds))
            print_case(f"{name.capitalize()}, `{preset}`", seeds)
        for sensors, most in WIDE:
            found = attempts(wide_study(sensors, Path(scratch, str(sensors))), WIDE_SHARE, max_sensors=most)
            print_case(f"{most} of {sensors} simulated sensors", [found])


if __name__ == "__main__":
    main()
