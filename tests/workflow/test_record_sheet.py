"""`record` by a run sheet and on a whole rig: at compiled firmware, and on emulated boards."""

import io
import itertools
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.cli import recording_commands
from rigwatch.core import InputError
from rigwatch.data.recordings.monitor_runs import find_runs
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.capture.folder import CaptureFolder
from rigwatch.deploy.firmware.sources import capture_sources
from support.devices import on_host_board, running

slow = pytest.mark.slow
SHEET = """order,run,day,unit,state,cycles,oil_temperature
1,run1,day1,a,healthy,2,30
2,run2,day1,b,load3,3,30
3,run3,day2,b,healthy,2,45
4,run4,day2,a,load3,2,45
"""
SENSORS = """
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void)
{
    static unsigned polls, step;
    if (++polls % 4 != 0) return;
    if (step % 8 == 0) rw_cycle_start();
    rw_sample(0, (float)(step % 1009));
    if (++step % 8 == 0) rw_cycle_end();
}
"""
WIRING = """rate = 100
cycle = { while_high = "Stroke" }
[channels]
Stroke = { pin = "P8", pull = "down" }
PG1 = { input = "P0", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }
"""


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sheet.csv").write_text(SHEET)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    files = capture_sources([parse_channel("p:200")], "host", baud=115200, sensors=True)
    with running(on_host_board(tmp_path_factory.mktemp("capture"), files, SENSORS)) as device:
        yield device.port


def follow(port, **options):
    return workflow.record(port, "out", sheet="sheet.csv", **{"confirm": lambda _: True} | options)


def stored():
    return {path: path.read_bytes() for path in Path("out/cycles").rglob("*.csv")}


def test_it_asks_for_each_set_up_goes_on_where_it_stopped_and_init_reads_it(port):
    asked = []
    first = follow(port, confirm=lambda text: asked.append(text) or len(asked) < 3)
    assert (first.recorded, first.remaining, first.exit_status) == (("run1", "run2"), ("run3", "run4"), 0)
    assert "set up unit b, state load3, oil_temperature 30, for 3 cycles" in asked[1]
    assert ["begins day2" in text for text in asked] == [False, False, True]
    before = stored()
    assert follow(port).recorded == ("run3", "run4")
    assert before.items() < stored().items()
    assert (follow(port).recorded, Path("sheet.csv").read_text()) == ((), SHEET)
    study = workflow.init("out").study
    table = workflow.features(study).to_frame()
    assert table.groupby(["run", "unit", "state", "oil_temperature"]).size().to_dict() == {
        ("run1", "a", "healthy", 30): 2,
        ("run2", "b", "load3", 30): 3,
        ("run3", "b", "healthy", 45): 2,
        ("run4", "a", "load3", 45): 2,
    }
    assert table.rigwatch_day.nunique() == 1  # whatever the sheet had planned
    assert not workflow.check(study).simulated


def test_without_a_terminal_it_records_only_the_run_that_is_named(rigwatch, port):
    command = ("record", "--port", port, "--sheet", "sheet.csv", "--out", "out")
    done = rigwatch(*command)
    assert (done.status, stored()) == (2, {})
    assert "--run run1" in " ".join(done.err.split())
    assert rigwatch(*command, "--run", "run2", "--json").json["recorded"] == ["run2"]
    assert "recorded already" in rigwatch(*command, "--run", "run2").err


def test_only_a_yes_at_the_terminal_starts_a_run(rigwatch, port, monkeypatch):
    typed = io.StringIO("\nx\ny\nq\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    monkeypatch.setattr(recording_commands, "_discard_typed_keys", lambda: None)
    done = rigwatch("record", "--port", port, "--sheet", "sheet.csv", "--out", "out")
    assert (done.status, len(stored())) == (0, 2)
    assert "goes on with run2" in done.out


@slow
def test_an_interrupted_run_is_set_aside_and_repeated_whole(port, monkeypatch):
    add, cycles = CaptureFolder.add, itertools.count(1)

    def interrupted(*given):
        add(*given)
        if next(cycles) == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(CaptureFolder, "add", interrupted)
        assert follow(port).recorded == ("run1",)
    assert follow(port).recorded == ("run2", "run3", "run4")
    assert (len(stored()), len(list(Path("out/.unfinished").rglob("*.csv")))) == (9, 2)
    assert workflow.check(workflow.init("out").study).cycles == 9


def test_a_sheet_that_contradicts_the_recordings_is_refused(port):
    follow(port, run="run2")
    Path("sheet.csv").write_text(SHEET.replace("b,load3", "b,healthy"))
    with pytest.raises(InputError, match="has run2 with unit b, state healthy"):
        follow(port)
    assert len(stored()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "sheet.csv", "label": "a"}, "the sheet says that"),
        ({"sheet": "sheet.csv", "workspace": "work"}, "Leave the workspace out"),
        ({"sheet": "sheet.csv", "run": "run9"}, 'has no run "run9"'),
        ({"label": "a", "rig": "rigs.toml"}, "exactly one"),
        ({}, "Say what state"),
    ],
)
def test_a_bad_request_records_nothing(port, options, message):
    with pytest.raises(InputError, match=message):
        workflow.record(port, "out", **options)
    assert not Path("out").exists()


def write_rig(**machines):
    lines = (f'{name} = {{ board = "microbit", machine = {{ {keys} }} }}' for name, keys in machines.items())
    Path("rigs.toml").write_text("\n".join(["[devices]", *lines]))


@pytest.fixture
def flashed():
    """Emulated boards a and b, with a capture firmware."""
    Path("wiring.toml").write_text(WIRING)
    write_rig(a="", b="")
    workflow.build("work", capture=True, wiring="wiring.toml")
    assert workflow.flash("work", capture=True, rig="rigs.toml").exit_status == 0


@slow
@pytest.mark.usefixtures("flashed")
def test_emulated_machines_are_set_up_by_the_sheet_and_a_dead_one_is_made_up_later(rigwatch):
    command = ("record", "--rig", "rigs.toml", "--sheet", "sheet.csv", "--out", "out", "--json")
    shutil.move("rigs.emulated/b", "away")
    done = rigwatch(*command)
    assert (done.status, done.json["recorded"], list(done.json["errors"])) == (3, ["run1", "run4"], ["b"])
    shutil.move("away", "rigs.emulated/b")
    assert rigwatch(*command).json["recorded"] == ["run2", "run3"]
    study = workflow.init("out").study
    table = workflow.features(study).to_frame()
    pressure = table.groupby("state")["PG1_segment3_mean"]
    assert pressure.min()["load3"] > pressure.max()["healthy"]
    assert (table.rigwatch_day.nunique(), workflow.check(study).simulated) == (2, True)
    for slip, message in ((("load3", "rust"), "no state of the simulated"), (("oil_", "air_"), "cannot set")):
        Path("sheet.csv").write_text(SHEET.replace(*slip))
        with pytest.raises(InputError, match=message):
            workflow.record(rig="rigs.toml", sheet="sheet.csv", out="other")


@slow
@pytest.mark.usefixtures("flashed")
def test_a_rig_s_captures_are_simulated_and_never_mixed_with_others(port):
    fleet = workflow.record(rig="rigs.toml", out="out", label="healthy", cycles=2)
    checked = workflow.check(fleet.results["a"].study)
    assert {unit.name: unit.healthy for unit in checked.classes[0].units} == {"a": 2, "b": 2}
    assert checked.simulated
    with pytest.raises(InputError, match="from an emulator"):
        workflow.record(port, "out", label="healthy", cycles=1)


@slow
@pytest.mark.usefixtures("flashed")
def test_running_monitors_are_recorded_together_and_a_dead_one_stops_no_other(rigwatch):
    workflow.plan(
        sheet="s.csv", units=["a", "b"], faults=["load3"], min_tpr=0.5, max_fpr=0.4, cycles_per_run=2
    )
    pd.read_csv("s.csv")[:16].to_csv("s.csv", index=False)
    workflow.record(rig="rigs.toml", sheet="s.csv", out="out")
    Path("prices.csv").write_text("part,price\nPG1,5\n")
    workflow.select(workflow.init("out", prices="prices.csv").study, "work", wiring="wiring.toml", jobs=1)
    workflow.choose("work", assurance=0)
    workflow.build("work", wiring="wiring.toml")
    workflow.flash("work", rig="rigs.toml")
    refused = workflow.record(rig="rigs.toml", sheet="sheet.csv", out="other")
    assert (refused.exit_status, refused.recorded, "runs a monitor" in refused.errors["a"]) == (3, (), True)

    write_rig(a="", blank="", b="")
    done = rigwatch(
        "record", "work", "--rig", "rigs.toml", "--label", "healthy", "--out", "field", "--cycles", 2
    )
    rows = [line.split()[:2] for line in done.out.splitlines()[1:4]]
    assert (done.status, rows) == (3, [["a", "RECORDED"], ["blank", "ERROR"], ["b", "RECORDED"]])
    runs = find_runs(Path("field"))
    assert {run.path.parent.name: len(run.cycle_files()) for run in runs} == {"a": 2, "b": 2}
    assert workflow.evaluate("work", data="field").fpr.cycles == 4
