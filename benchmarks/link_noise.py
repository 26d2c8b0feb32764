"""Does a corrupting link change the HIL test's answers, and does memory grow as cases stream?

The cases are the demo's held-out cycles, repeated as new runs with 1% of noise on every value. The whole
`hil` command runs twice against the emulated board: through a clean relay, and through one that flips, drops
or repeats one byte in 1,000 in each direction.
"""

import argparse
import contextlib
import csv
import logging
import tempfile
from pathlib import Path

import numpy as np
import psutil
from link_faults import LinkFaults, faulty_link
from printing import print_head, print_row
from study_files import demo_workspace

from rigwatch import workflow
from rigwatch.core.progress import showing
from rigwatch.core.text import csv_text
from rigwatch.data.cycles.cases import RUN_COLUMN
from rigwatch.hil_tests.checks.subject import load_subjects
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.records.history import run_dir
from rigwatch.hil_tests.records.wear import CASES_FILE

LINKS = {"clean": LinkFaults(), "corrupting": LinkFaults(flip=1e-3 / 3, drop=1e-3 / 3, repeat=1e-3 / 3)}


def write_cases(subject, count, path):
    cases, rng = subject.cases, np.random.default_rng(0)
    laps, rows = np.divmod(np.arange(count), len(cases))
    values = subject.values[rows] * rng.normal(1, 0.01, (count, len(subject.monitor.features)))
    head = [subject.snapshot.study.label.field, RUN_COLUMN, *subject.monitor.features]
    body = (
        [cases.label[row], f"{cases.run[row]}/{lap}", *own]
        for lap, row, own in zip(laps, rows, values.tolist(), strict=True)
    )
    path.write_text(csv_text([head, *body]), encoding="utf-8")
    return path


def memory_at(marks, readings):
    """A progress display that notes the resident memory, in MB, as these numbers of cases are answered."""
    answered = 0

    def advance(cases):
        nonlocal answered
        answered += cases
        if answered in marks:
            readings[answered] = psutil.Process().memory_info().rss / 1e6

    return lambda name, _total: contextlib.nullcontext(advance if name == "Testing" else lambda _: None)


def stored_answers(layout, result):
    with (run_dir(layout, result.run) / CASES_FILE).open(encoding="utf-8", newline="") as stream:
        return [(row["faulty"], row["alarm"], row["score"]) for row in csv.DictReader(stream)]


def measure(layout, table, faults, options):
    marks, memory = (options.cases // 10, options.cases), {}
    with (
        emulate(options.board, layout.firmware_dir(options.board)) as emulator,
        faulty_link(emulator.port, faults) as link,
        showing(memory_at(marks, memory)),
    ):
        result = workflow.hil(layout.root, port=link.port, data=table)
    answers = stored_answers(layout, result)
    row = [
        f"{link.damaged:,} of {link.to_device.bytes + link.to_host.bytes:,}",
        f"{result.device.link['retries']:,}",
        result.mismatches,
        " / ".join(f"{memory[mark]:.0f}" for mark in marks),
    ]
    return row, answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--board", default="microbit")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    answers = []
    with tempfile.TemporaryDirectory() as scratch:
        (subject,) = load_subjects(demo_workspace(Path(scratch)))
        workflow.build(subject.layout.root, board=options.board)
        table = write_cases(subject, options.cases, Path(scratch, "cases.csv"))
        print_head("Link", "Bytes damaged", "Sent again", "Mismatches", "MB after a tenth / all")
        for name, faults in LINKS.items():
            row, own = measure(subject.layout, table, faults, options)
            print_row(name, *row)
            answers.append(own)
    if answers[0] != answers[1] or len(answers[0]) != options.cases:
        raise SystemExit("The two links gave different answers, or too few.")
    print(f"\nAll {options.cases:,} cases got the same score and alarm over both links.")


if __name__ == "__main__":
    main()
