import json

import numpy as np
import pytest

from rigwatch.core.models.model import Model
from rigwatch.core.monitor import Monitor
from rigwatch.data.cycles.snapshot import Snapshot
from rigwatch.data.study.plan import Grid, ModelPlan
from rigwatch.selection.engine import evaluate_sets, grow
from rigwatch.selection.sets.preparation import FRONT_WEIGHTS, variants
from support.problems import noisy_problem
from support.studies import table_study

FRONT = ModelPlan(curve="front")


def test_each_point_of_a_grid_gets_a_whole_front():
    members = variants(ModelPlan(curve="front", preset="thesis", grid=Grid(max_depth=(2, 4))))
    assert [(m.max_depth, m.weights) for m in members] == [(d, w) for d in (2, 4) for w in FRONT_WEIGHTS]
    assert all(member.merge for member in members)
    assert [tree.threshold for tree in variants(ModelPlan())] == [None]


def test_a_front_runs_from_few_false_alarms_to_few_misses_with_different_trees():
    problem = noisy_problem(rows=600)
    trees = [grow(problem.values, problem.fault, member) for member in variants(FRONT)]
    alarms = [
        (t.scores(problem.values) >= m.threshold).mean() for t, m in zip(trees, variants(FRONT), strict=True)
    ]
    assert alarms[0] < 0.3 < alarms[4] < 0.6 < alarms[-1]
    assert len({tree.threshold for tree in trees}) > 5


def test_members_enter_the_frontier_with_their_one_out_of_fold_point():
    problem = noisy_problem(rows=300, variants=variants(FRONT))
    frontier = evaluate_sets(problem, [0b111])
    assert len(set(frontier.variant)) == len(frontier) > 3
    for variant, tp, fp in zip(frontier.variant, frontier.tp, frontier.fp, strict=True):
        member, alarm = problem.variants[variant], np.zeros(300, bool)
        for test in problem.fold == np.arange(4)[:, None]:
            tree = grow(problem.values[~test], problem.fault[~test], member, problem.catalog.columns(0b111))
            alarm[test] = tree.scores(problem.values[test]) >= np.float32(member.threshold)
        assert (alarm[problem.fault].sum(), alarm[~problem.fault].sum()) == (tp, fp)


@pytest.mark.slow
def test_the_chosen_member_exports_and_passes_hil(rigwatch, tmp_path):
    tables = (
        '[model]\ncurve = "front"\n[search]\nforbid = ["C"]\n'
        "[requirement]\ncost_fp = 1\ncost_fn = 8\nprevalence = 0.5\n"
    )
    work = tmp_path / "work"
    outcome = rigwatch("run", table_study(tmp_path, runs=80, extra=tables), "--out", work)
    assert outcome.status == 0, outcome.out + outcome.err

    monitor, snapshot = Monitor.load(work / "monitor.json"), Snapshot.load(work / "snapshot.npz")
    (member,) = (member for member in variants(FRONT) if member.threshold == monitor.threshold)
    assert member.weights[0] < member.weights[1]
    columns = snapshot.catalog.columns(snapshot.catalog.mask(monitor.sensors))
    assert (
        monitor.model
        == Model((grow(snapshot.design.values, snapshot.design.fault, member, columns),)).compact()
    )

    assert (work / "export" / "rw_model.c").is_file()
    assert (work / "export" / "model.onnx").is_file()
    result = json.loads((work / "hil" / "result.json").read_text(encoding="utf-8"))
    assert (result["verdict"], result["mismatches"], result["cases"]) == ("PASS", 0, len(snapshot.held_out))
