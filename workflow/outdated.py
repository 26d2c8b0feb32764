"""Warns of exports, images and reports that still hold a monitor which has been replaced."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import InputError
from ..core.monitor import Monitor
from ..core.workspace.layout import Layout
from ..data.cycles.stored_results import detector_layouts

log = logging.getLogger(__name__)


@contextmanager
def warning_of_outdated_outputs(layout: Layout) -> Iterator[None]:
    """If the block replaces the monitor, name the outputs that it did not write again.

    People take those from a workspace by hand, where no command could refuse them as stale.
    """
    earlier, outputs = _monitors(layout), _outputs(layout)
    try:
        yield
    finally:
        if earlier and earlier != _monitors(layout):
            left = {_entry(layout, path) for path, _ in outputs & _outputs(layout)}
            if left:
                log.warning(
                    "%s: these still hold an earlier monitor: %s. Make them again before you use them.",
                    layout.root,
                    ", ".join(sorted(left)),
                )


def _monitors(layout: Layout) -> list[tuple[str, str, tuple[str, ...], float]]:
    monitors: list[Monitor] = []
    with suppress(InputError):
        monitors = [Monitor.load(one.monitor_file) for one in detector_layouts(layout.root)]
    return [(monitor.id, monitor.config_id, monitor.sensors, monitor.cost) for monitor in monitors]


def _outputs(layout: Layout) -> set[tuple[Path, int]]:
    paths = (
        *layout.export_dir.rglob("*"),
        *layout.root.glob("firmware/*/monitor.*"),
        *layout.root.glob("report/bom.csv"),
        layout.report_file,
    )
    return {
        (path, path.stat().st_mtime_ns)
        for path in paths
        if path.is_file() and not path.parent.name.endswith(".capture")
    }


def _entry(layout: Layout, path: Path) -> str:
    """A library or an image is named by its folder."""
    return "/".join(path.relative_to(layout.root).parts[:2])
