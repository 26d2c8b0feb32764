"""`select` on Pima and Hepatitis over fold seeds, beside chapter 4 of Meekins's thesis (2018).

As there, all rows are cross-validated in ten folds and nothing is held out.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
from printing import print_table
from public_problems import parser_with_data, reseeded

from rigwatch import workflow

SETS = ("pima", "hepatitis")
PUBLISHED = {
    "Sets selected by ROCCHC": ("23", "57"),
    "By ROCCH, which ignores cost": ("7", "8"),
    "With beta = 1": ("9", "37"),
    "Found by forward search, %": ("41", "9"),
    "Found by backward search, %": ("68", "0"),
    "Kept at 99% confidence, %": ("over 50", ""),
}
"""The rows, with the thesis's figures for each of the sets."""


def measures(study, banded):
    """A figure for each row; and the Pareto sets themselves."""
    work = study.parent / "work"
    searched = [workflow.select(study, work, search=search).pareto for search in ("forward", "backward")]
    exact = workflow.select(study, work, search="exhaustive", confidence=0.99 if banded else None)
    pareto = {one.sensors for one in exact.pareto}
    return [
        len(pareto),
        sum(one.rocch for one in exact.pareto),
        sum(one.beta == 1 for one in exact.pareto),
        *(100 * len(pareto & {one.sensors for one in own}) / len(pareto) for own in searched),
        100 * exact.confidence.levels[-1].share if banded else np.nan,
    ], pareto


def column(study, seeds, banded):
    figures, paretos = zip(*(measures(reseeded(study, seed), banded) for seed in range(seeds)), strict=True)
    spreads = (
        "{:.0f} ({:.0f}-{:.0f})".format(*one) if np.isfinite(one[0]) else ""
        for one in np.percentile(figures, [50, 0, 100], axis=0).T
    )
    return [*spreads, f"{len(set.intersection(*paretos))} of {len(set.union(*paretos))}"]


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    rows, columns = PUBLISHED | {"Selected under every seed": ("", "")}, []
    for name, published in zip(SETS, zip(*rows.values(), strict=True), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            workflow.dataset(name, folder, source=options.data / name)
            columns += [published, column(Path(folder, "study.toml"), options.seeds, banded=name == "pima")]
    header = ["", "Pima: thesis", "rigwatch", "Hepatitis: thesis", "rigwatch"]
    print_table(header, zip(rows, *columns, strict=True))


if __name__ == "__main__":
    main()
