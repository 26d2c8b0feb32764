"""The ready suite: `pytest --pyargs rigwatch.hil_tests --rw-workspace W --rw-board B`.

The harness runs once, in `rw_result`. Each test gives one check's outcome over all devices and faults.
"""

from collections.abc import Callable

import pytest

from .result import CheckName, HilResult

Require = Callable[[CheckName], None]


@pytest.fixture
def require(rw_result: HilResult, pytestconfig: pytest.Config) -> Require:
    failing = {"FAIL", "ERROR", *(["INCONCLUSIVE"] if pytestconfig.option.rw_strict else [])}

    def passed(name: CheckName) -> None:
        outcomes = _outcomes(rw_result, name)
        if failures := [text for status, text in outcomes if status in failing]:
            pytest.fail("\n".join(failures), pytrace=False)
        statuses = {status for status, _ in outcomes}
        if "INCONCLUSIVE" in statuses or "PASS" not in statuses:
            pytest.skip("\n".join(text for status, text in outcomes if status != "PASS"))

    return passed


def _outcomes(result: HilResult, name: CheckName) -> list[tuple[str, str]]:
    outcomes: list[tuple[str, str]] = []
    for device in result.device_results():
        for detector in device.detectors():
            check = detector.check(name)
            if check not in detector.checks:  # selected alone, it must not pass for what kept it from running
                blockers = (detector.check("link"), detector.check("identity"))
                check = next((one for one in blockers if one.status in ("FAIL", "ERROR")), check)
            where = "".join(f"{part}: " for part in (device.device.name, detector.fault) if part)
            status = "" if check.status == "SKIPPED" else f"{check.status}: "
            outcomes.append((check.status, where + status + detector.explanation(check)))
    return outcomes


def test_link(require: Require) -> None:
    """The device answered to the end."""
    require("link")


def test_identity(require: Require) -> None:
    """It holds this monitor and these runtime settings."""
    require("identity")


def test_agreement(require: Require) -> None:
    """Its score and alarm are the host's, bit for bit, on every labelled case."""
    require("agreement")


def test_generated_cases(require: Require) -> None:
    """And so at every leaf, on both sides of every threshold, and at the limits of a distance."""
    require("generated")


def test_bands(require: Require) -> None:
    """Its TPR and FPR lie inside the prediction bands; for a healthy-only monitor, its FPR."""
    require("bands")


def test_latency(require: Require) -> None:
    """No decision takes longer than --rw-max-latency, by the device's clock."""
    require("latency")


def test_baseline(require: Require) -> None:
    """It is no worse than --rw-baseline."""
    require("baseline")


def test_replay(require: Require) -> None:
    """From raw samples it computes the host's features, within their tolerance."""
    require("replay")


def test_sensor_faults(require: Require) -> None:
    """It reports missing, stuck and out-of-range sensors, and they do not vote."""
    require("sensor_faults")


def test_debouncing(require: Require) -> None:
    """Warm-up, vote, latch and acknowledgement follow the settings."""
    require("debouncing")


def test_unfamiliar(require: Require) -> None:
    """It flags the cycles that the host finds unfamiliar."""
    require("unfamiliar")


def test_moved(require: Require) -> None:
    """A distance's alarm names the features that the host does."""
    require("moved")


def test_reset(require: Require) -> None:
    """It comes back from a restart without its old state, and decides as before."""
    require("reset")


def test_modbus(require: Require) -> None:
    """If it speaks Modbus, its registers agree with its state."""
    require("modbus")


def test_sampling(require: Require) -> None:
    """If it claims sensors, they pass on samples."""
    require("sampling")


def test_pins(require: Require) -> None:
    """Recordings played into its inputs give rates inside the bands at its alarm pin."""
    require("pins")


def test_cut_loop(require: Require) -> None:
    """A cut loop is a sensor fault until it is mended, and one bad sample is none."""
    require("cut_loop")


def test_late_loop(require: Require) -> None:
    """A transmitter that starts late leaves no alarm."""
    require("late_loop")


def test_cut_gate(require: Require) -> None:
    """A gate that stays closed while the machine works is a sensor fault."""
    require("cut_gate")


def test_stuck_gate(require: Require) -> None:
    """So is one that stays open."""
    require("stuck_gate")


def test_bounce(require: Require) -> None:
    """A bounce of the gate makes no cycle and moves no start."""
    require("bounce")


def test_pause(require: Require) -> None:
    """A machine at rest is no fault, within the timeout."""
    require("pause")


def test_wrap(require: Require) -> None:
    """Sampling goes on as the microsecond clock wraps."""
    require("wrap")


def test_power_cut(require: Require) -> None:
    """A latched alarm outlasts a power cut."""
    require("power_cut")


def test_watchdog(require: Require) -> None:
    """The watchdog ends a hang, and a stop of the sampling."""
    require("watchdog")


def test_no_sensors(require: Require) -> None:
    """An image without sensors does not signal health."""
    require("no_sensors")
