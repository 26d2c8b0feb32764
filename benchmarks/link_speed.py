"""How much of a serial line does streaming use?

A relay between the host and the emulated board paces both directions to the baud rate, holds every reply
back like a USB adapter's latency timer, and drops what would not fit the buffer that the device declared.
The wire's limit is the rate of cases at which the busier direction never rests. This is a wall-clock
measurement, so other work on the machine lowers it.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
from link_faults import LinkFaults, faulty_link
from printing import print_head, print_row
from study_files import demo_workspace

from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.protocol import Decision, Frame, Kind
from rigwatch.hil_tests.emulators import emulate
from rigwatch.workflow.workspace import Workspace


def widened(monitor, width):
    """The same tree, on cases with more features than it reads."""
    spare = (f"spare{number}" for number in range(width - len(monitor.features)))
    runtime = monitor.runtime.model_copy(update={"limits": {}})
    return monitor.model_copy(
        update={
            "features": (*monitor.features, *spare),
            "recipe": None,
            "unfamiliar": None,
            "runtime": runtime,
        }
    )


def wire_limit(width, baud):
    request = Frame(Kind.DECIDE, 0, 1, 1, bytes(4 * width)).encode()
    reply = b"\0" + Frame(Kind.DECIDE, 0, 1, 1, Decision(0, False, 0).pack()).encode()
    return baud / 10 / max(len(request), len(reply))


def stream(monitor, port, options):
    width = len(monitor.features)
    limit = wire_limit(width, options.baud)
    values = np.random.default_rng(0).normal(size=(round(limit * options.seconds), width)).astype(np.float32)
    with connect(port) as device:
        buffer = device.info.buffer
    faults = LinkFaults(baud=options.baud, latency=options.latency / 1000, buffer=buffer)
    with faulty_link(port, faults) as link, connect(link.port, options.baud) as device:
        began = time.monotonic()
        scores = [decision.score for decision in device.decide(values)]
        rate = len(values) / (time.monotonic() - began)
        dropped = link.buffer.overflowed + device.status().overruns
    if scores != monitor.scores(values).tolist():
        raise SystemExit("The device's scores are not the host's.")
    print_row(width, f"{limit:.0f}", f"{rate / limit:.0%}", dropped)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default="microbit")
    parser.add_argument("--emulator", help="another of the board's emulators")
    parser.add_argument("--baud", type=int, default=115200)
    parser.add_argument("--latency", type=float, default=16, help="milliseconds")
    parser.add_argument("--seconds", type=float, default=10, help="of the wire's time, for each width")
    parser.add_argument("--widths", type=int, nargs="*", default=[28, 56], help="beside the monitor's own")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        monitor = Workspace.open(demo_workspace(Path(scratch))).monitor()
    print(f"The board is `{options.board}`, at {options.baud:,} baud with {options.latency:g} ms of latency.")
    print_head("Features", "The wire's limit, cases a second", "Share reached", "Bytes dropped")
    for one in (monitor, *(widened(monitor, width) for width in options.widths)):
        with tempfile.TemporaryDirectory() as scratch:
            build_firmware([one], options.board, Path(scratch))
            with emulate(options.board, Path(scratch), options.emulator) as emulator:
                stream(one, emulator.port, options)


if __name__ == "__main__":
    main()
