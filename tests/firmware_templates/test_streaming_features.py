"""The compiled runtime's statistics against the host's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigwatch.core.errors import DeviceError
from rigwatch.core.features.recipe import Calibration
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.link.client import connect
from rigwatch.hil_tests.checks.replay import replay
from rigwatch.hil_tests.emulators import emulate
from support.devices import (
    PATIENT,
    STATISTICS,
    connected,
    host_program,
    on_host_board,
    recipe,
    sampling_monitor,
)
from support.monitors import make_monitor
from support.needs import tool

INVERTED = {"slice": (3, 40), "rate": 250.0, "calibration": Calibration(gain=-0.0125, offset=101.5)}
MONITOR = sampling_monitor(
    [*(recipe(name) for name in STATISTICS), *(recipe(name, "b", **INVERTED) for name in STATISTICS)]
)


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    with connected(host_program(tmp_path_factory.mktemp("features"), [MONITOR])) as device:
        yield device


def features_of(device, samples):
    device.cycle([samples, samples])
    return dict(zip(STATISTICS, device.features().tolist(), strict=False))


def hard_cycles(length, seed=0):
    """Quiet signals at high counts, spikes that come first, ramps, steps, and very small and large units."""
    rng = np.random.default_rng(seed)
    noise, time = rng.normal(size=length), np.linspace(0, 1, length)
    signals = [
        np.rint(8300 + 2 * noise),
        np.r_[16383, np.rint(200 + noise[1:])],
        np.rint(16000 * time + noise),
        np.where(time > 0.9, 9000, 100) + np.rint(noise),
        np.rint(-30000 + 100 * np.sin(40 * time)),
        1e-7 * noise,
        1e7 * rng.lognormal(size=length),
        3000 + 0.1 * (np.arange(length) % 2),
    ]
    return [{"a": signal, "b": signal[::2]} for signal in signals]


def test_worked_example(device):
    expected = {
        "mean": 4, "variance": 12.5, "std": 12.5**0.5, "skewness": 1.1384, "kurtosis": 2.788, "min": 1,
        "max": 10, "rms": 26**0.5, "peak_to_peak": 9, "crest": 10 / 26**0.5, "slope": 2,
    }  # fmt: skip
    assert features_of(device, [1, 2, 3, 4, 10]) == pytest.approx(expected, rel=1e-4)


def test_a_flat_signal_has_no_spread_or_shape(device):
    found = features_of(device, [429.1] * 50)
    assert [found[name] for name in ("variance", "std", "skewness", "kurtosis", "slope")] == [0] * 5
    assert features_of(device, [0] * 5)["crest"] == 0


def test_a_small_ripple_on_a_large_level_keeps_its_variance(device):
    assert features_of(device, [3000, 3000.1] * 50)["variance"] == pytest.approx(0.0025, rel=0.02)


@pytest.mark.parametrize("length", [12, 150, 3000])
def test_hard_signals_agree_within_the_tolerance(device, length):
    result = replay(device, [MONITOR], hard_cycles(length))
    assert (result.problems, result.cycles, result.sensor_faults) == ((), 8, 0)
    assert 0 < result.worst_error < 0.5


@pytest.mark.slow
def test_long_cycles_agree_within_the_tolerance(device):
    assert replay(device, [MONITOR], hard_cycles(50_000)[:4]).problems == ()


counts = st.lists(st.integers(-32768, 32767) | st.just(np.nan) | st.just(np.inf), max_size=6)


@given(counts | st.lists(st.integers(-40000, 40000), max_size=60), st.lists(st.integers(0, 3), max_size=60))
def test_any_counts_agree_even_with_gaps_or_too_few(device, a, b):
    assert replay(device, [MONITOR], [{"a": np.array(a, float), "b": np.array(b, float)}]).problems == ()


@pytest.mark.slow
@pytest.mark.parametrize("statistics", [["min"], ["kurtosis", "slope"], ["crest"], ["std", "skewness"]])
def test_an_image_with_few_statistics_computes_them_alike(tmp_path, statistics):
    monitor = sampling_monitor([recipe(name, "ab"[at]) for at, name in enumerate(statistics)])
    with connected(host_program(tmp_path, [monitor])) as device:
        assert replay(device, [monitor], hard_cycles(40)).problems == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "right", "wrong", "count"),
    [
        ("rw_features.c", "count > 1 ? n - 1.0f", "count > 1 ? n", "features_outside"),
        ("rw_features.c", "position >= stream->stop", "position > stream->stop", "features_outside"),
        ("rw_config.c", "return rw_model_alarm", "return !rw_model_alarm", "mismatches"),
        ("rw_monitor.c", "tally->cycles++", "tally->cycles += 2", "state_mismatches"),
    ],
)
def test_replay_catches_a_faulty_runtime(tmp_path, file, right, wrong, count):
    files = firmware_sources([MONITOR], "host")
    assert right in files[file]
    files[file] = files[file].replace(right, wrong)
    with connected(on_host_board(tmp_path, files)) as device:
        result = replay(device, [MONITOR], hard_cycles(150)[:2])
    assert getattr(result, count) > 0
    assert not result.agrees
    assert result.problems[0].startswith("cycle 1: ")


def test_a_decision_that_float32_tips_is_counted_but_is_no_fault(tmp_path):
    monitor = sampling_monitor([recipe("peak_to_peak")])
    tree = monitor.tree.model_copy(update={"threshold": (0.5, 0.0, 0.0)})
    monitor = monitor.model_copy(update={"tree": tree})
    with connected(host_program(tmp_path, [monitor])) as device:
        result = replay(device, [monitor], [{"a": np.array([3000, 3000.50001])}, {"a": np.array([0.0, 9])}])
    assert (result.agrees, result.decisions_differing) == (True, 1)


def test_firmware_of_a_ready_table_takes_no_samples(tmp_path):
    with connected(host_program(tmp_path, [make_monitor()])) as device:
        with pytest.raises(DeviceError, match="features only"):
            replay(device, [MONITOR], [])
        with pytest.raises(DeviceError, match="CYCLE_START is unsupported"):
            device.cycle([])
        assert device.clear().state == "warming"


@pytest.mark.slow
@pytest.mark.parametrize("board", ["microbit", "uno"])
def test_soft_float_and_16_bit_int_agree_too(tmp_path, board):
    if board == "uno":
        tool("avr-gcc")
    build_firmware([MONITOR], board, tmp_path)
    with emulate(board, tmp_path) as emulator, connect(emulator.port, **PATIENT) as device:
        assert replay(device, [MONITOR], hard_cycles(300)).problems == ()
