"""`commission --learn` against emulated monitors, on a simulated unit that the design never saw."""

import contextlib
import io
import json
import shutil
from functools import partial

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.core.workspace.layout import Layout
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.commissioning.surveying import survey
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.flashing.keeping import Keeper
from rigwatch.deploy.link.client import Nameplate, connect
from rigwatch.deploy.link.normal import Normal
from rigwatch.deploy.wiring.keys import load_wiring
from rigwatch.deploy.wiring.plan import plan_monitors
from rigwatch.hil_tests.emulators.programs import device_program
from rigwatch.hil_tests.emulators.session import serve
from rigwatch.hil_tests.pins.joining import join_cycles
from support.boards import require
from support.devices import PATIENT
from support.rigs import STUDY, rig_workspace, run_text, wiring_file

slow = pytest.mark.slow
DISTANCE = '[model]\nkind = "distance"\n'
NEW_UNIT, LEAKING = -14, 0
"""Bar below the design's healthy level. So this unit's leak is the others' health."""
VISIT = {"cycles": 6, "seconds": 60}


class Machine:
    """A board whose storage outlasts the power, which is cut between runs."""

    def __init__(self, folder, board="microbit", extra=DISTANCE, work=None, **design):
        require(board)
        self.wiring, self.rng = wiring_file(folder, board=board), np.random.default_rng(2)
        if board == "uno":  # whose errors the design must allow for
            extra += f"[device]\nboard = 'uno'\nwiring = '{self.wiring}'\n"
        self.work, self.board = work or rig_workspace(folder, extra=extra, **design), find_board(board)
        workflow.build(self.work, board=board, wiring=self.wiring)
        ((layout, self.snapshot, self.monitor),) = open_detectors(self.work)
        self.chip = shutil.copytree(layout.firmware_dir(board), folder / "chip")

    @contextlib.contextmanager
    def running(self, leak=NEW_UNIT, spoil=lambda cycle: cycle):
        rows = np.loadtxt(io.StringIO(run_text(self.rng, leak, (0,), 8)), delimiter=",", skiprows=1)
        cycles = [spoil({"PG1": one[:, 1], "PG2": one[:, 2]}) for one in np.split(rows, 8)]
        planned = plan_monitors(
            load_wiring(self.wiring),
            self.wiring,
            self.board.adc,
            [self.monitor],
            self.snapshot.recipes.values(),
        )
        join_cycles(planned, cycles).script().save(self.chip)
        with serve(*device_program(self.board, self.chip, None), self.chip) as emulator:
            yield emulator.port

    def visit(self, leak=NEW_UNIT, spoil=lambda cycle: cycle, **options):
        with self.running(leak, spoil) as port:
            return workflow.commission(self.work, port=port, **VISIT | options)


def assert_scores_as_stored(machine, port):
    """The host follows the device, bit for bit, from what it reads back."""
    with connect(port, **PATIENT) as device:
        (own,) = Normal.unpack(device.normal(), [machine.monitor]).detectors
        for _ in range(20):
            (cycle,) = survey(device, [(0, 0, 0)] * device.info.channels, 1, 60, lambda _: None).cycles
            if (status := device.status()).cycles == cycle.number:
                break
        features = cycle.detectors[0].features[None]
        assert (status.cycles, status.own_normal) == (cycle.number, True)
        assert status.score == own.scores(features)[0] != machine.monitor.scores(features)[0]
        assert next(device.decide(features)).score == machine.monitor.scores(features)[0]
        assert device.feed(features[0]).score == machine.monitor.scores(features)[0]


@slow
def test_a_unit_that_the_design_alarms_on_is_learned_run_by_run(rigwatch, tmp_path):
    machine = Machine(tmp_path)

    def commission(*words, leak=NEW_UNIT):
        with machine.running(leak) as port:
            outcome = rigwatch("commission", machine.work, "--port", port, "--cycles", 6, *words)
        return outcome.status, " ".join(outcome.out.split())

    status, said = commission()
    assert (status, "Alarms: 6;" in said) == (1, True), said
    status, said = commission("--learn")
    assert (status, "It is provisional, and promises no FPR" in said) == (4, True), said
    assert "The designed monitor alarms on 6 of these 6 cycles" in said
    needed = int(said.partition("it takes ")[2].split()[0])
    for left in reversed(range(needed)):
        status, said = commission("--learn", "--json")
        normal = json.loads(said)["normal"]
        assert (status, normal["more_runs"]) == (4 if left else 0, left), said
    assert (normal["stage"], normal["runs"]) == ("assured", needed + 1)

    with machine.running() as port:
        assert "own normal" in rigwatch("watch", machine.work, "--port", port, "--seconds", 0).out
        assert_scores_as_stored(machine, port)
        tested = rigwatch("hil", machine.work, "--port", port, "--full")
        assert (tested.status in (0, 4), "own normal" in " ".join(tested.err.split())) == (True, True), tested
    healthy, leaking = machine.visit(), machine.visit(LEAKING)
    assert (healthy.verdict, healthy.normal.model_dump(mode="json")["detectors"]) == (
        "PASS",
        normal["detectors"],
    )
    assert healthy.detectors[0].alarms <= 1
    assert (leaking.verdict, leaking.detectors[0].alarms) == ("FAIL", 6)
    forgotten = machine.visit(clear_normal=True)
    assert (forgotten.normal, forgotten.detectors[0].alarms, machine.visit().normal) == (None, 6, None)


@slow
@pytest.mark.parametrize(("board", "width"), [("uno", None), ("uno", 3), ("pico", None)])
def test_other_boards_keep_a_normal_and_score_by_it(tmp_path, monkeypatch, board, width):
    if width:  # as with more features than the rig has
        monkeypatch.setattr("rigwatch.deploy.firmware.build._normal_width", lambda *_: width)
    machine = Machine(tmp_path, board)
    assert machine.visit(learn=True).normal.stage == "provisional"
    with machine.running() as port:
        assert_scores_as_stored(machine, port)


@slow
def test_what_would_be_learned_wrongly_is_refused(tmp_path):
    machine = Machine(tmp_path)
    frozen = machine.visit(spoil=lambda cycle: cycle | {"PG1": np.full(60, 5000.0)}, learn=True)
    assert (frozen.verdict, frozen.normal) == ("FAIL", None)
    first = machine.visit(learn=True).normal
    other = machine.visit(LEAKING + 5, learn=True)
    assert (other.verdict, other.complaints[-1].check, other.normal.runs) == ("FAIL", "normal", None)
    assert other.normal.detectors == first.detectors
    with machine.running() as port:
        with pytest.raises(InputError, match="start afresh"):
            workflow.commission(machine.work, port=port, trim=True)
        with pytest.raises(InputError, match="holds no runs"):
            workflow.commission(machine.work, port=port, learn=True, machine="../monitor")
    (machine.chip / "storage.bin").unlink()
    second = machine.visit(learn=True).normal
    assert (second.runs, second.machine != first.machine) == (1, True)
    (machine.chip / "storage.bin").unlink()
    assert machine.visit(learn=True, machine=first.machine).normal.runs == 2
    shutil.rmtree(machine.work / "commissioning")
    with pytest.raises(InputError, match="its runs are not here"):
        machine.visit(learn=True)


@slow
def test_a_flashing_keeps_the_normal_unless_the_wiring_changes(tmp_path, caplog):
    machine = Machine(tmp_path)
    machine.visit(learn=True)
    with machine.running() as port, connect(port, **PATIENT) as device:
        normal, keepers = device.normal(), [Keeper(Layout(machine.work)) for _ in range(2)]
        for keeper in keepers:
            keeper.read(device)
    for keeper, ohms, back in zip(keepers, ("150", "120"), (True, False), strict=True):
        workflow.build(machine.work, wiring=wiring_file(tmp_path, {"150": ohms}))
        with workflow.emulate(machine.work) as blank, connect(blank.port, **PATIENT) as device:
            keeper.put_back(device)
            assert ("the learned normal" in keeper.restored) == back
            device.reset()
            assert (device.normal() == normal, "is gone, as" in caplog.text) == (back, not back)


@slow
def test_the_workspace_keeps_a_named_boards_normal_until_it_is_cleared(tmp_path):
    machine = Machine(tmp_path)

    def given_to_a_blank_board():
        with workflow.emulate(machine.work) as blank, connect(blank.port, **PATIENT) as device:
            Keeper(Layout(machine.work), Nameplate("press1")).put_back(device)
            return Normal.unpack(device.normal()).machine

    with machine.running() as port, connect(port, **PATIENT) as device:
        device.set_nameplate(Nameplate("press1"))
    learned = machine.visit(learn=True).normal.machine
    assert given_to_a_blank_board() == learned
    machine.visit(clear_normal=True)
    assert given_to_a_blank_board() is None


@slow
def test_a_design_that_serves_stays_in_force_until_the_runs_are_enough(tmp_path):
    machine = Machine(tmp_path, extra="[search]\nforbid = ['PG2']\n", leak=None)
    assert machine.visit(0).verdict == "PASS"
    begun = machine.visit(0, learn=True)
    assert (begun.verdict, begun.normal.stage, begun.normal.runs) == ("INCONCLUSIVE", "designed", 1)
    assert machine.visit(learn=True, clear_normal=True).normal.stage == "provisional"
    with machine.running() as port:
        assert_scores_as_stored(machine, port)


def loaded(cycle, load):
    """A load, which PG2 shows, raises PG1 by as many counts."""
    return {name: samples + load for name, samples in cycle.items()}


@slow
def test_a_compensated_monitor_is_checked_and_learns_with_the_load_taken_off(tmp_path):
    rng = np.random.default_rng(1)
    (tmp_path / "runs").mkdir()
    for run in range(40):
        rows = np.loadtxt(io.StringIO(run_text(rng, 0, (0,))), delimiter=",", skiprows=1)
        rows[:, 1:] += rng.uniform(0, 3000)
        np.savetxt(tmp_path / f"runs/ok_{run}.csv", rows, "%d", ",", header="cycle,PG1,PG2", comments="")
    study = STUDY.replace("CYCLE", '{ column = "cycle" }') + '[model]\ncompensate = ["PG2"]\n'
    (tmp_path / "study.toml").write_text(study)
    workflow.select(tmp_path / "study.toml", tmp_path / "work", jobs=1)
    workflow.choose(tmp_path / "work")
    machine = Machine(tmp_path, work=tmp_path / "work")
    assert machine.monitor.compensation
    light, heavy = (partial(loaded, load=load) for load in (300, 2000))
    assert machine.visit(0, heavy).verdict == "PASS"
    assert machine.visit(spoil=light, learn=True).normal.stage == "provisional"
    assert machine.visit(spoil=heavy).detectors[0].alarms <= 1
    assert [one.check for one in machine.visit(LEAKING, heavy).complaints] == ["alarms"]
    with machine.running(spoil=heavy) as port:
        assert_scores_as_stored(machine, port)


@pytest.mark.slow
def test_a_tree_and_a_device_without_storage_are_refused(tmp_path):
    with pytest.raises(InputError, match=r'is a tree.*kind = "distance"'):
        workflow.commission(rig_workspace(tmp_path / "tree"), port="loop://", learn=True)
    work = rig_workspace(tmp_path, extra=DISTANCE)
    workflow.build(work, board="onnx")
    with workflow.emulate(work, board="onnx") as gateway, pytest.raises(InputError, match="cannot keep"):
        workflow.commission(work, port=gateway.port, learn=True)
