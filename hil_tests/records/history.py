"""Every run is kept under `hil/runs/`; `hil/result.json` and `hil/junit.xml` repeat the latest."""

import csv
import logging
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, starmap, zip_longest
from pathlib import Path

from ...core.errors import InputError, closest
from ...core.spelling import option, step
from ...core.text import csv_text
from ...core.workspace.files import write_files
from ...core.workspace.layout import Layout
from ..checks.harness import Findings, Trial
from ..result import DetectorResult, HilResult
from .junit import junit_xml
from .regression import Baseline, Paired, SavedDetector
from .verdicts import resources
from .wear import CASES_FILE, HOLDOUT_FILE, RESULT_FILE, HoldoutLog

JUNIT_FILE, LOG_FILE = "junit.xml", "serial.log"
_COLUMNS = [
    "detector",
    "case",
    "run",
    "label",
    "faulty",
    "score",
    "alarm",
    "host_score",
    "host_alarm",
    "micros",
    "baseline_alarm",
]


def run_name(started: datetime) -> str:
    """Sorts by time, and is unique among jobs that share a workspace."""
    return f"{started:%Y%m%dT%H%M%S}.{started.microsecond // 1000:03d}Z-{secrets.token_hex(2)}"


def run_dir(layout: Layout, run: str, device: str | None = None) -> Path:
    return layout.hil_dir / "runs" / run / (device or "")


def store(layout: Layout, result: HilResult, trials: Sequence[Trial], saved: Sequence[Paired]) -> None:
    """`saved` is the baseline's part for each detector, if there is a baseline."""
    files: dict[Path, str] = {}
    for trial, own in zip(trials, result.device_results(), strict=True):
        folder = run_dir(layout, result.run, trial.target.name)
        rows = chain.from_iterable(starmap(_rows, zip_longest(trial.findings, saved)))
        files[folder / CASES_FILE] = csv_text(chain([_COLUMNS], rows))
        files |= {folder / JUNIT_FILE: junit_xml(own), folder / RESULT_FILE: own.to_json()}
        subjects = (one.subject for one in trial.findings if one.subject.data and one.labelled.answered)
        if worn := {one.monitor.id: tuple(one.held_out_runs) for one in subjects if len(one.held_out_runs)}:
            files[folder / HOLDOUT_FILE] = HoldoutLog(first=worn).to_json()
    for folder in (run_dir(layout, result.run), layout.hil_dir):
        files |= {folder / JUNIT_FILE: junit_xml(result), folder / RESULT_FILE: result.to_json()}
    write_files(files)


def _rows(findings: Findings, paired: Paired | None) -> Iterator[list[object]]:
    monitor, cases, answers = findings.subject.monitor, findings.subject.cases, findings.labelled
    values = answers.values[: answers.answered]
    before = dict(zip(paired.rows.tolist(), paired.saved.alarms, strict=True)) if paired else {}
    columns = (
        cases.origin, cases.run, cases.label, cases.fault.astype(int),
        answers.scores, answers.alarms.astype(int),
        monitor.scores(values), monitor.alarms(values).astype(int), answers.micros,
        (before.get(row, "") for row in range(len(cases))),
    )  # fmt: skip
    return ([monitor.fault or "", *row] for row in zip(*columns, strict=False))


def read_history(layout: Layout, most: int | None = None) -> list[HilResult]:
    """The stored runs, oldest first; with `most`, only so many of the latest."""
    results = []
    for path in _result_files(layout)[-most if most else None :]:
        try:
            results.append(HilResult.load(path))
        except InputError as error:
            logging.getLogger(__name__).warning("A stored run is left out: %s", error)
    return results


def _result_files(layout: Layout) -> list[Path]:
    return sorted((layout.hil_dir / "runs").glob(f"*/{RESULT_FILE}"))


def baseline_from(layout: Layout, run: str | None) -> Baseline:
    """The named run, or the latest, as a baseline."""
    files = {path.parent.name: path for path in _result_files(layout)}
    if not files:
        hil = step("hil", layout.root, board="BOARD")
        raise InputError(f"{layout.hil_dir}: holds no run to save. Run `{hil}` first.")
    if run is not None and run not in files:
        raise InputError(f'{option("run")}: {layout.hil_dir / "runs"} has no "{run}". {closest(run, files)}')
    path = files[run or max(files)]
    result = HilResult.load(path)
    devices = result.device_results()
    for detector in (detector for device in devices for detector in device.detectors()):
        _require_sound(detector, path)
    alarms = _stored_alarms(path.parent / (devices[0].device.name or "") / CASES_FILE, devices[0].detectors())
    saved = (
        SavedDetector(
            **detector.model_dump(include={"fault", "id", "cases_id", "data_sha256", "data", "runtime"}),
            voted=detector.voted_alarms,
            images={one.device.board or "": one.device.image.options for one in devices if one.device.image},
            alarms=alarms[number],
            resources={
                device.device.like: resources(device.device, device.detectors()[number].latency)
                for device in devices
            },
        )
        for number, detector in enumerate(devices[0].detectors())
    )
    return Baseline(run=result.run, detectors=tuple(saved))


def _require_sound(detector: DetectorResult, path: Path) -> None:
    """A device that is wrong makes no baseline. A design that the bands doubt does, with a warning."""
    for check in detector.checks:
        if check.name in ("bands", "latency", "baseline"):
            if check.status in ("FAIL", "INCONCLUSIVE"):
                logging.getLogger(__name__).warning(
                    "In the saved run, %s is %s: %s", check.name, check.status, check.detail
                )
        elif check.status in ("FAIL", "ERROR"):
            raise InputError(
                f"{path}: {check.name} is {check.status}, so this run cannot be a baseline. "
                f"Mend that and test again, or name an earlier run with {option('run')}."
            )


def _stored_alarms(path: Path, detectors: Sequence[DetectorResult]) -> list[str]:
    """The file lists the detectors' cases one detector after the other."""
    try:
        with path.open(encoding="utf-8", newline="") as stream:
            alarms = "".join(row["alarm"] for row in csv.DictReader(stream))
    except (OSError, KeyError, TypeError, ValueError, csv.Error):
        alarms = "?"
    if len(alarms) != sum(detector.cases for detector in detectors) or set(alarms) - {"0", "1"}:
        raise InputError(f"{path}: is missing, or not as the test wrote it. Run `{step('hil')}` again.")
    parts = []
    for detector in detectors:
        parts.append(alarms[: detector.cases])
        alarms = alarms[detector.cases :]
    return parts
