"""Where things lie in a workspace."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def snapshot_file(self) -> Path:
        return self.root / "snapshot.npz"

    @property
    def selection_file(self) -> Path:
        return self.root / "selection.json"

    @property
    def monitor_file(self) -> Path:
        return self.root / "monitor.json"

    @property
    def monitors_dir(self) -> Path:
        """The monitors that `choose` has replaced, each as `ID.json`."""
        return self.root / "monitors"

    def kept(self, snapshot_id: str) -> "Layout":
        """Where a snapshot and its selection are kept once `select` has replaced them."""
        return Layout(self.monitors_dir / "selections" / snapshot_id)

    @property
    def restored_file(self) -> Path:
        """Present while the monitor is one that was brought back, and so need not follow the study."""
        return self.root / "restored.json"

    @property
    def faults_file(self) -> Path:
        """Present only in a study of several faults, whose detectors it lists in device order."""
        return self.root / "faults.json"

    @property
    def report_file(self) -> Path:
        return self.root / "report.html"

    @property
    def export_dir(self) -> Path:
        return self.root / "export"

    @property
    def hil_dir(self) -> Path:
        return self.root / "hil"

    @property
    def commissioning_dir(self) -> Path:
        return self.root / "commissioning"

    @property
    def alarms_dir(self) -> Path:
        """The cycles that raised alarms, as `watch` saved them."""
        return self.root / "alarms"

    @property
    def cache_dir(self) -> Path:
        """Checkpoints and other files that may be deleted at any time."""
        return self.root / "cache"

    def firmware_dir(self, board: str) -> Path:
        return self.root / "firmware" / board

    def fault_dir(self, name: str) -> Path:
        return self.root / "faults" / name
