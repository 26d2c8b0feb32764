"""A monitor that its own sensors feed, and a host that borrows it."""

import time

import pytest

from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.requests import SessionLostError
from support.devices import PATIENT, connected, host_program, on_host_board, recipe, running, sampling_monitor

MONITOR = sampling_monitor([recipe("mean", "PG 1", rate=100.0), recipe("max", "angle")], latch=False)
SENSORS = """
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void)
{
    static unsigned step;
    static const float rates[] = RW_CHANNEL_RATES;
    if (step % 8 == 0) rw_cycle_start();
    rw_sample(RW_CHANNEL_PG_1, rates[RW_CHANNEL_PG_1] + (float)(step % 8));
    if (step % 4 == 0) rw_sample(RW_CHANNEL_ANGLE, -(float)(step % 8) - 2.0f);
    /* trouble */
    if (++step % 8 == 0) rw_cycle_end();
}
"""


def status_once(device, condition):
    deadline = time.monotonic() + 60
    while not condition(status := device.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.01)
    return status


def test_sensors_feed_the_monitor_until_a_host_does_and_again_after(tmp_path):
    with running(host_program(tmp_path, [MONITOR], SENSORS)) as emulator:
        with connect(emulator.port, **PATIENT) as device:
            live = status_once(device, lambda status: status.cycles > 2)
            assert (live.score, live.fed_by_host) == (MONITOR.scores([[103.5, -2]])[0], False)
            assert not device.acknowledge().fed_by_host
            borrowed = [device.cycle([[1, 2], [5, 6]]) for _ in range(3)]
            assert [(status.cycles, status.fed_by_host) for status in borrowed] == [
                (n, True) for n in (1, 2, 3)
            ]
            assert device.features().tolist() == [1.5, 6]
        with connect(emulator.port, **PATIENT) as device:
            assert status_once(device, lambda status: status.cycles > 3).score == live.score


@pytest.mark.slow
def test_a_host_that_falls_silent_loses_the_monitor_and_learns_it(tmp_path):
    files = firmware_sources([MONITOR], "host", sensors=True)
    assert "UINT32_C(10000000)" in files["rw_intake.c"]
    files["rw_intake.c"] = files["rw_intake.c"].replace("UINT32_C(10000000)", "UINT32_C(1000000)")
    with connected(on_host_board(tmp_path, files, SENSORS)) as device:
        device.clear()
        time.sleep(2)
        with pytest.raises(SessionLostError):
            device.feed([0, 0])
        assert not status_once(device, lambda status: status.cycles > 0).fed_by_host


def test_lost_samples_are_a_sensor_fault(tmp_path):
    sensors = SENSORS.replace("/* trouble */", "if (step % 8 == 3) rw_samples_lost();")
    with connected(host_program(tmp_path, [MONITOR], sensors)) as device:
        status = status_once(device, lambda status: status.cycles > 0)
    assert (status.state, status.sensor_faults) == ("sensor_fault", ("missing",))
