"""`doctor`: the tools, ports and probes of this computer."""

import tempfile
from pathlib import Path

from ..core.errors import DeviceError
from ..deploy.boards import find_board
from ..deploy.doctor import Diagnosis, Tool, diagnose
from ..deploy.tools import install_hint
from ..hil_tests.emulators.programs import simavr_machine


def doctor() -> Diagnosis:
    """List the compilers, emulators, flashing tools, serial ports and debug probes. No port is opened."""
    with tempfile.TemporaryDirectory(prefix="rigwatch-") as scratch:
        try:
            simavr_machine(find_board("uno"), Path(scratch))
            simavr = Tool(name="simavr", found=True)
        except DeviceError:
            simavr = Tool(name="simavr", found=False, remedy=install_hint("simavr"))
    return diagnose(simavr)
