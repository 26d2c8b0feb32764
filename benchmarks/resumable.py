"""Long benchmarks keep each result as a line of JSON, so that an interrupted run can go on."""

import argparse
import json
import logging
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path


def parser(description: str, seeds: int) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--seeds", type=int, default=seeds, help="how many (default: %(default)s)")
    options.add_argument("--first", type=int, default=0, help="the first seed; tune from 10000 on")
    options.add_argument("--log", type=Path, help="keep results here and resume; delete it after a change")
    return options


def results(
    trial: Callable[[str, int, Path], dict], cases: Iterable[str], options: argparse.Namespace
) -> dict[str, list[dict]]:
    """For each case, the result of `trial(case, seed, empty_folder)` for each seed."""
    logging.getLogger("rigwatch").setLevel(logging.ERROR)
    log = options.log
    lines = log.read_text(encoding="utf-8").splitlines() if log and log.exists() else []
    known = {(case, seed): result for case, seed, result in map(json.loads, lines)}
    found: dict[str, list[dict]] = {case: [] for case in cases}
    for seed in range(options.first, options.first + options.seeds):
        for case, gathered in found.items():
            if (case, seed) not in known:
                with tempfile.TemporaryDirectory() as folder:
                    known[case, seed] = trial(case, seed, Path(folder))
                if log:
                    with log.open("a", encoding="utf-8") as stream:
                        stream.write(json.dumps([case, seed, known[case, seed]]) + "\n")
            gathered.append(known[case, seed])
    return found
