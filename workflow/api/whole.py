"""Every step at once, and the page that shows them: `demo`, `run` and `report`."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from ...core.workspace.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

    from ..reporting import Report, Run

_LOADED_ASIDE = ("skl2onnx", "rigwatch.reports.gallery", "rigwatch.reports.figures.roc")
"""For the ONNX export and the figures. Unless they are at hand, a second process loads them meanwhile."""


def demo(out: AnyPath, *, seed: int = 0) -> "Run":
    """`run` on the simulated rig, whose recordings, study and wiring go to `out/simulated`.

    Args:
        out (W): The workspace folder to write.
        seed (N): Of the simulation.
    """
    from ...data.simulation import write_simulated_study
    from ..updating import earlier_snapshots

    top, folder = Layout(Path(out)), Path(out, "simulated")
    own = [one.path.parent.resolve() == folder.resolve() for one in earlier_snapshots(top)]
    if not all(own) or (not own and (top.monitor_file.exists() or top.faults_file.exists())):
        raise InputError(f"{out}: is the workspace of another study. Give a new folder to {option('out')}.")
    return run(write_simulated_study(folder, seed), out)


def run(
    study: AnyPath | Mapping[str, Any],
    out: AnyPath,
    *,
    board: str | None = None,
    search: str | None = None,
    jobs: int | None = None,
    strict: bool = False,
    wiring: AnyPath | None = None,
    data: "pd.DataFrame | None" = None,
) -> "Run":
    """Select, choose, export, build, test on an emulated board, and report.

    If no design will do, it writes the report and raises `NoDesignError`.

    Args:
        study (STUDY): The study file.
        out (W): The workspace folder to write.
        board (B): The board to build for and emulate; default: the study's, or microbit.
        search (S): exhaustive, forward, backward or genetic.
        jobs (N): Threads; default: every core.
        strict: Pass only if the requirement is shown and the evidence supported.
        wiring (FILE): Design for this wiring file and sample by it; default: the study's.
        data: A DataFrame to read in place of the study's `data.files`; the workspace keeps a copy.
    """
    from ...core.aside import second_process

    with nullcontext() if sys.modules.keys() >= {*_LOADED_ASIDE} else second_process(_LOADED_ASIDE):
        from ..running import run_all

        return run_all(study, Path(out), board, search, jobs, strict, wiring, data)


def report(workspace: AnyPath, *, figures: str | None = None) -> "Report":
    """Write `report.html` from whatever the workspace holds, and the BOM and Pareto set as CSV.

    Figures that were saved before are drawn again or removed, so that none is older than the page.

    Args:
        workspace (W): The workspace folder.
        figures (svg|png): Also save each figure under W/report/.
    """
    from ..reporting import ReportDraft
    from ..workspace import Workspace

    return ReportDraft(Workspace.open(workspace), figures).write()
