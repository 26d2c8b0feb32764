"""What a sample costs on an emulated Cortex-M0 and Uno, through `rw_sample` and `rw_sample_int`.

Each image is the real runtime, compiled as `build` compiles it. Samples are noise over all 16 bits. On the
M0, Unicorn counts the instructions from the call to its return, and clocks follow from Arm's timing table.
On the Uno, simavr counts clocks, and the loop that makes the calls is taken off.

With --estimates, it gives every case beside the clocks that `build` assumes for it.

With --taping, it gives what a sample costs more when its cycle is kept, and when a host also listens. With
--workspace, it gives the same for that workspace's own Cortex-M0 image, on a healthy cycle.

With --cmsis, the same samples go through CMSIS-DSP's nearest routines. It takes the unpacked source package
of cmsisdsp, from `pip download --no-binary cmsisdsp cmsisdsp`.
"""

import argparse
import struct
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import serial
from printing import print_table

from rigwatch.core.features.filters import band_pass
from rigwatch.core.features.recipe import THESIS_STATISTICS, FeatureRecipe, Segment
from rigwatch.core.features.trigger import Trigger
from rigwatch.core.models.compensation import fit_effects
from rigwatch.core.models.detector import Detector, new_detector
from rigwatch.core.models.distance import Cloud
from rigwatch.core.models.model import Model
from rigwatch.core.models.settings import TreeSettings
from rigwatch.core.models.tree import LEAF, Tree, singles
from rigwatch.core.monitor import Flag, Monitor
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.deploy.capture.channels import CaptureChannel
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.build import build_firmware, compile_image
from rigwatch.deploy.firmware.build_record import last_build
from rigwatch.deploy.firmware.image import Image
from rigwatch.deploy.firmware.taping import TapePlanner, Taping
from rigwatch.deploy.firmware.toolchains import find_compiler
from rigwatch.deploy.runtime.streams import device_channels, plan_streams
from rigwatch.deploy.wiring.load import Work, decision_clocks, sample_clocks, with_taping
from rigwatch.hil_tests.emulators import emulate
from rigwatch.workflow.workspace import Workspace

SAMPLES = 256
RAM, RETURN = 0x20000000, 0x3FF00
NOISE = np.random.default_rng(0).integers(-32768, 32768, SAMPLES)

MAIN = """
#include "rw_board.h"
#include "rw_trigger.h"
#if RW_TAPE_BYTES
#include "rw_tape.h"
#endif
void rw_sensors_init(void) {}
void rw_sensors_poll(void) {}
static volatile float value;
static volatile int32_t counts;
static void report(uint32_t micros)
{
    for (int at = 0; at < 32; at += 8) rw_board_send((uint8_t)(micros >> at));
}
static void cycle(int way)
{
    uint32_t began, seed = 1;
#if RW_TAPE_BYTES
    rw_link_host.session++; /* which empties the queue */
    rw_tape_stream(&rw_link_request);
#endif
    if (!RW_TRIGGER || way == 1) rw_take_start();
    rw_board_watchdog();
    began = rw_board_micros();
    for (int at = 0; at < %d; at++) {
        seed = seed * 1664525ul + 1013904223ul;
        counts = (int16_t)(seed >> 16);
        value = (float)counts;
        if (way == 1) rw_sample(0, value);
        if (way == 2) rw_sample_int(0, counts);
    }
    report(rw_board_micros() - began);
    began = rw_board_micros();
    rw_take_end();
    report(rw_board_micros() - began);
}
int main(void)
{
    rw_setup();
    while (rw_may_sleep() || rw_board_micros() < 500000ul) rw_board_watchdog();
    cycle(0);
    cycle(2);
    cycle(1);
    for (;;) rw_board_watchdog();
}
"""

CMSIS = """
#include "dsp/filtering_functions.h"
#include "dsp/statistics_functions.h"
q15_t block[%(n)d], filtered[%(n)d];
static q15_t results[5], state[4];
static const q15_t coefficients[] = {%(coefficients)s};
static const arm_biquad_casd_df1_inst_q15 filter = {1, state, coefficients, 1};
__attribute__((noinline)) void statistics(void)
{
    arm_mean_q15(block, %(n)d, results);
    arm_var_q15(block, %(n)d, results + 1);
    arm_min_no_idx_q15(block, %(n)d, results + 2);
    arm_max_no_idx_q15(block, %(n)d, results + 3);
}
__attribute__((noinline)) void frequency_band(void)
{
    q63_t power;
    arm_biquad_cascade_df1_q15(&filter, block, filtered, %(n)d);
    arm_power_q15(filtered, %(n)d, &power);
    results[4] = (q15_t)power;
}
void rw_receive(uint8_t byte) { (void)byte; }
int main(void) { statistics(); frequency_band(); return 0; }
"""


class Cost(NamedTuple):
    instructions: float | None
    clocks: float
    ending: float
    """Clocks from the end of the cycle to its decision."""


def recipe(statistic: str, **fields) -> FeatureRecipe:
    return FeatureRecipe(feature=f"{statistic} {fields}", channel="a", statistic=statistic, **fields)


def cases() -> dict[str, Monitor]:
    seven = [recipe(name) for name in THESIS_STATISTICS]
    bands = [recipe("frequency_band", frequency_band=(at / 8, (at + 1) / 8)) for at in range(4)]
    eighths = [recipe("std", segment=Segment(number=at, parts=8, length=SAMPLES)) for at in range(1, 9)]
    many = seven + [
        recipe(name, segment=one.segment) for one in eighths for name in ("mean", "std", "min", "max")
    ]
    endless = Trigger(channel="a", kind="moves_by", level=1, rearm=1, before=0, samples=10**6)
    return {
        "min": monitor_of([recipe("min")]),
        "mean": monitor_of([recipe("mean")]),
        "std": monitor_of([recipe("std")]),
        "skewness": monitor_of([recipe("skewness")]),
        "slope": monitor_of([recipe("slope")]),
        "seven statistics": monitor_of(seven),
        "and a frequency band": monitor_of(seven + bands[1:2]),
        "and four": monitor_of(seven + bands),
        "and 8 segments": monitor_of(seven + eighths),
        "and a trigger": monitor_of(seven, endless),
        "a distance over 7": as_distance(monitor_of(seven)),
        "over 39": as_distance(monitor_of(many)),
        "compensated": as_distance(monitor_of(many), compensate=True),
        "a tree over 39": monitor_of(many),
        "a flag over 39": with_flag(monitor_of(seven), many),
    }


def distance_over(features: tuple[str, ...], compensate: bool = False) -> Detector:
    """Every cycle alarms, so the monitor also finds what moved most."""
    rows, every = np.random.default_rng(0).normal(0, 1e4, (400, len(features))), np.arange(len(features))
    effects = fit_effects(singles(rows), [0], every[1:].tolist()) if compensate else ()
    return new_detector(Model((), Cloud.of(singles(rows)).distance(every), effects), features, 2.0**-15)


def as_distance(monitor: Monitor, compensate: bool = False) -> Monitor:
    return monitor.model_copy(update=dict(distance_over(monitor.features, compensate)))


def with_flag(monitor: Monitor, recipes: list[FeatureRecipe]) -> Monitor:
    flag = Flag(**dict(distance_over(tuple(one.feature for one in recipes))), recipe=tuple(recipes))
    return monitor.model_copy(update={"unfamiliar": flag})


def monitor_of(recipes: list[FeatureRecipe], trigger: Trigger | None = None) -> Monitor:
    """Its tree is a chain with a split on each feature."""
    nodes = [
        node
        for at in range(len(recipes))
        for node in ((at, 0.0, False, 2 * at + 1, 2 * at + 2, 0.0, 1), (LEAF, 0.0, False, LEAF, LEAF, 0.0, 1))
    ]
    columns = zip(*nodes, (LEAF, 0.0, False, LEAF, LEAF, 1.0, 1), strict=True)
    names = ("feature", "threshold", "missing_left", "left", "right", "score", "cycles")
    detector = new_detector(
        Model((Tree(**dict(zip(names, columns, strict=True))),)), [r.feature for r in recipes], 0.5
    )
    return Monitor.model_construct(
        **dict(detector),
        recipe=tuple(recipes),
        settings=TreeSettings(),
        runtime=RuntimeSettings(storage=False),  # this core has no flash controller to wait for
        config_id="1" * 8,
        recipe_id="1" * 16,
        trigger=trigger,
    )


class CortexM0:
    """Calls functions of an image, and counts what they execute."""

    def __init__(self, image: Image) -> None:
        from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_THUMB, Uc, arm_const

        self.image, self.arm, self.core = image, arm_const, Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        for origin, size in ((0, 1 << 18), (RAM, 1 << 14), (0x40000000, 1 << 20), (0x50000000, 1 << 12)):
            self.core.mem_map(origin, size)
        self.core.mem_write(0, image.binary)
        self.core.hook_add(UC_HOOK_CODE, lambda _, address, size, __: self.trace.append((address, size)))
        self.trace: list[tuple[int, int]] = []
        self.core.reg_write(self.arm.UC_ARM_REG_SP, RAM + (1 << 14))
        self.core.emu_start(image.address_of("rw_reset") | 1, image.address_of("main"))

    def call(self, name: str, first: int = 0, second: int = 0) -> np.ndarray:
        """Instructions and clocks, with three for the caller's two arguments and its call."""
        self.trace = []
        for register, value in {"R0": first, "R1": second & 0xFFFFFFFF, "LR": RETURN | 1}.items():
            self.core.reg_write(getattr(self.arm, f"UC_ARM_REG_{register}"), value)
        self.core.emu_start(self.image.address_of(name) | 1, RETURN, count=10**7)
        assert self.core.reg_read(self.arm.UC_ARM_REG_PC) == RETURN, f"{name} does not return"
        after = [address for address, _ in self.trace[1:]] + [RETURN]
        clocks = sum(self.clocks(*step, to) for step, to in zip(self.trace, after, strict=True))
        return np.array([len(self.trace) + 3, clocks + 6])

    def clocks(self, address: int, size: int, to: int) -> int:
        """With the single-cycle multiplier and no wait states, as in the nRF51."""
        (code,) = struct.unpack_from("<H", self.image.binary, address)
        if size == 4:
            return 4
        if code & 0xF600 == 0xB400:  # push and pop
            return 1 + (code & 0x1FF).bit_count() + 2 * (to != address + 2)
        if code >> 12 == 0xC:
            return 1 + (code & 0xFF).bit_count()
        return 3 if to != address + 2 else 2 if 0x48 <= code >> 8 <= 0x9F else 1


def on_m0(folder: Path, monitor: Monitor, whole: bool, samples: int, listening: bool) -> Cost:
    core = CortexM0(Image((folder / "monitor.elf").read_bytes()))
    if listening:
        core.call("rw_tape_stream", core.image.address_of("rw_link_request"))
    if not monitor.trigger:
        core.call("rw_cycle_start")
    words = NOISE if whole else NOISE.astype(np.float32).view(np.uint32)
    total = sum(
        core.call("rw_sample_int" if whole else "rw_sample", 0, word) for word in words[:samples].tolist()
    )
    return Cost(*total / samples, core.call("rw_take_end" if monitor.trigger else "rw_cycle_end")[1])


def measure(
    monitor: Monitor, board: str, taping: Taping | None = None, samples: int = SAMPLES
) -> dict[bool, Cost]:
    """By whether the samples are whole counts."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.object(TapePlanner, "within", return_value=taping),
    ):
        folder = Path(scratch)
        (folder / "rw_main.c").write_text(MAIN % samples, encoding="utf-8")
        record = build_firmware(
            [monitor], board, folder, sources=[folder / "rw_main.c"], unfamiliar=bool(monitor.unfamiliar)
        )
        assert record.taping == taping
        if board != "uno":
            return {
                whole: on_m0(folder, monitor, whole, samples, bool(taping and taping.queue))
                for whole in (False, True)
            }
        with emulate(board, folder) as uno, serial.serial_for_url(uno.port, timeout=60) as port:
            loop, _, *times = (16 * micros for micros in struct.unpack("<6I", port.read(24)))
    return {
        True: Cost(None, (times[0] - loop) / samples, times[1]),
        False: Cost(None, (times[2] - loop) / samples, times[3]),
    }


def summary() -> None:
    rows = []
    for name in ("std", "seven statistics", "and a frequency band", "and 8 segments", "and a trigger"):
        m0, uno = (measure(cases()[name], board) for board in ("microbit", "uno"))
        pairs = ((m0, "instructions"), (m0, "ending"), (uno, "clocks"))
        cells = (f"{getattr(cost[True], key):,.0f}; {getattr(cost[False], key):,.0f}" for cost, key in pairs)
        rows.append([name, *cells])
    print_table(["Features", "Cortex-M0 instructions", "Its clocks at a cycle's end", "Uno clocks"], rows)


def taping_costs(board: str, samples: int = 40) -> None:
    """Few samples, so that an Uno's queue and slots hold them all."""
    monitor, is_avr = cases()["std"], find_board(board).architecture == "avr"
    plain = measure(monitor, board, samples=samples)
    for kind, queue in product(("i16", "f32"), (0, 256)):
        channels = (CaptureChannel(name="a", rate=0, type=kind),)
        taping = Taping(queue=queue, cycles=(1,), votes=(1,), sample_bytes=208, features=1, channels=channels)
        for whole, cost in measure(monitor, board, taping, samples).items():
            if whole or kind == "f32":
                work = with_taping(Work(1, {"a": 0}), {"a": whole != (kind == "i16")}, bool(queue), 1, is_avr)
                way = "rw_sample_int" if whole else "rw_sample"
                print(
                    f"{'kept and streamed' if queue else 'kept':22}{way:14}"
                    f"as {kind}{cost.clocks - plain[whole].clocks:+6.0f} [{work.sample['a']:5}] clocks"
                    f"{cost.ending - plain[whole].ending:+7.0f} [{work.decision:6.0f}] at the end"
                )


def workspace_costs(root: Path) -> None:
    """Its monitor in an image without generated sampling, whose functions can be called one by one."""
    workspace = Workspace.open(root)
    (monitor,), snapshot = workspace.monitors(), workspace.snapshot()
    names, own = device_channels([monitor]), last_build(workspace.firmware_dir("microbit")).taping
    (cycle,) = iter_samples(snapshot, snapshot.design.take(np.flatnonzero(~snapshot.design.fault)[:1]), names)
    monitor = monitor.model_copy(update={"runtime": monitor.runtime.model_copy(update={"storage": False})})
    roomy = own.model_copy(update={"queue": 2048, "cycles": (1,)})  # nothing empties the queue here
    for name, taping, listening in (
        ("without", None, False),
        ("kept", roomy, False),
        ("and streamed", roomy, True),
    ):
        with (
            tempfile.TemporaryDirectory() as scratch,
            mock.patch.object(TapePlanner, "within", return_value=taping),
        ):
            (main := Path(scratch, "rw_main.c")).write_text(MAIN % SAMPLES, encoding="utf-8")
            build_firmware([monitor], "microbit", Path(scratch), sources=[main], unfamiliar=True)
            core = CortexM0(Image(Path(scratch, "monitor.elf").read_bytes()))
        if listening:
            core.call("rw_tape_stream", core.image.address_of("rw_link_request"))
        core.call("rw_cycle_start")
        costs = [
            core.call("rw_sample_int", at, int(value)) for at, one in enumerate(names) for value in cycle[one]
        ]
        instructions, clocks = np.mean(costs, axis=0)
        ending = core.call("rw_cycle_end")[1]
        print(f"{name:22}{instructions:6.0f} instr.{clocks:6.0f} clocks{ending:8} at the end")


def cmsis(source: Path) -> None:
    """It has no skewness or kurtosis, and needs the whole cycle in memory."""
    (b0, _, b2), (_, a1, a2) = band_pass(0.125, 0.25).polynomials
    coefficients = ", ".join(str(round(value * 2**14)) for value in (b0, 0, 0, b2, -a1, -a2))
    routines = ["mean", "var", "min_no_idx", "max_no_idx", "power", "biquad_cascade_df1"]
    board = find_board("microbit")
    files = board.sources() | {"main.c": (CMSIS % {"n": SAMPLES, "coefficients": coefficients}).encode()}
    files |= {f"{name}.c": next(source.rglob(f"arm_{name}_q15.c")).read_bytes() for name in routines}
    files["rw_board.h"] = (Path(__file__).parents[1] / "firmware_templates/runtime/rw_board.h").read_bytes()
    files |= {"string.h": b"#define memcpy __builtin_memcpy\n", "math.h": b""}  # all that it takes of libc
    compiler = find_compiler(board, "gcc")
    include = next(source.rglob("arm_math.h")).parent
    for level in ("-Os", "-O3"):
        flags = (
            *compiler.flags,
            level,
            "-w",
            "-D__GNUC_PYTHON__",
            f"-I{include}",
            f"-I{include.with_name('PrivateInclude')}",
        )
        core = CortexM0(
            Image(compile_image(files, board, type(compiler)(compiler.name, compiler.command, flags)))
        )
        core.core.mem_write(core.image.address_of("block"), NOISE.astype("<i2").tobytes())
        for name, ram in (("statistics", 2 * SAMPLES), ("frequency_band", 2 * SAMPLES + 8)):
            instructions, clocks = core.call(name) / SAMPLES
            print(f"CMSIS-DSP, gcc {level}, {name:15}{instructions:6.0f} instr.{clocks:6.0f} clocks{ram:6} B")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", nargs="*", default=["microbit", "uno"], choices=["microbit", "uno"])
    parser.add_argument("--cases", nargs="+", default=list(cases()), choices=list(cases()))
    parser.add_argument("--cmsis", type=Path)
    parser.add_argument("--estimates", action="store_true")
    parser.add_argument("--taping", action="store_true")
    parser.add_argument("--workspace", type=Path)
    options = parser.parse_args()
    if options.workspace:
        workspace_costs(options.workspace)
        return
    if not (options.estimates or options.taping or options.cmsis):
        summary()
        return
    for board in options.boards:
        core = find_board(board).architecture
        print(f"\n{board}: per sample, and per cycle's end; `build` estimates the clocks in brackets")
        if options.taping:
            taping_costs(board)
        for name in () if options.taping else options.cases:
            monitor = cases()[name]
            for whole, cost in measure(monitor, board).items():
                each, end = (
                    sample_clocks([monitor], core, whole)["a"],
                    decision_clocks([monitor], core, whole),
                )
                way, steps = "rw_sample_int" if whole else "rw_sample", cost.instructions
                print(
                    f"{name:22}{way:14}{f'{steps:6.0f} instr.' if steps else ''}"
                    f"{cost.clocks:6.0f} [{each:5}] clocks{cost.ending:7.0f} [{end:6}] at the end"
                    f"{4 * plan_streams([monitor], whole).words:5} B of sums"
                )
    if options.cmsis:
        cmsis(options.cmsis)


if __name__ == "__main__":
    main()
