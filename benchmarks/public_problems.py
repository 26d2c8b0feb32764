"""The public sets as selection problems, read through the studies that `rigwatch dataset` writes."""

import argparse
import os
import re
import tempfile
from pathlib import Path

from rigwatch import workflow
from rigwatch.data.cycles.dataset import load_datasets
from rigwatch.data.cycles.splits import assign_folds
from rigwatch.selection.sets.problem import Problem


def parser_with_data(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    folder = os.environ.get("RIGWATCH_DATA")
    parser.add_argument(
        "--data",
        type=Path,
        default=folder,
        required=folder is None,
        help="holds a folder for each public set, as for `rigwatch dataset --from`; default: $RIGWATCH_DATA",
    )
    return parser


def reseeded(study, seed):
    """A copy of the study, beside it, whose split and folds follow from this seed."""
    text = re.sub(r"(?m)^seed = .*\n", "", study.read_text(encoding="utf-8"))
    text += "\n[validation]\n" * ("[validation]" not in text)
    copy = study.with_name("reseeded.toml")
    copy.write_text(text.replace("[validation]", f"[validation]\nseed = {seed}"), encoding="utf-8")
    return copy


def datasets_of(name, data):
    """One for each of the study's faults, with the whole slice's statistics as the only features."""
    with tempfile.TemporaryDirectory() as folder:
        workflow.dataset(name, folder, source=None if name == "simulated" else data / name)
        study = Path(folder) / "study.toml"
        text = re.sub(r"(?m)^(segments|frequency_bands) =.*\n", "", study.read_text(encoding="utf-8"))
        study.write_text(text, encoding="utf-8")
        return load_datasets(study)


def problem_of(cycles, catalog, variants, seed):
    """Ten folds by run over all these cycles, as recorded: no tolerances are applied."""
    run = cycles.run_codes()
    return Problem(
        cycles.values, cycles.fault, run, assign_folds(cycles.fault, run, 10, seed), catalog, variants
    )
