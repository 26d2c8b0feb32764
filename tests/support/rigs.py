"""A small rig of raw recordings, its wiring, and sensor files for it with the faults that people make."""

import contextlib
import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np

from rigwatch import workflow
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.wiring.keys import load_wiring
from rigwatch.deploy.wiring.plan import plan_monitors
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.pins.joining import join_cycles

RATE, SAMPLES = 200, 60
STUDY = f"""
simulated = true
[data]
files = "runs/{{state}}_{{run}}.csv"
cycle = CYCLE
rate = {RATE}
idle = [0, 8]
slice = [12, {SAMPLES}]
run = "run"
[label]
field = "state"
healthy = ["ok"]
[sensors]
PG1 = {{ price = 10, calibration = {{ gain = 0.01, offset = -8.0 }} }}
PG2 = {{ price = 500, calibration = {{ gain = 0.01, offset = -8.0 }} }}
[requirement]
min_tpr = 0.6
max_fpr = 0.3
"""
GATE = 'cycle = { while_high = "Stroke" }'
WIRING = f"""{GATE}
[channels]
Stroke = {{ pin = "P8" }}
PG1 = {{ input = "P0", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }}
PG2 = {{ input = "P1", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }}
"""
ON_BOARD = {
    "microbit": {},
    "uno": {"P8": "D2", "P0": "A0", "P1": "A1", "= 150": "= 220"},
    "pico": {'"P8': '"GP10', '"P0': '"GP26', '"P1': '"GP27'},
    "nucleo_f411re": {'"P8': '"D5', '"P0': '"A0', '"P1': '"A1'},
}

SENSOR_FILE = """
#include "rw_board.h"
#include "rw_sensors.h"
#include "startup.h"

static uint32_t due, edge_at;
static bool in_cycle;

static float read_adc(unsigned input)
{
    RW_REGISTER(0x40007504) = 2u | 2u << 2 | 3u << 5 | RW_BIT(8 + input);
    RW_REGISTER(0x40007000) = 1;
    return (float)RW_REGISTER(0x40007508);
}

void rw_sensors_init(void)
{
    RW_REGISTER(0x40007500) = 1;
    RW_REGISTER(0x50000700 + 4 * 18) = 0;
    due = rw_board_micros();
}

void rw_sensors_poll(void)
{
    const uint32_t now = rw_board_micros();
    const bool moving = (RW_REGISTER(0x50000510) >> 18 & 1u) && SAMPLING;
    if (moving != in_cycle && now - edge_at > 22000) {
        edge_at = due = now;
        in_cycle = moving;
        if (moving) {
            rw_cycle_start();
        } else {
            rw_cycle_end();
        }
    }
    if (SAMPLING && (int32_t)(now - due) >= 0) {
        const float milliamps = read_adc(INPUT) * 3.3f / 1024 / 0.15f;
        due += PERIOD;
        if (milliamps < 3.6f) {
            rw_sensor_broken(RW_CHANNEL_PG1);
        }
        rw_sample(RW_CHANNEL_PG1, SCALE * (milliamps - 4) * 1000);
    }
}
"""
_SCRATCH = tempfile.TemporaryDirectory(prefix="rigwatch-tests-")


def run_text(rng, leak, rests, strokes=4):
    """Each stroke: one of the rests, a rise to a level that a leak lowers, and a fall. PG2 is a hump."""
    time, level = np.arange(SAMPLES), 90 - leak + rng.normal(0, 1.5) + rng.normal(0, 2, (strokes, 1))
    shape = np.clip((time - 9) / 6, 0, 1) * np.clip((SAMPLES - 2 - time) / 4, 0, 1)
    bars = [level * shape, np.tile(25 * shape * np.sin(time / 20), (strokes, 1))]
    bars[0][:, :8] += np.resize(rests, (strokes, 1))
    counts = [np.rint((one + rng.normal(0, 0.3, one.shape) + 8) * 100).ravel() for one in bars]
    rows = np.column_stack([np.repeat(np.arange(strokes), SAMPLES), *counts]).astype(int)
    return "cycle,PG1,PG2\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)


@functools.cache
def _designed(cycle, extra, rests, leak):
    folder, rng = Path(tempfile.mkdtemp(dir=_SCRATCH.name)), np.random.default_rng(1)
    (folder / "runs").mkdir()
    for run in range(64):
        text = run_text(rng, run % 2 * (leak or 0), rests)
        (folder / "runs" / f"{'leak' if run % 2 and leak is not None else 'ok'}_{run}.csv").write_text(text)
    (folder / "study.toml").write_text(STUDY.replace("CYCLE", cycle) + extra)
    workflow.select(folder / "study.toml", folder / "work", max_sensors=1, jobs=1)
    workflow.choose(folder / "work")
    return folder


def rig_workspace(folder, cycle='{ column = "cycle" }', extra="", rests=(0,), leak=9):
    """A workspace whose monitor reads PG1, which a leak (if not None) lowers by so many bar of 90."""
    return Path(shutil.copytree(_designed(cycle, extra, rests, leak), folder / "rig")) / "work"


def plant_workspace(folder, cycle='{ column = "cycle" }', extra=""):
    """One whose leak is larger than any board's errors."""
    return rig_workspace(folder, cycle, extra, leak=30)


def wiring_file(folder, changes=(), board="microbit", name="wiring.toml"):
    text = WIRING
    for old, new in (dict(changes) | ON_BOARD[board]).items():
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def sensor_file(folder, sampling=1, period=1_000_000 // RATE, input=4, scale=1.0):
    """Hand-written for the micro:bit. As it stands it suits `WIRING`."""
    settings = {"SAMPLING": sampling, "PERIOD": period, "INPUT": input, "SCALE": f"{scale}f"}
    (folder / "sensors.c").write_text(
        "".join(f"#define {k} {v}\n" for k, v in settings.items()) + SENSOR_FILE
    )
    return folder / "sensors.c"


@contextlib.contextmanager
def on_its_machine(work, wiring, spoil=lambda cycle: cycle, capture=False):
    """The built image in an emulator, with healthy held-out strokes going round on its pins."""
    ((layout, snapshot, monitor),) = open_detectors(work)
    planned = plan_monitors(
        load_wiring(wiring), wiring, find_board("microbit").adc, [monitor], snapshot.recipes.values()
    )
    healthy = snapshot.held_out.take(~snapshot.held_out.fault)
    cycles = [spoil(cycle) for cycle in iter_samples(snapshot, healthy, ["PG1", "PG2"])]
    with tempfile.TemporaryDirectory() as scratch:
        image = layout.firmware_dir("microbit.capture" if capture else "microbit")
        folder = Path(shutil.copytree(image, Path(scratch, "image")))
        join_cycles(planned, cycles).script().save(folder)
        with emulate("microbit", folder) as device:
            yield device.port
