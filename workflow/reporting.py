"""`report`: one page for the purchase meeting, with its tables and figures as files beside it."""

from pathlib import Path

from ..core.errors import StaleError
from ..core.files import AnyPath, write_files
from ..core.records import Record
from ..reports.contents import Contents, Target
from ..reports.device import device_results
from ..reports.page import render_page
from .selecting import searched_problem
from .workspace import Workspace


class Report(Record):
    page: Path


def report(workspace: AnyPath) -> Report:
    """Write `report.html` from whatever the workspace holds."""
    top = Workspace.open(workspace)
    contents = Contents(top.root, tuple(map(_target, top.detectors())))
    write_files({top.report_file: render_page(contents, device_results(contents))})
    return Report(page=top.report_file)


def _target(workspace: Workspace) -> Target:
    snapshot, selection = workspace.snapshot(), workspace.selection()
    try:
        monitor, stale = workspace.monitor() if workspace.monitor_file.exists() else None, False
    except StaleError:
        monitor, stale = None, True
    return Target(
        workspace.root, snapshot, selection, searched_problem(snapshot, selection.search), monitor, stale
    )
