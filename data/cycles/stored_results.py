"""Opens what the steps left in a workspace, and refuses whatever is out of date or was edited."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ...core.errors import InputError, StaleError
from ...core.monitor import EditedError, Monitor
from ...core.spelling import step
from ...core.workspace.layout import Layout
from ...core.workspace.records import Stored, first_problem
from .snapshot import Snapshot

log = logging.getLogger(__name__)


class FaultList(Stored):
    """`faults.json`: the detectors of a study of several faults, in device order."""

    faults: tuple[str, ...]


def detector_layouts(root: Path) -> list[Layout]:
    """The workspace itself, or one for each of its faults."""
    layout = Layout(root)
    if layout.faults_file.exists():
        return [Layout(layout.fault_dir(name)) for name in FaultList.load(layout.faults_file).faults]
    return [layout]


class Restored(Stored):
    """`restored.json`."""

    id: str


def open_snapshot(layout: Layout) -> Snapshot:
    if not layout.snapshot_file.is_file():
        select = step("select", "STUDY", out=layout.root)
        raise InputError(f"{layout.root}: not a workspace: it holds no selection. Run `{select}` first.")
    snapshot = Snapshot.load(layout.snapshot_file)
    try:
        snapshot.require_current(layout.root)
    except StaleError:
        if not layout.restored_file.exists():
            raise
        log.warning("%s: its monitor was brought back, so it is of the study as that then was.", layout.root)
    return snapshot


def stored_snapshot(layout: Layout, snapshot_id: str | None = None) -> Snapshot | None:
    """The present one, or the kept one with this id, stale or not. None if it cannot be read."""
    with suppress(InputError):
        return Snapshot.load((layout.kept(snapshot_id) if snapshot_id else layout).snapshot_file, layout.root)
    return None


def kept_snapshots(layout: Layout) -> Iterator[Snapshot]:
    """Those that monitors were chosen from before the present one, the last to be replaced first."""
    files = sorted(layout.kept("").root.glob("*/snapshot.npz"), key=lambda file: -file.stat().st_mtime_ns)
    return filter(None, (stored_snapshot(layout, file.parent.name) for file in files))


def open_monitor(layout: Layout, snapshot: Snapshot) -> Monitor:
    top = layout.root if snapshot.fault is None else layout.root.resolve().parents[1]
    choose = step("choose", top)
    if not layout.monitor_file.exists():
        raise InputError(f"{layout.monitor_file}: no monitor has been chosen. Run `{choose}` first.")
    try:
        monitor = Monitor.load(layout.monitor_file)
    except EditedError as error:
        raise InputError(
            f"{error} {_commands_for(error.monitor, layout.root)} For anything else, change the study, run "
            f"`{step('select', snapshot.path, out=top)}`, and choose."
        ) from error
    except InputError as error:
        if not isinstance(error.__cause__, ValidationError):
            raise
        by_option = step("choose", layout.root, sensors="A,B", threshold="X")
        raise InputError(
            f"{layout.monitor_file}: {first_problem(error.__cause__)}. It cannot be edited by hand. Restore "
            f"it, or choose again; `{by_option}` sets a threshold of your own."
        ) from error
    if monitor.snapshot_id != snapshot.id:
        raise StaleError(
            f"{layout.monitor_file}: stale: the study or its data changed after this monitor was chosen. "
            f"Run `{choose}` again."
        )
    if (
        snapshot.runtime != (monitor.stated_runtime or snapshot.study.runtime)
        and not layout.restored_file.exists()
    ):
        raise StaleError(
            f"{layout.monitor_file}: stale: runtime in {snapshot.path} has changed since this monitor was "
            f"chosen. Run `{choose}` again."
        )
    if monitor.recipe != (tuple(map(snapshot.recipes.get, monitor.features)) if snapshot.recipes else None):
        raise InputError(
            f"{layout.monitor_file}: recipe: is not the study's, so it was edited. Undo that, or change the "
            f"study and run `{step('select', snapshot.path, out=top)}` and `{choose}`."
        )
    return monitor


def _commands_for(edited: Monitor, root: Path) -> str:
    """How to get what people most often write into the file."""
    threshold = step(
        "choose",
        root,
        sensors=",".join(edited.sensors),
        threshold=edited.threshold,
        trees=len(edited.forest) or None,
    )
    stated = {
        name: ":".join(map(str, dict.fromkeys(value))) if isinstance(value, tuple) else value
        for name, value in edited.requirement
    }
    requirement = step("choose", root, ignore_requirement=True, **stated)
    return (
        f"For the threshold that it now states, run `{threshold}`. For its requirement, run `{requirement}`."
    )


def open_detectors(root: Path) -> list[tuple[Layout, Snapshot, Monitor]]:
    snapshots = [(layout, open_snapshot(layout)) for layout in detector_layouts(root)]
    return [(layout, snapshot, open_monitor(layout, snapshot)) for layout, snapshot in snapshots]
