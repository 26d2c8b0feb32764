"""`hil` on the emulated micro:bit, against another installation on the same simulated studies.

Each installation designs for the same sensors in a workspace of its own, builds its own image, and makes the
checks that it makes by default. Only `hil` is timed, from the start of its process to the end. Memory is the
peak of the largest process.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from printing import print_table
from simulated_studies import WELL_DESIGNED, catalog_of, simulate
from study_files import write_study, write_table
from whole_job import RELEASED_STUDY

from rigwatch.core.requirement import Requirement
from rigwatch.data.simulation import write_simulated_study

BOARD = "--board", "microbit"
CYCLES_PER_RUN = 20


def rigwatch(python: str, folder: Path, *words: object) -> tuple[str, tuple[float, float, float]]:
    """What the command prints, with its seconds on the clock, its seconds of CPU, and its peak in MB."""
    command, start = [python, "-m", "rigwatch.cli", *map(str, words)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=errors)
        _, status, used = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        printed.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{printed.read()}{errors.read()}")
        return printed.read(), (elapsed, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def prepare(python: str, study: Path, work: Path, sensors: str, wiring: Path | None = None) -> None:
    """An installation that can design for the wiring does so."""
    folder, wired = study.parent, ("--wiring", wiring) if wiring else ()
    knows = wiring and "--wiring" in rigwatch(python, folder, "select", "--help")[0]
    rigwatch(python, folder, "select", study, "--out", work, *((*BOARD, *wired) if knows else ()))
    rigwatch(python, folder, "choose", work, "--sensors", sensors)
    rigwatch(python, folder, "build", work, *BOARD, *wired)


def timed_hil(python: str, work: Path, *options: object) -> tuple[int, tuple[float, float, float]]:
    """The cycles that were played with `--pins`, or else the cases that were answered, and the cost."""
    printed, cost = rigwatch(python, work.parent, "hil", work, *BOARD, *options, "--json")
    result = json.loads(printed)
    return result["pins"]["cycles"] if "--pins" in options else result["cases"], cost


def table_of(cases: int, folder: Path) -> Path:
    scenario = replace(WELL_DESIGNED, cycles_per_run=CYCLES_PER_RUN, runs=cases // CYCLES_PER_RUN)
    return write_table(folder / f"{cases}.csv", simulate(scenario, 0, batch=1))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument(
        "against", metavar="PYTHON", help="an interpreter that has another release installed"
    )
    arguments.add_argument("--cases", type=int, default=50_000, help="about (default: %(default)s)")
    options = arguments.parse_args()
    pythons, rows = {"this": sys.executable, "other": options.against}, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rig = write_simulated_study(folder / "rig", 0)
        shutil.copyfile(RELEASED_STUDY, rig)
        requirement = Requirement(min_tpr=0.9, max_fpr=0.05)
        table = write_study(
            folder / "table", simulate(WELL_DESIGNED, 0), catalog_of(WELL_DESIGNED), requirement
        )
        for label, python in pythons.items():
            prepare(python, rig, rig.parent / label, "PG1,PG2", rig.parent / "wiring.toml")
            prepare(python, table, table.parent / label, "S2,S3")
        tests = [("`--pins`", rig, ["--pins"])] + [
            ("`--data`", table, ["--data", table_of(cases, folder)])
            for cases in (options.cases // 10, options.cases)
        ]
        for title, study, words in tests:
            (cycles, ours), (played, theirs) = (
                timed_hil(python, study.parent / label, *words) for label, python in pythons.items()
            )
            assert cycles == played
            rows.append(
                [
                    f"{title}, {cycles:,} cycles",
                    *(f"{ours[n]:.1f} / {theirs[n]:.1f}" for n in (0, 1)),
                    *(f"{theirs[n] / ours[n]:.2f}" for n in (0, 1)),
                    f"{ours[2]:.0f} / {theirs[2]:.0f}",
                ]
            )
    print_table(["This / other", "Seconds", "CPU seconds", "Times as fast", "By CPU", "Peak MB"], rows)
