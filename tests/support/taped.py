"""Monitors for this machine whose sensors play cycles from a file, and note what was decided on."""

import contextlib
import struct

import numpy as np

from rigwatch.deploy.firmware.acquisition import survey
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.modbus import modbus_sources
from rigwatch.deploy.firmware.parts import storage_files
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.firmware.taping import TapePlanner, taped_channels
from rigwatch.deploy.runtime.streams import device_channels, trigger_of
from support.boards import eventually
from support.devices import HOST_BOARD, WARNINGS, compile_program, running

START, END, COUNTS, FLOAT, LOST, BROKEN, RUSH, REWIND = range(8)
SENSORS = """
#include <stdio.h>
#include "rw_link.h"
#include "rw_monitor.h"
#if RW_TAPE_BYTES
#include "rw_tape.h"
#else
#define rw_tape_is_idle() true
#endif
static FILE *script, *decided;
void rw_sensors_init(void) { script = fopen("script", "rb"); decided = fopen("decided", "wb"); }
static void note(void)
{
    static uint32_t noted;
    if (noted != rw_tallies[0].cycles && !rw_monitor_is_lent()) {
        noted = rw_tallies[0].cycles;
        for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
            const uint16_t own = rw_detectors[detector].features, all = (uint16_t)rw_flag_features(detector);
            for (uint16_t at = 0; at < own || at < all; at++) {
#if RW_DECIDED
                fwrite(&rw_decided[detector][at], 4, 1, decided);
#else
                const float value = rw_monitor_feature(detector, at);
                fwrite(&value, 4, 1, decided);
#endif
            }
        }
        fflush(decided);
    }
}
/* A few deeds whenever the link has caught up, so that no result depends on the computer's speed. */
void rw_sensors_poll(void)
{
    struct { uint16_t deed, channel; float value; } next;
    for (int left = rw_tape_is_idle() && rw_link_is_idle() ? 4 : 0; left > 0; left--) {
        const long at = ftell(script);
        if (fread(&next, sizeof next, 1, script) != 1) {
            fseek(script, at, SEEK_SET);
            return;
        }
        switch (next.deed) {
        case 0: rw_cycle_start(); break;
        case 1: rw_cycle_end(); break;
        case 2: rw_sample_int((uint8_t)next.channel, (int32_t)next.value); break;
        case 3: rw_sample((uint8_t)next.channel, next.value); break;
        case 4: rw_samples_lost(); break;
        case 5: rw_sensor_broken((uint8_t)next.channel); break;
        case 6: left += (int)next.value; break;
        default: rewind(script);
        }
        note();
    }
}
"""


def deed(kind, channel=0, value=0.0):
    return struct.pack("<HHf", kind, channel, value)


def samples_in_time(channels):
    """The deeds for each channel's samples, in the order of their times. Integers go as counts."""
    timed = [
        (at / len(values), number, deed(COUNTS if values.dtype.kind == "i" else FLOAT, number, value))
        for number, values in enumerate(map(np.asarray, channels))
        for at, value in enumerate(values)
    ]
    return [one for *_, one in sorted(timed)]


def cycle(channels, trouble=b""):
    first, *rest = samples_in_time(channels)
    return b"".join([deed(START), first, trouble, *rest, deed(END)])


def planner(monitors, short=(), baud=115_200, shares_bus=False):
    """The channels named in `short` take 16 bits, and the others are floats."""
    channels = [
        one.model_copy(update={"type": "i16" if name in short else "f32"})
        for name, one in zip(device_channels(monitors), taped_channels(monitors, (), False), strict=True)
    ]
    return TapePlanner(monitors, channels, trigger_of(monitors), baud, shares_bus, tables_in_ram=False)


def taped_program(folder, monitors, taping, modbus=None, **options):
    looking, host = survey(monitors), find_board("host")
    constants = {
        **looking.constants,
        "RW_BOUNCE_SAMPLES": 0,
        "RW_MISSED_CYCLES": 0,
        "RW_MODBUS": int(bool(modbus)),
    }
    files = firmware_sources(
        monitors, "host", sensors=True, storage=True, taping=taping, constants=constants, **options
    )
    parts = storage_files(host) | (modbus_sources(modbus, host) if modbus else {})
    files |= {name: text.decode() for name, text in parts.items()} | dict(looking.files)
    files |= {"board.c": HOST_BOARD.read_text(encoding="utf-8"), "sensors.c": SENSORS}
    return compile_program(folder, files, WARNINGS)


class Machine:
    def __init__(self, emulator, folder, monitors):
        self.port, self.reset, self._folder = emulator.port, emulator.reset, folder
        self._width = sum(len((one.unfamiliar or one).features) for one in monitors)

    def play(self, *cycles):
        """Returns once they are decided."""
        before = len(self.decided())
        self.add(b"".join(cycles))
        eventually(lambda: len(self.decided()) == before + len(cycles))

    def repeat(self, *cycles):
        self.add(b"".join([*cycles, deed(REWIND)]))

    def add(self, deeds):
        with (self._folder / "script").open("ab") as script:
            script.write(deeds)

    def decided(self):
        """A row for each cycle: every detector's features, each followed by its flag's."""
        values = np.frombuffer((self._folder / "decided").read_bytes(), "<f4")
        return values[: len(values) // self._width * self._width].reshape(-1, self._width)


@contextlib.contextmanager
def machine(program, monitors):
    """The `program`, with empty storage and nothing played yet."""
    for stored in program.parent.glob("storage*"):
        stored.unlink()
    for name in ("script", "decided"):
        (program.parent / name).write_bytes(b"")
    with running(program) as emulator:
        yield Machine(emulator, program.parent, monitors)


def columns_of(file):
    """Each column's cells that are not empty."""
    names, *rows = (line.split(",") for line in file.read_text(encoding="utf-8").splitlines())
    return {name: np.array([float(row[at]) for row in rows if row[at]]) for at, name in enumerate(names)}
