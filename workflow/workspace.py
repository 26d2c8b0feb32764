"""A workspace folder, with each stored result checked against what it was made from."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..core.errors import InputError, StaleError
from ..core.monitor import Monitor
from ..core.workspace.files import AnyPath
from ..core.workspace.layout import Layout
from ..data.cycles.snapshot import Snapshot
from ..data.cycles.stored_results import detector_layouts, open_monitor, open_snapshot
from ..data.study.plan import DevicePlan

if TYPE_CHECKING:
    from ..selection.summary.selection_file import Selection


class Workspace(Layout):
    @classmethod
    def open(cls, path: AnyPath) -> Self:
        if isinstance(path, cls):  # steps that follow each other read and check the snapshot once
            return path
        root = Path(path)
        if not root.is_dir():
            raise InputError(
                f"{root}: no such workspace folder. Give the folder that `rigwatch select --out` wrote."
            )
        return cls(root)

    def __fspath__(self) -> str:
        return str(self.root)

    @cached_property
    def _detectors(self) -> list["Workspace"]:
        return [self if one.root == self.root else Workspace(one.root) for one in detector_layouts(self.root)]

    @cached_property
    def _snapshot(self) -> Snapshot:
        if self.faults_file.exists():
            folders = ", ".join(str(detector.root) for detector in self._detectors)
            raise InputError(
                f"{self.root}: this study has several faults. Name the folder of one: {folders}."
            )
        return open_snapshot(self)

    def detectors(self) -> list["Workspace"]:
        """This workspace, or one for each of its faults in device order."""
        return self._detectors

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def device(self) -> DevicePlan:
        """The study's `[device]` as its file now has it, with paths that can be opened."""
        return self.detectors()[0].snapshot().present_device()

    def selection(self) -> "Selection":
        return self._selection

    @cached_property
    def _selection(self) -> "Selection":
        from ..selection.summary.selection_file import Selection

        snapshot = self.snapshot()
        selection = Selection.load(self.selection_file)
        if selection.snapshot_id != snapshot.id:
            raise StaleError(
                f"{self.selection_file}: stale: it was made from other data than {self.snapshot_file}. "
                "Run `rigwatch select` again."
            )
        return selection

    def monitor(self) -> Monitor:
        return open_monitor(self, self.snapshot())

    def chosen_before(self) -> list[Monitor]:
        """The stored monitors that can be read, stale or not, with the present one last."""
        found = []
        for path in (*sorted(self.monitors_dir.glob("*.json")), self.monitor_file):
            with suppress(InputError):
                found.append(Monitor.load(path))
        return found

    def files_for(self, monitor: Monitor) -> dict[Path, str]:
        """What to write to make this the workspace's `monitor`, and to keep the one that it replaces."""
        files = {self.monitor_file: monitor.to_json()}
        with suppress(InputError):
            if (replaced := Monitor.load(self.monitor_file)) != monitor:
                files[self.monitors_dir / f"{replaced.id}.json"] = replaced.to_json()
        return files

    def files_to_keep(self, present: Snapshot | None, following: str) -> dict[Path, bytes]:
        """What to write so that monitors of the `present` snapshot outlast it, if the `following` differs."""
        if not present or present.id == following or not self.selection_file.is_file():
            return {}
        if all(one.snapshot_id != present.id for one in self.chosen_before()):
            return {}
        kept = self.kept(present.id)
        return {
            kept.snapshot_file: self.snapshot_file.read_bytes(),
            kept.selection_file: self.selection_file.read_bytes(),
        }

    def monitors(self) -> list[Monitor]:
        return [detector.monitor() for detector in self.detectors()]
