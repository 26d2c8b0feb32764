"""Flash and RAM of the demo's monitor on each board, as `build` reports them. The data are simulated."""

import argparse
import logging
import tempfile
from pathlib import Path

from printing import print_table
from study_files import demo_workspace

from rigwatch import workflow
from rigwatch.workflow.workspace import Workspace

BOARDS = ("microbit", "microbit_v2", "pico", "nucleo_f411re", "stm32f405", "hifive1", "uno")
ALONE = {"no_sensors": True, "unfamiliar": False}
WIRED = {"wired": {"unfamiliar": False}, "wired, with the flag": {"unfamiliar": True}}


def row(name, record):
    memory, taping = record.memory, record.taping
    kept = taping.slots * taping.sample_bytes if taping else 0
    return [name, record.toolchain, *(f"{n:,}" for n in (memory.flash, memory.ram + memory.stack, kept))]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        work = demo_workspace(Path(scratch))
        monitor = Workspace.open(work).monitor()
        rows = [row(f"`{board}`", workflow.build(work, board=board, **ALONE)) for board in BOARDS]
        rows += [row(f"`microbit`, {name}", workflow.build(work, **how)) for name, how in WIRED.items()]
    print(f"The monitor has {monitor.model.nodes} nodes on {len(monitor.features)} features.")
    print_table(["Image", "Compiler", "Flash, bytes", "RAM, bytes", "Of which kept samples"], rows)
