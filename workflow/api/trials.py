"""Testing a device: `hil` and `baseline`."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.workspace.files import AnyPath
from .devices import build
from .ports import on_a_port

if TYPE_CHECKING:
    from ...hil_tests.result import HilResult
    from ..results import SavedBaseline


@on_a_port
def hil(
    workspace: AnyPath,
    *,
    board: AnyPath | None = None,
    port: str | None = None,
    rig: AnyPath | None = None,
    baud: int | None = None,
    emulator: str | None = None,
    data: AnyPath | None = None,
    baseline: AnyPath | None = None,
    full: bool | None = None,
    pins: bool | None = None,
    wiring: AnyPath | None = None,
    max_latency: float | None = None,
    one_sided: bool = False,
    strict: bool = False,
    timeout: float | None = None,
    parity: str | None = None,
    modbus_port: str | None = None,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "HilResult":
    """Stream cases to an emulated `board`, the device on a `port`, or every device of a `rig` file.

    The run is stored whatever its verdict; a link or device that fails gives ERROR, not an exception. After
    Ctrl-C, what was measured is stored and `KeyboardInterrupt` is raised on. An emulator gets every check
    that applies; one that was not asked for is skipped if it cannot be made. A missing image is built as by
    `build`, from `wiring` if that is given.

    Args:
        workspace (W): The workspace folder.
        board (B): Emulate this board, building its image if there is none; default: the study's, or
            microbit.
        port (URL): Test the device on this serial port or pyserial URL.
        rig (FILE): Test all devices of a rig file at once.
        baud (N): The port's baud rate; default: that of the study's image, or 115200.
        parity (P): The port's parity: none (the default), even or odd.
        modbus_port (URL): The port of the device's second UART, for `full`.
        timeout (S): Seconds to wait for each reply; default: 5.
        emulator (NAME): Another of the board's emulators.
        data (TABLE): A table, a study or a folder from monitors to test on; default: the held-out runs.
        baseline (FILE): Compare with a run saved by `rigwatch baseline`.
        full: Test replay, sensor faults, debouncing, reset and Modbus, which clears any alarm and drives the
            pin; default: on an emulator.
        pins: Play the recordings and a plant's mishaps into the emulated inputs, and judge the alarm pin;
            default: wherever that can be done.
        wiring (FILE): For `pins`, the rig's wiring; default: the image's own.
        max_latency (US): Microseconds that a decision may take on the device.
        one_sided: Accept a rate that leaves its band on the good side.
        strict: Pass only if the requirement is shown and the evidence supported.
    """
    from ...deploy.firmware.build_record import RECORD_FILE, last_build
    from ...hil_tests.campaign import run_campaign
    from ...hil_tests.records.history import JUNIT_FILE
    from ...hil_tests.rig import choose_targets
    from ..device import board_of, warn_of_other_image
    from ..outdated import mark_report
    from ..workspace import Workspace

    opened = Workspace.open(workspace)
    # Else CI would show it for a test that cannot start.
    (opened.hil_dir / JUNIT_FILE).unlink(missing_ok=True)
    if board is None and rig is None:
        planned = opened.device()
        own = board_of(planned)
        if port is None:
            board = own.argument
        elif baud is None and planned.board and (image := last_build(opened.firmware_dir(own.name))):
            baud = image.baud
    targets = choose_targets(
        board, port, rig, baud, emulator, timeout=timeout, parity=parity, modbus_port=modbus_port, dtr=dtr,
        rts=rts,
    )  # fmt: skip
    for target in targets:
        needed = target.board if target.is_emulated or target.flash else None
        if needed and not (opened.firmware_dir(needed.name) / RECORD_FILE).exists():
            build(
                workspace,
                board=needed.argument,
                wiring=wiring if target.is_emulated and pins is not False else None,
            )
        elif needed:
            warn_of_other_image(opened, needed)
    result = run_campaign(
        opened.root,
        targets,
        pins=pins,
        wiring=None if wiring is None else Path(wiring),
        data=None if data is None else Path(data),
        baseline=None if baseline is None else Path(baseline),
        full=full,
        one_sided=one_sided,
        strict=strict,
        max_latency=max_latency,
    )
    if result.verdict == "FAIL":
        mark_report(opened, "a device has failed its test since")
    return result


def baseline(workspace: AnyPath, *, run: str | None = None, out: AnyPath | None = None) -> "SavedBaseline":
    """Save the latest HIL run, or the one named, for `hil(..., baseline=file)` to compare with.

    Args:
        workspace (W): The workspace folder.
        run (NAME): A folder under W/hil/runs; default: the latest.
        out (FILE): Default: W/hil/baseline.json.
    """
    from ...hil_tests.records.history import baseline_from
    from ..results import SavedBaseline
    from ..workspace import Workspace

    opened = Workspace.open(workspace)
    saved = baseline_from(opened, run)
    file = opened.hil_dir / "baseline.json" if out is None else Path(out)
    if file.exists():
        try:
            saved.load(file)
        except InputError:
            raise InputError(f"{file}: exists, and is no baseline. Give another file to --out.") from None
    saved.save(file)
    ids = tuple(detector.id for detector in saved.detectors)
    return SavedBaseline(
        file=file, run=saved.run, ids=ids, cases=max(len(one.alarms) for one in saved.detectors)
    )
