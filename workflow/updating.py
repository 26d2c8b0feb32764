"""From one monitor to the next: what is kept, the old one beside the new, and the way back."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.arrays import Bools
from ..core.errors import InputError
from ..core.monitor import Monitor
from ..core.spelling import option
from ..core.text import amount, listed
from ..core.validation.changes import Change, Replaced, changed_cases, rate_changes
from ..core.validation.votes import Timeline
from ..core.workspace.files import write_files
from ..core.workspace.layout import Layout
from ..data.cycles.cycles import Cycles
from ..data.cycles.recognising import rows_in
from ..data.cycles.snapshot import Snapshot
from ..data.cycles.splits import HELD_OUT
from ..data.cycles.stored_results import Restored, detector_layouts, kept_snapshots, stored_snapshot
from ..deploy.firmware.build_record import last_build
from ..hil_tests.records.wear import has_been_tested, wear_held_out_runs
from .workspace import Workspace

_SHORTEST_ID = 4


def earlier_snapshots(top: Layout) -> list[Snapshot]:
    """Those whose held-out runs a new one keeps. One that was brought back lacks the latest recordings."""
    with suppress(InputError):
        first = detector_layouts(top.root)[0]
        later = kept_snapshots(first) if first.restored_file.exists() else ()
        return list(filter(None, [stored_snapshot(first), *later]))
    return []


def _built_ids(top: Layout) -> set[str]:
    images = filter(None, map(last_build, top.firmware_dir("").glob("*")))
    return {name for image in images for name in image.ids}


def beside_the_old(top: Layout, workspace: Workspace, monitor: Monitor) -> Replaced | None:
    """The `monitor` beside the one that the workspace's images hold, or else the one that it replaces."""
    before, built = workspace.chosen_before()[::-1], _built_ids(top)
    if not workspace.monitor_file.exists() or not before:
        return None
    old, snapshot = next((one for one in before if one.id in built), before[0]), workspace.snapshot()
    if (old.id, old.config_id) == (monitor.id, monitor.config_id):
        return old.replaces if old.snapshot_id == snapshot.id else None
    described = Replaced(
        **old.model_dump(include={"id", "sensors", "cost"}),
        predicted_tpr=old.predicted.tpr,
        predicted_fpr=old.predicted.fpr,
    )
    theirs = snapshot if old.snapshot_id == snapshot.id else stored_snapshot(workspace, old.snapshot_id)
    if theirs is None:
        why = "what the earlier one was designed on was not kept"
    elif any(theirs.recipes.get(name) != snapshot.recipes.get(name) for name in old.features) or not set(
        old.features
    ) <= set(snapshot.cycles.features):
        why = "the study no longer gives the earlier one's features"
    elif not len(cases := snapshot.cycles.take(_unseen(old, theirs, snapshot))):
        why = "no held-out run is new to both"
    elif old.id in built or len(snapshot.cycles) > len(theirs.cycles) or has_been_tested(workspace, old):
        wear_held_out_runs(workspace, monitor, cases.run)
        return described.model_copy(update=_measured(old, monitor, cases))
    else:
        why = "the earlier one was neither built nor tested, so the held-out runs are kept for a blind test"
    return described.model_copy(update={"why_no_runs": why})


def _unseen(old: Monitor, theirs: Snapshot, snapshot: Snapshot) -> Bools:
    """The held-out runs that the `old` monitor has not learned from, and that have its features."""
    cycles, rows = snapshot.cycles, rows_in(theirs, snapshot)
    learned = (rows >= 0) & (theirs.fold[rows] != HELD_OUT)
    lost = (theirs.fold != HELD_OUT).sum() > len(np.unique(rows[learned]))
    lacking = cycles.from_monitor & np.isnan(cycles.columns(old.features)).any(axis=1)
    unfit = (
        learned | lacking | ((rows < 0) & lost & ~cycles.from_monitor)
    )  # may be one that is not known again
    return np.asarray((snapshot.fold == HELD_OUT) & ~np.isin(cycles.run, cycles.run[unfit]))


def _measured(old: Monitor, new: Monitor, cases: Cycles) -> dict[str, object]:
    before, after = (one.alarms(cases.columns(one.features)) for one in (old, new))
    tpr, fpr = rate_changes(before, after, cases.fault, cases.run)
    served = cases.from_monitor
    timeline = Timeline.of(cases.fault, None if cases.run_kind == "cycles" else cases.run, cases.unit)
    events = [
        timeline.events(alarm, one.runtime.window)[one.runtime.votes - 1].sum()
        for one, alarm in ((old, before), (new, after))
        if fpr and new.alarm_events
    ]
    return {
        "runs": len(np.unique(cases.run)),
        "tpr": tpr,
        "fpr": fpr,
        "fpr_in_service": rate_changes(before[served], after[served], cases.fault[served], cases.run[served])[
            1
        ],
        "events": Change(before=events[0], after=events[1]) if events else None,
        "changed": int((before != after).sum()),
        "cases": changed_cases(before, after, cases.fault, cases.origin, cases.label),
    }


def bring_back(top: Workspace, ids: Sequence[str]) -> None:
    """Make these earlier monitors the workspace's, with the selection that they were chosen from."""
    detectors = top.detectors()
    if len(ids) != len(detectors):
        faults = f", in the order {', '.join(one.root.name for one in detectors)}" * (len(detectors) > 1)
        raise InputError(
            f"{option('restore')}: give one id for each fault{faults}. {_on_offer(detectors[0])}"
        )
    files: dict[Path, str | bytes] = {}
    snapshots = []
    for detector, name in zip(detectors, ids, strict=True):
        monitor, present = _named(detector, name), stored_snapshot(detector)
        if present and present.id == monitor.snapshot_id:
            snapshots.append(present)
        else:
            kept, theirs = detector.kept(monitor.snapshot_id), stored_snapshot(detector, monitor.snapshot_id)
            if theirs is None or not kept.selection_file.is_file():
                raise InputError(
                    f"{kept.root}: is missing or damaged, so monitor {monitor.id} can be neither built nor "
                    "tested. Restore that folder, or select on the study as it then was."
                )
            if detector is top and theirs.fault:
                raise InputError(
                    f"{option('restore')}: monitor {monitor.id} is of an earlier selection, which all faults "
                    "share. Name the whole workspace, and an id for each fault."
                )
            snapshots.append(theirs)
            files |= detector.files_to_keep(present, theirs.id)
            files[detector.snapshot_file] = kept.snapshot_file.read_bytes()
            files[detector.selection_file] = kept.selection_file.read_bytes()
        files |= detector.files_for(monitor) | {detector.restored_file: Restored(id=monitor.id).to_json()}
    if len({(one.study.model_dump_json(), *(stamp.sha256 for stamp in one.source)) for one in snapshots}) > 1:
        raise InputError(
            f"{option('restore')}: these monitors are of different selections. Name those of one."
        )
    write_files(files)


def _named(workspace: Workspace, name: str) -> Monitor:
    """By its id, or the start of that. Of two with one id, the one that was replaced."""
    known = {one.id: one for one in reversed(workspace.chosen_before())}
    found = [one for key, one in known.items() if key.startswith(name.lower()) and len(name) >= _SHORTEST_ID]
    if len(found) != 1:
        raise InputError(
            f'{option("restore")}: {workspace.root} has no one monitor "{name}". {_on_offer(workspace)}'
        )
    return found[0]


def _on_offer(workspace: Workspace) -> str:
    known = {
        one.id: f"{one.id} ({'+'.join(one.sensors)}, {amount(one.cost, one.cost_unit)})"
        for one in workspace.chosen_before()
    }
    return f"It has {listed(known.values(), 12)}." if known else "None has been chosen."
