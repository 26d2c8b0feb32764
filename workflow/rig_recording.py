"""The work of `record --rig` without a sheet: one run on each device, all at once."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ..core.errors import InputError
from ..core.spelling import option
from ..data.simulation.rig import RATE, SAMPLES
from ..hil_tests.bench import Target
from ..hil_tests.standing import switched_on
from .fleet import Fleet, connected, on_each
from .recording import RUN_NAME, Recording, record_run
from .workspace import Workspace

_MOST_STROKES = 10_000


def record_rig(
    targets: Sequence[Target],
    out: Path,
    label: str,
    workspace: Workspace | None,
    run: str | None,
    cycles: int | None,
    seconds: float | None,
) -> Fleet[Recording]:
    """Each device's name is its unit. The other arguments are those of `record_run`."""
    run = datetime.now().strftime(RUN_NAME) if run is None else run
    limits = (cycles, seconds and seconds * RATE / SAMPLES)
    most = min((limit for limit in limits if limit and limit > 0), default=math.inf)
    if most > _MOST_STROKES and any(target.machine for target in targets):
        raise InputError(
            f"A simulated machine makes up to {_MOST_STROKES:,} strokes in a run. Say how many with "
            f"{option('cycles')}."
        )

    def work(target: Target) -> Recording:
        with switched_on(target, math.ceil(min(most, _MOST_STROKES)), hurries=seconds is None) as port:
            if not target.is_emulated:
                with connected(target, port):  # which refuses another unit's device
                    pass
            return record_run(
                port, out, label=label, workspace=workspace, unit=target.name, run=run, cycles=cycles,
                seconds=seconds, baud=target.baud_rate, line=target.line,
            )  # fmt: skip

    return on_each(targets, work, f"Recording {label}")
