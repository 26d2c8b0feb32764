"""Held-out runs wear out: once one monitor has been tested on them, they have shaped the next.

Which monitor that was is known from `holdout.json` and from the stored HIL runs.
"""

import contextlib
import csv
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from ...core.errors import InputError
from ...core.monitor import Monitor
from ...core.workspace.layout import Layout
from ...core.workspace.records import Stored
from ..result import HilResult

HOLDOUT_FILE = "holdout.json"
_FORGOTTEN = "unknown"
"""Stands for a monitor of which only its mark on a later result is left."""
RESULT_FILE, CASES_FILE = "result.json", "cases.csv"


class HoldoutLog(Stored):
    """`holdout.json`: for each monitor's id, the held-out runs that it was the first to be tested on."""

    first: dict[str, tuple[str, ...]] = Field(default_factory=dict)


class HoldoutUse(NamedTuple):
    """A stored test of a monitor on held-out runs, and whether it found them used."""

    monitor_id: str
    runs: frozenset[str]
    reused: bool


def record_holdout_use(
    layout: Layout, monitor_id: str, runs: Iterable[str], stored: Iterable[HoldoutUse] = ()
) -> bool:
    """Note that this monitor is tested on these runs, and say whether another one was before it.

    The `stored` tests, oldest first, outrank the log, which may have been deleted and begun again.
    """
    path = layout.root / HOLDOUT_FILE
    log = HoldoutLog.load(path) if path.exists() else HoldoutLog()
    logged = {run: monitor for monitor, used in log.first.items() for run in used}
    tested, first = {str(run) for run in runs}, dict[str, str]()
    for use in stored:
        for run in use.runs & tested:
            first.setdefault(run, logged.get(run, _FORGOTTEN) if use.reused else use.monitor_id)
    owners = dict.fromkeys(tested, monitor_id) | logged | first
    if owners != logged:
        by_monitor = {
            monitor: tuple(sorted(run for run in owners if owners[run] == monitor))
            for monitor in sorted(set(owners.values()))
        }
        try:
            HoldoutLog(first=by_monitor).save(path)
        except InputError as error:
            logging.getLogger(__name__).warning("This use of the held-out runs is not recorded: %s", error)
    return any(owners[run] != monitor_id for run in tested)


def wear_held_out_runs(layout: Layout, monitor: Monitor, runs: Iterable[str]) -> bool:
    """Note that this `monitor` of the workspace at `layout` is tested on these held-out `runs`.

    Returns whether they have tested another before.
    """
    tested = {str(run) for run in runs}
    return bool(tested) and record_holdout_use(
        layout, monitor.id, tested, _stored_uses(layout, monitor.fault)
    )


def has_been_tested(layout: Layout, monitor: Monitor) -> bool:
    """Whether this `monitor`, or another before it, has used held-out runs."""
    return (layout.root / HOLDOUT_FILE).exists() or any(
        use.runs for use in _stored_uses(layout, monitor.fault)
    )


def _stored_uses(layout: Layout, fault: str | None) -> Iterator[HoldoutUse]:
    """Oldest first. One fault of several may have been tested alone, or with the others."""
    roots = [layout.root, *([] if fault is None else [layout.root.resolve().parents[1]])]
    files = [file for root in roots for file in Layout(root).hil_dir.glob(f"runs/*/{RESULT_FILE}")]
    for file in sorted(files, key=lambda file: file.parent.name):
        with contextlib.suppress(InputError, OSError, KeyError, ValueError, csv.Error):  # reported elsewhere
            for device in HilResult.load(file).device_results():
                folder = file.parent / (device.device.name or "")
                for one in (one for one in device.detectors() if one.fault == fault):
                    runs = _runs_in(folder, fault) if one.data is None else _noted(folder, one.id)
                    yield HoldoutUse(one.id, runs, one.holdout_reused)


def _runs_in(folder: Path, fault: str | None) -> frozenset[str]:
    with (folder / CASES_FILE).open(encoding="utf-8", newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row["detector"] == (fault or "")]
    names = {row["run"] or "" for row in rows}
    return frozenset(names | {name.removeprefix("'") for name in names})  # as written to be safe in Excel


def _noted(folder: Path, monitor_id: str) -> frozenset[str]:
    """Other data names its runs as it likes, so the held-out ones among them are stored beside the result."""
    path = folder / HOLDOUT_FILE
    return frozenset(HoldoutLog.load(path).first.get(monitor_id, ()) if path.exists() else ())
