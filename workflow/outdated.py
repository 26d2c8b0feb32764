"""Exports, images and reports that still hold a monitor which has been replaced."""

import html
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import InputError
from ..core.monitor import Monitor
from ..core.spelling import step
from ..core.workspace.layout import Layout
from ..core.workspace.outputs import LEDGER, write_outputs
from ..data.cycles.stored_results import detector_layouts

log = logging.getLogger(__name__)
_PAGE_BEGINS, _MARK = b"<main>", "This page is out of date"


@contextmanager
def warning_of_outdated_outputs(layout: Layout) -> Iterator[None]:
    """If the block replaces the monitor, name the outputs that it did not write again.

    People take those from a workspace by hand, where no command could refuse them as stale.
    """
    earlier, outputs = _monitors(layout), _outputs(layout)
    try:
        yield
    finally:
        now, left = _monitors(layout), {_entry(layout, path) for path, _ in outputs & _outputs(layout)}
        if layout.report_file.name in left and [one.sha256 for one in earlier] != [one.sha256 for one in now]:
            mark_report(layout, "a monitor has been chosen since")
        if left and earlier and list(map(_as_exported, earlier)) != list(map(_as_exported, now)):
            log.warning(
                "%s: these still hold an earlier monitor: %s. Make them again before you use them.",
                layout.root,
                ", ".join(sorted(left)),
            )


def mark_report(layout: Layout, why: str) -> None:
    """Say at the top of the page that it no longer holds. Whoever reads it may have seen no terminal."""
    with suppress(OSError, InputError):  # there may be none
        if _MARK.encode() not in (page := layout.report_file.read_bytes()):
            said = f"{_MARK}, as {why}. Do not act on it. To write it anew: {step('report', layout.root)}"
            mark = f'<p class="card bad" role="alert"><strong>{html.escape(said)}</strong></p>'
            marked = page.replace(_PAGE_BEGINS, _PAGE_BEGINS + mark.encode(errors="replace"), 1)
            write_outputs(layout.root, {layout.report_file: marked})


def _monitors(layout: Layout) -> list[Monitor]:
    with suppress(InputError):
        return [Monitor.load(one.monitor_file) for one in detector_layouts(layout.root)]
    return []


def _as_exported(monitor: Monitor) -> tuple[object, ...]:
    return monitor.id, monitor.config_id, monitor.sensors, monitor.cost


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
        if path.is_file() and path.name != LEDGER and not path.parent.name.endswith(".capture")
    }


def _entry(layout: Layout, path: Path) -> str:
    """A library or an image is named by its folder."""
    return "/".join(path.relative_to(layout.root).parts[:2])
