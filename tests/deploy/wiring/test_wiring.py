"""Wiring files, and the firmware that is generated from them."""

import logging
import time
from dataclasses import replace

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError, StaleError
from rigwatch.core.features.recipe import Calibration
from rigwatch.core.toml_file import read_toml
from rigwatch.deploy.firmware.boards import board_names, find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.survey import CycleSeen, Page, Shape, Watch, setups
from rigwatch.deploy.wiring.effect import resolutions
from rigwatch.deploy.wiring.errors import wired_chain
from rigwatch.deploy.wiring.keys import load_wiring
from rigwatch.deploy.wiring.plan import plan_capture, plan_monitors
from rigwatch.hil_tests.chips.pin_script import PinScript
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.pins.joining import join_cycles
from support.boards import EXAMPLES, eventually, own_board, require
from support.devices import PATIENT, STATISTICS, recipe, sampling_monitor, with_runtime
from support.flags import with_flag
from support.rigs import GATE, on_its_machine, rig_workspace, wiring_file

slow = pytest.mark.slow
BAR = Calibration(gain=0.01, offset=-8)
ADXL345 = 'adxl345 = { cs = "P12", scl = "P13", sdo = "P14", sda = "P15" }\n'


def pressure_monitor(rate=200, calibration=BAR):
    return sampling_monitor(
        [recipe(kind, "PG1", rate=rate, calibration=calibration) for kind in STATISTICS[:7]]
    )


def planned(file, monitor=None, board="microbit"):
    return plan_monitors(load_wiring(file), file, find_board(board).adc, [monitor or pressure_monitor()], ())


def written(folder, text):
    (folder / "wiring.toml").write_text(text, encoding="utf-8")
    return folder / "wiring.toml"


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"ohms": "ohm"}, r'channels.PG1.ohm: unknown key. Closest: "ohms"'),
        ({", ohms = 150": ""}, "milliamps and ohms go together"),
        ({"150": "250"}, "20 mA would put 5 V on an input that reads up to 3.3 V. Take at most 156 ohms"),
        ({", reads = [-8, 152]": ""}, "a scale needs both"),
        ({"[-8, 152]": "[8, 8]"}, "the two numbers of reads must differ"),
        ({"P0": "P2"}, r'no free analog input "P2". It has P0, P1, P3'),
        ({"P8": "P0"}, "P0 serves channels.PG1 too"),
        ({"PG1 =": "PG3 ="}, '"PG1" is needed, and is not wired'),
        ({GATE: ""}, "cycle: missing"),
        ({"while_high": "while_hi"}, r'cycle: while_hi: unknown key. Closest: "while_high"'),
        ({'"Stroke" }': '"PG2" }'}, "must be a digital pin"),
        ({'"P0",': '"P0", rate = 100,'}, "designed for 200 a second"),
        ({'pin = "P8"': 'axis = "x"'}, r"needs an \[adxl345\] table"),
    ],
    ids=lambda value: "" if isinstance(value, str) else next(iter(value)).strip(' ,"')[:12],
)
def test_a_slip_is_named_with_its_file(tmp_path, changes, told):
    with pytest.raises(InputError, match=f"wiring.toml: .*{told}"):
        planned(wiring_file(tmp_path, changes))


@pytest.mark.parametrize(
    ("wire", "volts", "bars"),
    [
        ("milliamps = [4, 20], ohms = 150, reads = [0, 160]", [0.6, 1.8, 3.0], [0, 80, 160]),
        ("volts = [0, 10], divider = 0.25, reads = [100, 0]", [0, 1.0, 2.5], [100, 60, 0]),
    ],
    ids=["loop", "divided voltage, falling"],
)
@pytest.mark.parametrize("calibration", [BAR, Calibration()], ids=["counts", "bar"])
def test_signals_read_as_the_sensors_data_sheet_says(tmp_path, wire, volts, bars, calibration):
    file = written(tmp_path, f'cycle = {{ window = 50 }}\nchannels.PG1 = {{ input = "p0", {wire} }}')
    (source,) = planned(file, pressure_monitor(calibration=calibration)).inputs
    recorded = (np.array(bars) - calibration.offset) / calibration.gain
    assert source.signal(recorded) == pytest.approx(volts, abs=1e-9)
    assert source.delivered(recorded) == pytest.approx(recorded, abs=0.53 * abs(source.gain))
    assert source.whole == (calibration == BAR)


LOOP = 'input = "P0", milliamps = [4, 20], ohms = 150, reads = [0, 160]'


def one_wire(folder, wire, top=""):
    return written(folder, f"{top}\nrate = 200\ncycle = {{ window = 50 }}\nchannels.PG1 = {{ {wire} }}")


@pytest.mark.parametrize(
    ("wire", "top", "volts", "band_gap", "tolerance"),
    [
        (LOOP, "", 3.6, True, 0.02),
        (LOOP, "reference = 3.55", 3.55, True, 0.005),
        (LOOP, "reference = 3.21", 3.21, False, 0.005),
        ('input = "P0"', "", 3.3, False, 0.05),
        ('input = "P0", volts = [0, 3.3], reads = [0, 90]', "", 3.3, False, 0.05),
    ],
    ids=["loop", "measured band gap", "measured supply", "bare counts", "potentiometer"],
)
def test_a_microbit_takes_its_band_gap_unless_the_wiring_means_the_supply(
    tmp_path, wire, top, volts, band_gap, tolerance
):
    scale = planned(one_wire(tmp_path, wire, top)).scale
    assert (scale.volts, scale.band_gap, scale.tolerance) == (volts, band_gap, tolerance)


@pytest.mark.parametrize("captured_with", ["reference = 3.3", ""], ids=["supply", "band gap"])
def test_captured_counts_keep_their_reference(tmp_path, captured_with):
    file = one_wire(tmp_path, LOOP, captured_with)
    capture, (channel,) = plan_capture(load_wiring(file), file, find_board("microbit").adc)
    told = Calibration(gain=float(f"{channel.gain:.7g}"), offset=float(f"{channel.offset:.7g}"))
    monitor = planned(one_wire(tmp_path, LOOP), pressure_monitor(calibration=told))
    assert monitor.scale.band_gap == capture.scale.band_gap == (not captured_with)
    assert monitor.inputs[0].delivered(np.arange(200.0, 900)).tolist() == list(range(200, 900))


def test_a_converters_noise_is_not_added_again_to_its_own_capture(tmp_path):
    file, adc = one_wire(tmp_path, LOOP.replace("P0", "GP26")), find_board("pico").adc
    _, (channel,) = plan_capture(load_wiring(file), file, adc)
    told = Calibration(gain=float(f"{channel.gain:.7g}"), offset=float(f"{channel.offset:.7g}"))
    own, other = (
        wired_chain(load_wiring(file), file, adc, pressure_monitor(calibration=one).recipe).converters["PG1"]
        for one in (told, BAR)
    )
    assert own.noise == 0 < other.noise


def test_a_variant_keeps_the_band_gap_unless_it_has_its_own_converter(tmp_path):
    folder = own_board(tmp_path, "microbit", "adc.volts = 3.3")
    assert planned(one_wire(tmp_path, LOOP), board=folder).scale.volts == 3.6
    (folder / "parts").mkdir()
    (folder / "parts/rw_board_adc.c").touch()
    assert planned(one_wire(tmp_path, LOOP), board=folder).scale.volts == 3.3


def test_a_divider_is_held_against_what_the_converter_can_be_fed_through(tmp_path, caplog):
    def divided(by, board="microbit"):
        wire = f'input = "P0", volts = [0, 10], divider = {by}, reads = [0, 160]'
        return planned(one_wire(tmp_path, wire), board=board).inputs[0]

    with pytest.raises(InputError, match=r"PG1.divider: .* through 7,500 ohms, .* 1,000 at most"):
        divided([30_000, 10_000])
    assert divided([30_000, 10_000], "microbit_v2").has_scale
    assert divided([3000, 1000]) == divided(0.25)
    assert caplog.text.count("must not exceed 1,000 ohms") == 1


@pytest.mark.parametrize("cycle", ["window = 500", 'while_high = "Stroke"'], ids=["window", "gate"])
def test_a_timeout_must_outlast_the_cycle_that_the_wiring_times(tmp_path, cycle):
    wires = 'channels.PG1.input = "P0"\nchannels.Stroke.pin = "P8"'
    file = written(tmp_path, f"rate = 200\ncycle = {{ {cycle} }}\n{wires}")
    limits = {"PG1": {"min_samples": 500 if "while" in cycle else 2}}
    monitor = with_runtime(pressure_monitor(rate=None), timeout=2, limits=limits)
    with pytest.raises(InputError, match=r"runtime\.timeout: 2 s .* takes 2\.5 s"):
        build_firmware([monitor], "microbit", tmp_path / "out", acquisition=planned(file, monitor))


def test_stored_records_pass_only_on_the_wiring_that_they_were_made_on(tmp_path, monkeypatch):
    files = {}
    monkeypatch.setattr(
        "rigwatch.deploy.firmware.build._build",
        lambda record, _, runtime, *__: files.update(runtime) or record,
    )

    def seed(pin="A0", reads="0, 160", kind="mean"):
        wire = f'channels.PG1 = {{ input = "{pin}", volts = [0, 5], reads = [{reads}] }}'
        file = written(tmp_path, f"storage = true\ncycle = {{ window = 50 }}\n{wire}")
        monitor = sampling_monitor([recipe(kind, "PG1", rate=20, calibration=BAR)])
        build_firmware([monitor], "uno", tmp_path, acquisition=planned(file, monitor, "uno"))
        return next(line for line in files["rw_config.h"].splitlines() if "RW_STORE_CHANNELS" in line)

    assert seed(kind="max") == seed()
    assert len({seed(), seed(reads="0, 100"), seed(reads="10, 170"), seed(pin="A1")}) == 4


@pytest.mark.slow
def test_build_says_what_the_converter_does_and_goes_stale_with_its_wiring(rigwatch, tmp_path):
    work, file = rig_workspace(tmp_path), wiring_file(tmp_path)
    status, out, _ = rigwatch("build", work, "--wiring", file)
    assert (status, "in steps of 0.234; the recordings have steps of 0.01" in out) == (0, True)
    assert "of the processor at 200 samples a second" in out
    file.write_text(file.read_text(encoding="utf-8") + "# a remark", encoding="utf-8")
    workflow.emulate(work)
    wiring_file(tmp_path, {"150": "120"})
    with pytest.raises(StaleError, match=r"wiring.toml has changed .* --wiring"):
        workflow.emulate(work)


@slow
def test_a_far_coarser_converter_is_refused(tmp_path):
    work = rig_workspace(tmp_path)
    assert workflow.build(work, wiring=wiring_file(tmp_path)).wiring_effect
    with pytest.raises(InputError, match="steps are too coarse"):
        workflow.build(work, wiring=wiring_file(tmp_path, {"152]": "20000]"}))


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({", milliamps = [4, 20], ohms = 150, reads = [-8, 152]": ""}, "as wired it reads -8 to 2.23"),
        ({GATE: "cycle = { window = 30 }"}, "gives PG1 30 samples, and the monitor needs 55 to 66"),
    ],
    ids=["counts of another converter", "short cycles"],
)
def test_a_wiring_that_cannot_give_the_recordings_is_refused(tmp_path, changes, told):
    with pytest.raises(InputError, match=told):
        workflow.build(rig_workspace(tmp_path), wiring=wiring_file(tmp_path, changes))


def test_an_input_without_a_scale_is_refused_for_recordings_that_are_not_counts(tmp_path):
    monitor = pressure_monitor(calibration=Calibration())
    acquisition = planned(written(tmp_path, 'cycle = { window = 50 }\nchannels.PG1.input = "P0"'), monitor)
    bars, recipes = np.linspace(20, 90, 100).reshape(2, 50), {"PG1": monitor.recipe[0]}
    chain = wired_chain(acquisition.wiring, acquisition.file, find_board("microbit").adc, monitor.recipe)
    assert list(resolutions(acquisition, chain, recipes, [{"PG1": one} for one in bars.round()]))
    with pytest.raises(InputError, match=r"channels.PG1: has no scale"):
        list(resolutions(acquisition, chain, recipes, [{"PG1": one} for one in bars]))


@slow
def test_a_wired_board_that_has_no_time_for_the_flag_goes_without(tmp_path):
    bands = [(at / 32, (at + 1) / 32) for at in range(1, 15)]
    for rate, included in ((200, True), (4000, False)):
        own = recipe("mean", "PG1", rate=rate, calibration=BAR)
        further = [
            own.model_copy(update={"feature": str(one), "statistic": "frequency_band", "frequency_band": one})
            for one in bands
        ]
        monitor = with_flag(sampling_monitor([own], limits={"PG1": {"min_samples": rate}}), further)
        wired = planned(wiring_file(tmp_path), monitor)
        record = build_firmware([monitor], "microbit", tmp_path / "image", acquisition=wired)
        assert (record.unfamiliar, record.storage, record.processor_load.is_sustained) == (
            included,
            True,
            True,
        )
    with pytest.raises(InputError, match=r"cannot keep up.*without the unfamiliar flag"):
        build_firmware([monitor], "microbit", tmp_path / "image", acquisition=wired, unfamiliar=True)


def test_a_rate_beyond_the_board_is_refused_if_generated_and_else_a_warning(tmp_path, caplog):
    fast = pressure_monitor(rate=1e6)
    with pytest.raises(InputError, match="microbit cannot keep up: 1,000,000 samples a second"):
        build_firmware([fast], "microbit", tmp_path, acquisition=planned(wiring_file(tmp_path), fast))
    (tmp_path / "own.c").write_text(
        '#include "rw_sensors.h"\nvoid rw_sensors_init(void) {}\nvoid rw_sensors_poll(void) {}'
    )
    with caplog.at_level(logging.WARNING):
        record = build_firmware([fast], "microbit", tmp_path, sources=[tmp_path / "own.c"])
    assert (record.processor_load.share > 50, "cannot keep up" in caplog.text) == (True, True)


@slow
@pytest.mark.parametrize("board", [name for name in board_names() if find_board(name).adc])
def test_every_board_with_a_converter_builds_both_firmwares(tmp_path, board):
    if board == "uno":
        require(board)
    adc = find_board(board).adc
    cs, scl, sda, sdo, gate = [name for name in adc.digital_pins if name not in adc.pins][:5]
    file = written(
        tmp_path,
        f'rate = 100\n{GATE}\n[adxl345]\ncs = "{cs}"\nscl = "{scl}"\nsda = "{sda}"\nsdo = "{sdo}"\n'
        "level_shifter = true\n"
        f'[channels]\nStroke.pin = "{gate}"\nShake.axis = "z"\nPG1.input = "{next(iter(adc.pins))}"\n',
    )
    monitor = sampling_monitor([recipe("std", "PG1", rate=200), recipe("rms", "Shake", rate=100)])
    records = (
        build_firmware([monitor], board, tmp_path / "image", acquisition=planned(file, monitor, board)),
        workflow.build(tmp_path, board=board, wiring=file, capture=True),
    )
    assert [(one.sensors, one.memory.stack is not None) for one in records] == [(True, True)] * 2


@pytest.mark.slow
def test_a_capture_records_counts_and_gives_the_study_their_scale(tmp_path):
    work, file = rig_workspace(tmp_path), wiring_file(tmp_path, {GATE: f"{GATE}\nrate = 200"})
    workflow.build(work, wiring=file, capture=True)
    with on_its_machine(work, file, lambda cycle: cycle | {"PG2": np.full(60, 5800.0)}, capture=True) as port:
        workflow.record(port, tmp_path / "new", label="healthy", cycles=1)
    table = np.genfromtxt(next((tmp_path / "new").rglob("*.csv")), delimiter=",", names=True)
    scale = read_toml(tmp_path / "new" / "study.toml")["sensors"]["PG2"]["calibration"]
    assert (len(table), table.dtype.names) == (60, ("PG1", "PG2"))
    assert scale["gain"] * table["PG2"] + scale["offset"] == pytest.approx(50, abs=0.12)
    (source,) = planned(file, pressure_monitor(calibration=Calibration(**scale))).inputs
    assert source.delivered(table["PG1"]).tolist() == table["PG1"].tolist()


def half_a_row_later(script):
    """At 600 a second, ticks fall just before the rows' ends, and serial traffic can delay one past that."""
    rows = np.frombuffer(script.table, "<f4").reshape(-1, len(script.columns))
    return replace(script, rate=2 * script.rate, table=np.roll(rows.repeat(2, axis=0), 1, axis=0).tobytes())


def running_on(folder, monitor, file, cycles, played=lambda script: script):
    acquisition = planned(file, monitor)
    build_firmware([monitor], "microbit", folder / "image", acquisition=acquisition)
    played(join_cycles(acquisition, cycles).script()).save(folder / "image")
    return emulate("microbit", folder / "image")


@pytest.mark.slow
def test_a_loop_reads_the_same_on_a_low_supply(tmp_path):
    monitor = sampling_monitor([recipe("mean", "PG1", rate=200)])
    acquisition, shape = planned(one_wire(tmp_path, LOOP), monitor), Shape(1, (1,))
    build_firmware([monitor], "microbit", tmp_path / "image", acquisition=acquisition)
    PinScript(columns=[("analog", 4)], table=np.float32(2.4).tobytes(), supply=3.2).save(tmp_path / "image")
    with emulate("microbit", tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        for request in setups([Watch()]):
            device.ask(request)
        while not (pages := [Page.unpack(device.ask(request)) for request in shape.reads(0)])[0].cycle:
            time.sleep(0.05)
    assert CycleSeen.unpack(pages, shape).detectors[0].features[0] == pytest.approx(120, abs=0.2)


@slow
@pytest.mark.parametrize(
    ("wire", "broken"),
    [
        ('input = "P0", milliamps = [4, 20], ohms = 150, reads = [4, 20]', 3.5),
        ('input = "P0", milliamps = [4, 20], ohms = 150, reads = [4, 20]', 21.2),
        ('axis = "x", g = [0, 1], reads = [0, 2]', np.nan),
    ],
    ids=["open loop", "shorted loop", "unplugged accelerometer"],
)
def test_a_broken_sensor_is_a_sensor_fault_until_it_is_mended(tmp_path, wire, broken):
    monitor = sampling_monitor([recipe("mean", "PG1", rate=200)], latch=False)
    file = written(tmp_path, f'{GATE}\n{ADXL345}channels = {{ Stroke.pin = "P8", PG1 = {{ {wire} }} }}')
    cycles = [{"PG1": np.resize(values, 100)} for values in ([3.8, 20.5],) * 3 + ([broken],) * 3]
    seen = []
    with running_on(tmp_path, monitor, file, cycles) as running, connect(running.port, **PATIENT) as device:

        def has_broken_and_mended():
            if (status := device.status()).cycles:
                seen.extend({status.state == "sensor_fault"} - set(seen[-1:]))
            return seen[-3:] == [False, True, False]

        assert eventually(has_broken_and_mended)


@slow
def test_channels_keep_their_own_rates_and_scales(tmp_path):
    monitor = sampling_monitor([recipe("mean", "a", rate=300), recipe("max", "b", rate=200)])
    channels = 'Stroke.pin = "P8"\na.input = "P0"\nb = { input = "P1", volts = [0, 3.3], reads = [0, 1] }'
    file = written(tmp_path, f"{GATE}\n[channels]\n{channels}")
    cycles, shape = [{"a": np.arange(90.0), "b": np.linspace(0, 0.5, 60)}], Shape(2, (2,))
    board = running_on(tmp_path, monitor, file, cycles, half_a_row_later)
    with board as running, connect(running.port, **PATIENT) as device:
        for request in setups([Watch(), Watch()]):
            device.ask(request)
        while not (pages := [Page.unpack(device.ask(request)) for request in shape.reads(0)])[0].cycle:
            time.sleep(0.05)
    seen = CycleSeen.unpack(pages, shape)
    assert [one.length for one in seen.channels] == [90, 60]
    assert [(one.length - 1) / one.micros * 1e6 for one in seen.channels] == pytest.approx(
        [300, 200], rel=0.005
    )
    assert seen.detectors[0].features.tolist() == [44.5, 0.5]


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"slice": (30, 150), "rate": 100}, "cycles of a second are too short"),
        ({"rate": 100}, "another converter"),
    ],
    ids=["length", "scale"],
)
def test_the_example_refuses_a_monitor_that_it_would_misfeed(tmp_path, changes, told):
    monitor = sampling_monitor(
        [recipe("mean", **changes)], limits={"a": {"low": 0, "high": 1000 if "slice" in changes else 16000}}
    )
    with pytest.raises(InputError, match=told):
        build_firmware([monitor], "microbit", tmp_path, sources=[EXAMPLES / "microbit_adc.c"])
