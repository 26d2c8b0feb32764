"""`flash`, `commission` and `watch` on the emulated devices of a rig file, several at once."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pymodbus.client import ModbusSerialClient
from pymodbus.exceptions import ModbusIOException

from rigwatch import workflow
from rigwatch.data.recordings.monitor_runs import find_runs
from rigwatch.deploy.flashing.keeping import Keeper
from rigwatch.hil_tests.rig import load_rig
from rigwatch.hil_tests.standing import switched_on
from rigwatch.workflow.fleet import DeviceOutcome, Fleet, reached
from support.boards import eventually
from support.brokers import broker, retained_under
from support.devices import PATIENCE
from support.rigs import GATE, RATE, rig_workspace, wiring_file

slow = pytest.mark.slow
EMULATED = f'board = "microbit"\ntimeout = {PATIENCE}\n'


def rig_file(folder, name="rigs.toml", **devices):
    text = "".join(f"[devices.{unit}]\n{keys}\n" for unit, keys in devices.items())
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def dead(folder):
    return f"port = '{folder / 'unplugged'}'\ntimeout = 0.2\n"


def device_of(rig, name):
    return reached(next(one for one in load_rig(rig) if one.name == name))


def held(rig, name):
    with device_of(rig, name) as device:
        return device.nameplate(), device.trims(), device.status().latched


def words_of(outcome):
    """Each device's status, from the table that ends the output."""
    rows = outcome.out.partition("Device  Status")[2].strip().splitlines()
    return dict(row.split()[:2] for row in rows)


@pytest.fixture(scope="module")
def flashed(tmp_path_factory):
    """Two boards without machines, with Modbus on their only UART."""
    folder = tmp_path_factory.mktemp("flashed")
    work = rig_workspace(folder)
    workflow.build(work, wiring=wiring_file(folder), modbus=True, modbus_address=99)
    rig = rig_file(folder, a=f"{EMULATED}modbus_address = 17", b=f"{EMULATED}modbus_address = 18")
    assert workflow.flash(work, rig=rig).exit_status == 0
    with device_of(rig, "a") as device:
        device.set_trim(0, 12.5)
        device.latch()
    return folder


@pytest.fixture
def pair(flashed, tmp_path):
    shutil.copytree(flashed, tmp_path, dirs_exist_ok=True)
    return tmp_path / "rig/work", tmp_path / "rigs.toml"


@pytest.mark.parametrize(
    ("statuses", "worst"), [((0, 0), 0), ((0, 4), 4), ((4, 2), 2), ((2, 3, 0), 3), ((3, 1, 4), 1)]
)
def test_the_worst_status_is_the_fleets(statuses, worst):
    devices = {str(at): DeviceOutcome(exit_status=one) for at, one in enumerate(statuses)}
    assert Fleet(devices=devices).exit_status == worst


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("watch", "exactly one of --port and --rig"),
        ("commission work --port p --rig r", "exactly one of --port and --rig"),
        ("watch --rig r --baud 9600", "--baud: it is for a single device"),
        ("commission work --rig r --learn --machine m", "--machine: it is for a single device"),
    ],
)
def test_options_for_one_device_are_refused_beside_a_rig(rigwatch, words, said):
    outcome = rigwatch(*words.split())
    assert (outcome.status, said in outcome.err) == (2, True)


@slow
def test_one_image_answers_at_each_devices_own_address(pair):
    images = {file.read_bytes() for file in pair[1].parent.glob("rigs.emulated/*/monitor.bin")}
    assert images == {(pair[0] / "firmware/microbit/monitor.bin").read_bytes()}
    for target, latched in zip(load_rig(pair[1]), (1, 0), strict=True):
        with switched_on(target) as port, ModbusSerialClient(port, timeout=0.5, retries=0) as master:

            def read(address, master=master):
                with contextlib.suppress(ModbusIOException):
                    return master.read_input_registers(11, device_id=address).registers

            assert eventually(lambda own=target.modbus_address: read(own)) == [latched]
            assert [read(other) for other in {17, 18, 99} - {target.modbus_address}] == [None, None]


@slow
def test_a_repeated_flash_writes_only_what_is_not_current_and_passes_a_dead_board_by(
    rigwatch, pair, tmp_path
):
    work, rig = pair
    image = tmp_path / "rigs.emulated/a/monitor.bin"
    written = image.stat().st_mtime_ns
    gone = f"{dead(tmp_path)}board = 'microbit'\nflash = {{ command = 'false' }}\nmodbus_address = 20"
    rig_file(
        tmp_path,
        gone=gone,
        **{unit: f"{EMULATED}modbus_address = {at}" for unit, at in [("a", 17), ("b", 5), ("c", 6)]},
    )
    outcome = rigwatch("flash", work, "--rig", rig)
    assert words_of(outcome) == {"gone": "ERROR", "a": "current", "b": "updated", "c": "flashed"}
    assert (outcome.status, image.stat().st_mtime_ns) == (3, written)
    assert [held(rig, name) for name in "ab"] == [(("a", 17), [12.5], True), (("b", 5), [0], False)]


@slow
def test_trims_and_latch_come_back_after_a_capture_an_interrupt_and_an_erase(pair, tmp_path, monkeypatch):
    work, rig = pair
    workflow.build(
        work,
        capture=True,
        wiring=wiring_file(tmp_path, {GATE: f"rate = {RATE}\n{GATE}"}, name="capture.toml"),
    )
    assert all(one.written for one in workflow.flash(work, rig=rig, capture=True).results.values())
    with device_of(rig, "a") as device:
        assert device.info.detectors == 0

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Keeper, "put_back", interrupt)
    with pytest.raises(KeyboardInterrupt):
        workflow.flash(work, rig=rig)
    monkeypatch.undo()
    assert workflow.flash(work, rig=rig).results["a"].restored == ("a latched alarm", "the trims")
    assert held(rig, "a") == (("a", 17), [12.5], True)
    shutil.rmtree(tmp_path / "rigs.emulated/a")
    assert "could not say whose it was" in workflow.flash(work, rig=rig).results["a"].warnings[0]
    assert [held(rig, name)[:2] for name in "ab"] == [(("a", 17), [12.5]), (("b", 18), [0])]


@slow
def test_an_update_leaves_a_latched_alarm_standing(pair):
    work, rig = pair
    earlier = workflow.choose(work)
    assert workflow.choose(work, trees=2).id != earlier.id
    workflow.build(work)
    done = workflow.flash(work, rig=rig).results
    assert done["a"].replaced == (earlier.id,)
    assert not done["a"].warnings
    assert [held(rig, name)[2] for name in "ab"] == [True, False]


@slow
def test_the_board_of_another_unit_is_left_alone_unless_it_is_renamed(rigwatch, pair, tmp_path):
    work, rig = pair
    (tmp_path / "rigs.emulated/a").rename(tmp_path / "rigs.emulated/c")
    rig_file(tmp_path, b=f"{EMULATED}modbus_address = 18", c=f"{EMULATED}modbus_address = 19")
    for command, *more in (
        ["flash"],
        ["commission", "--seconds", 0.2],
        ["watch", "--acknowledge", "--seconds", 0],
    ):
        devices = rigwatch(command, work, "--rig", rig, "--json", *more).json["devices"]
        assert (devices["b"]["error"], "board of a, not of c" in devices["c"]["error"]) == (None, True)
    renamed = workflow.flash(work, rig=rig, rename=True).results["c"]
    assert "it held the trims (12.5) and a latched alarm" in renamed.warnings[0]
    assert held(rig, "c")[:2] == (("c", 19), [0])


@slow
def test_a_watch_of_a_rig_keeps_its_devices_apart_and_ends_tidily(pair, tmp_path):
    work, rig = pair
    rig_file(tmp_path, a=EMULATED, b=EMULATED, gone=dead(tmp_path))
    with broker(tmp_path) as port:
        command = ["watch", work, "--rig", rig, "--json-lines", "--mqtt", f"mqtt://127.0.0.1:{port}/plant"]
        with subprocess.Popen(
            [sys.executable, "-m", "rigwatch.cli", *command], stdout=subprocess.PIPE
        ) as watch:
            try:
                told, awaited = set(), {("a", "state"), ("b", "state"), ("gone", "lost")}
                while not awaited <= told:
                    news = json.loads(watch.stdout.readline())
                    told.add((news["unit"], news["event"]))
                now = eventually(lambda: len(found := retained_under(port)) == 5 and found)
                watch.send_signal(signal.SIGTERM)
                assert watch.wait(PATIENCE) == 3
            finally:
                watch.kill()
        assert retained_under(port)["plant/a/status"] == "offline"
    assert [now[f"plant/{unit}/status"] for unit in ("a", "b", "gone")] == ["online", "online", "offline"]
    assert [json.loads(now[f"plant/{unit}/detectors/0"])["latched"] for unit in "ab"] == [True, False]


@slow
def test_a_board_that_comes_late_is_watched_but_not_acknowledged(pair, tmp_path):
    work, rig = pair
    home, away = tmp_path / "rigs.emulated/a", tmp_path / "away"
    home.rename(away)
    rig_file(tmp_path, a=EMULATED)
    fleet = workflow.watch(
        workspace=work, rig=rig, seconds=PATIENCE, acknowledge=True, exit_on_fault=True,
        on_contact=lambda contact: contact.event == "lost" and away.rename(home),
    )  # fmt: skip
    assert (fleet.exit_status, fleet.results["a"].detectors[0].latched) == (1, True)


@slow
def test_machines_are_commissioned_and_one_is_heard_to_alarm(rigwatch, tmp_path):
    study, work = Path(workflow.dataset("simulated", tmp_path / "data").studies[0]), tmp_path / "work"
    workflow.select(study, work, max_sensors=1, jobs=1)
    workflow.choose(work, sensors=["PG2"], threshold=0.5)
    workflow.build(work)
    machines = {"sound": f"{EMULATED}machine = {{}}", "leaky": f"{EMULATED}machine = {{ state = 'leak3' }}"}
    rig = rig_file(tmp_path, **machines)
    assert rigwatch("flash", work, "--rig", rig).status == 0
    rig_file(tmp_path, **machines, gone=dead(tmp_path))
    visit = rigwatch("commission", work, "--rig", rig, "--cycles", 3, "--trim")
    words = words_of(visit)
    assert (visit.status, words["leaky"], words["gone"]) == (1, "FAIL", "ERROR")
    assert words["sound"] in ("PASS", "INCONCLUSIVE")  # three cycles may not tell an offset from a gain
    assert len(list(work.glob("commissioning/*.json"))) == 2
    trims = held(rig, "sound")[1]
    shutil.rmtree(tmp_path / "rigs.emulated/sound")
    workflow.flash(work, rig=rig_file(tmp_path, **machines))
    assert (held(rig, "sound")[1], all(trims)) == (trims, True)

    workflow.select(study, work, max_sensors=1, jobs=1, forbid=["PG2"])
    workflow.choose(work, sensors=["PG1"], threshold=0.5)  # which no board has been given yet
    watch = rigwatch(
        "watch", work, "--rig", rig, "--seconds", 10 * PATIENCE, "--exit-on-fault", "--acknowledge"
    )
    assert (watch.status, words_of(watch)["leaky"], words_of(watch)["sound"] != "fault") == (1, "fault", True)
    assert "leaky: runs an earlier monitor" in watch.err
    assert "alarm raised on leaky, because\n  - PG2" in watch.out
    (run,) = find_runs(work / "alarms")
    assert (run.unit, str(run.path / "why.html") in watch.out.splitlines()[-1]) == ("leaky", True)
