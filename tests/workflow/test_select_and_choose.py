import csv
import io
import json
import shutil

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core import InputError
from rigwatch.core.monitor import Monitor
from rigwatch.data.cycles.snapshot import Snapshot
from support.studies import table_study

ROBUST = '[model]\npreset = "robust"'
"""Its trees have many leaves, and so many thresholds."""


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chosen")
    workflow.select(table_study(folder, extra=ROBUST), folder / "work")
    workflow.choose(folder / "work")
    return folder


@pytest.fixture
def work(chosen, tmp_path):
    return shutil.copytree(chosen, tmp_path / "moved") / "work"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def stored(work):
    return {path.name: path.read_bytes() for path in work.glob("*.*")}


def test_the_stored_files_have_the_contracts_keys(work):
    selection = json.loads((work / "selection.json").read_text())
    monitor = json.loads((work / "monitor.json").read_text())
    assert (selection["format"], selection["evaluated"]) == (2, 7)
    first = selection["pareto"][0]
    assert (first["name"], first["sensors"], first["cost"], first["rocch"]) == ("A", ["A"], 10, False)
    assert first["beta"] > 0
    assert 0 < selection["pareto"][-1]["cost_curve"]["aec"] < first["cost_curve"]["aec"] < 0.25
    assert (monitor["sensors"], monitor["cost"], monitor["recipe"]) == (["C"], 200, None)
    assert float(np.float32(monitor["threshold"])) == monitor["threshold"]
    assert len(monitor["features"]) == len(set(monitor["tree"]["feature"]) - {-1})


def test_the_same_study_and_seed_give_the_same_monitor(rigwatch, work, tmp_path):
    study = table_study(tmp_path / "again", extra=ROBUST)
    rigwatch("select", study, "--out", tmp_path / "other", "--jobs", 1)
    assert rigwatch("choose", tmp_path / "other", "--json").json == json.loads(
        (work / "monitor.json").read_text()
    )


def test_held_out_cycles_have_no_say(rigwatch, work):
    before = Monitor.load(work / "monitor.json")
    held = set(Snapshot.load(work / "snapshot.npz").held_out.run.tolist())
    table = work.parent / "cycles.csv"
    rows = [line.split(",") for line in table.read_text().splitlines()]
    table.write_text("".join(",".join(r[:7] + ["99"] * 6 if r[0] in held else r) + "\n" for r in rows))
    rigwatch("select", work.parent / "study.toml", "--out", work)
    rigwatch("choose", work)
    after = Monitor.load(work / "monitor.json")
    assert after.snapshot_id != before.snapshot_id
    assert (after.id, after.bands, after.runtime) == (before.id, before.bands, before.runtime)


@pytest.mark.parametrize(
    ("options", "rule", "sensors"),
    [
        (["--min-tpr", 0.5, "--max-fpr", 0.4], "both_limits", ["A"]),
        (["--max-fpr", 0.2, "--budget", 45], "max_fpr", ["B"]),
        (["--sensors", "A,B"], "tpr_minus_fpr", ["A", "B"]),
        (["--cost-fp", 1, "--cost-fn", "5:20", "--prevalence", 0.1, "--budget", 40], "worst_regret", ["B"]),
    ],
)
def test_choose_says_which_rule_it_used(rigwatch, work, options, rule, sensors):
    out = rigwatch("choose", work, *options, "--verbose").out
    monitor = Monitor.load(work / "monitor.json")
    assert (monitor.rule.name, list(monitor.sensors)) == (rule, sensors)
    assert monitor.rule.text in out
    assert ("sensors were named" in out) == ("--sensors" in options)


def test_an_unmet_requirement_shows_the_nearest_and_keeps_the_old_monitor(rigwatch, work):
    before = stored(work)
    options = ["choose", work, "--min-tpr", 0.9, "--max-fpr", 0.1, "--budget", 10]
    plain, as_json = rigwatch(*options), rigwatch(*options, "--json")
    assert (plain.status, as_json.status) == (1, 1)
    assert "cheapest above the budget" in plain.out
    assert ["A"] in [one["sensors"] for one in as_json.json["nearest"]]
    assert stored(work) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["choose", "--max-fpr", 5], "max_fpr"),
        (["choose", "--budget", "nan"], "budget"),
        (["choose", "--sensors", "c"], 'Closest: "C"'),
        (["choose", "--sensors", ""], "names no sensor"),
        (["choose", "--cost-fp", 1], "give all three"),
        (["choose", "--prevalence", "0.1-0.2"], "0.01:0.05"),
        (["select", "--search", "genetik"], 'Closest: "genetic"'),
        (["select", "--require", "C", "--budget", 50], "no sensor set"),
        (["select", "--limit", "mass=1"], 'no attribute "mass"'),
        (["select", "--limit", "mass"], "NAME=NUMBER"),
        (["select", "--jobs", 0], "--jobs"),
        (["select", "--confidence", 95], "0.95"),
    ],
)
def test_bad_options_get_one_message_and_change_nothing(rigwatch, work, options, message):
    before = stored(work)
    place = [work] if options[0] == "choose" else [work.parent / "study.toml", "--out", work]
    status, out, err = rigwatch(options[0], *place, *options[1:])
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert stored(work) == before


@pytest.mark.parametrize(
    ("file", "old", "new"), [("study.toml", "price = 10", "price = 11"), ("cycles.csv", ",ok,", ",jam,")]
)
def test_a_changed_study_or_table_makes_each_later_step_stale(rigwatch, work, file, old, new):
    edit(work.parent / file, old, new)
    status, _, err = rigwatch("choose", work)
    assert (status, file in err, "out of date" in err) == (2, True, True)
    assert rigwatch("select", work.parent / "study.toml", "--out", work).status == 0
    status, _, err = rigwatch("predict", work, work.parent / "cycles.csv")
    assert (status, "stale" in err, "rigwatch choose" in err) == (2, True, True)


def test_a_missing_step_is_named(rigwatch, work, tmp_path):
    (work / "monitor.json").unlink()
    assert "rigwatch choose" in rigwatch("predict", work, work.parent / "cycles.csv").err
    assert "rigwatch select" in rigwatch("choose", tmp_path).err
    assert rigwatch("choose", tmp_path / "nowhere").status == 2


def test_predict_prints_the_hosts_exact_answers(rigwatch, work):
    monitor = Monitor.load(work / "monitor.json")
    table = work.parent / "cycles.csv"
    values = [
        [float(row[name]) for name in monitor.features] for row in csv.DictReader(table.read_text().split())
    ]
    header, *rows = csv.reader(io.StringIO(rigwatch("predict", work, table).out))
    assert header == ["score", "alarm", "unfamiliar"]
    assert [float(score) for score, _, _ in rows] == monitor.scores(values).tolist()
    assert [alarm == "1" for _, alarm, _ in rows] == [float(row[0]) >= monitor.threshold for row in rows]


def test_search_options_limit_the_sets_and_min_beta_the_list(rigwatch, work):
    select = ["select", work.parent / "study.toml", "--out", work, "--json"]
    everything = rigwatch(*select).json["pareto"]
    least = sorted(one["beta"] for one in everything)[1]
    assert rigwatch(*select, "--min-beta", least).json["pareto"] == [
        o for o in everything if o["beta"] >= least
    ]
    assert rigwatch(*select, "--forbid", "C").json["evaluated"] == 3
    assert rigwatch(*select, "--require", "A", "--max-sensors", 2).json["evaluated"] == 3
    assert rigwatch(*select, "--budget", 50).json["evaluated"] == 3
    assert "price up to 50" in rigwatch("choose", work, "--budget", 300).err


@pytest.mark.parametrize(
    ("narrowing", "said"),
    [
        (["--budget", 50], "limited to sets with price up to 50."),
        (["--forbid", "C", "--require", "A"], "limited to sets with A and without C."),
        (["--forbid", "C", "--max-sensors", 1], "without C and of at most 1 sensor."),
        (["--search", "forward", "--evaluations", 1], "did not try every set"),
    ],
)
def test_a_choice_speaks_only_for_the_sets_that_were_tried(rigwatch, work, narrowing, said):
    demanding = ["choose", work, "--min-tpr", 0.93, "--max-fpr", 0.07, "--json"]
    assert not any("search" in note for note in rigwatch(*demanding).json["notes"])
    rigwatch("select", work.parent / "study.toml", "--out", work, *narrowing)
    refused = rigwatch(*demanding)
    assert (refused.status, said in refused.json["reason"]) == (1, True)
    assert refused.json["nearest"]
    assert any(said in note for note in rigwatch("choose", work, "--json").json["notes"])
    assert not any(said in note for note in rigwatch(*demanding, "--sensors", "C").json["notes"])


def test_two_limits_on_the_price_must_agree(rigwatch, work):
    select = ["select", work.parent / "study.toml", "--out", work, "--limit", "price=20"]
    done = rigwatch(*select, "--budget", 200)
    assert (done.status, "--budget and --limit" in done.err) == (2, True)
    assert rigwatch(*select, "--budget", 20).status == 0


def test_a_forward_search_says_that_it_may_miss_sets(rigwatch, work):
    options = ["--search", "forward", "--evaluations", 4, "--json"]
    done = rigwatch("select", work.parent / "study.toml", "--out", work, *options)
    assert "may have missed" in done.err
    assert len(done.json["found_at"]) == len(done.json["pareto"])


def test_a_confidence_level_keeps_at_least_the_pareto_set(rigwatch, work):
    done = rigwatch("select", work.parent / "study.toml", "--out", work, "--confidence", 0.9)
    selection = json.loads((work / "selection.json").read_text())
    assert "Not clearly dominated at 0.9" in done.out
    kept = [one["sensors"] for one in selection["confidence"]["sets"] if one["level"] <= 0.9]
    assert all(one["sensors"] in kept for one in selection["pareto"])


def test_a_grid_adds_candidates_and_the_winners_settings_ship(rigwatch, tmp_path):
    study = table_study(tmp_path, extra="[model.grid]\nmin_leaf = [150, 5]\n")
    assert len(rigwatch("select", study, "--out", tmp_path / "w", "--json").json["variants"]) == 2
    assert rigwatch("choose", tmp_path / "w", "--json").json["settings"]["min_leaf"] == 5


def test_an_attribute_limits_the_sets_or_takes_the_place_of_price(rigwatch, tmp_path):
    study = table_study(tmp_path)
    for price, power in ((10, 0.2), (40, 0.1), (200, 0.3)):
        edit(study, f"price = {price}\n", f"price = {price}\nattributes = {{ power = {power} }}\n")
    select = ["select", study, "--out", tmp_path / "w"]
    assert rigwatch(*select, "--limit", "power=0.3", "--json").json["evaluated"] == 4  # 0.1 + 0.2 is 0.3
    assert "power" in rigwatch(*select).out
    edit(study, "[label]", '[search]\nobjective = "power"\n[label]')
    first = rigwatch(*select, "--json").json["pareto"][0]
    assert (first["name"], first["cost"], first["attributes"]) == ("B", 0.1, {"price": 40, "power": 0.1})
    assert rigwatch("choose", tmp_path / "w", "--budget", 0.1, "--json").json["attributes"]["price"] == 40


def test_several_faults_get_one_bom_and_a_workspace_each(rigwatch, tmp_path):
    extra = "[requirement]\nmax_fpr = 0.3\nmin_tpr = 0.6\nassurance = 0\n"
    extra += "[faults.wear.requirement]\nmin_tpr = 0.95\nmax_fpr = 0.1\n"
    study, work = table_study(tmp_path, several=True, extra=extra), tmp_path / "w"
    assert list(rigwatch("select", study, "--out", work, "--json").json["faults"]) == ["leak", "wear"]
    bom = rigwatch("choose", work, "--json").json
    assert (bom["sensors"], bom["cost"]) == (["C"], 200)  # a leak alone would need only a cheaper one
    leak, wear = (Monitor.load(work / "faults" / name / "monitor.json") for name in ("leak", "wear"))
    assert (leak.sensors, leak.requirement.min_tpr, wear.requirement.min_tpr) == (("C",), 0.6, 0.95)
    assert leak.bands.detectors == 2
    assert rigwatch("predict", work / "faults" / "wear", tmp_path / "cycles.csv").status == 0
    assert rigwatch("choose", work, "--budget", 50).out.startswith("FAIL: wear:")
    assert "for its fault alone" in rigwatch("choose", work / "faults" / "leak").err


@pytest.mark.parametrize(("options", "why"), [([], "share one BOM"), (["--sensors", "A,C"], "were given")])
def test_a_shared_bom_is_not_said_to_have_won_again(rigwatch, tmp_path, options, why):
    rigwatch("select", table_study(tmp_path, several=True), "--out", tmp_path / "w")
    faults = rigwatch("choose", tmp_path / "w", *options, "--json").json["faults"]
    assert len(faults) == 2
    for monitor in faults.values():
        (check,) = (check for check in monitor["evidence"]["checks"] if check["name"] == "stability")
        assert (check["status"], why in check["finding"]) == ("not_checked", True)


def test_named_sensors_above_the_budget_are_said_to_be_that(rigwatch, work):
    done = rigwatch("choose", work, "--sensors", "C", "--budget", 20)
    assert (done.status, done.out) == (1, "FAIL: C costs 200, above the budget of 20. Raise it.\n")


def test_a_limit_that_is_met_only_where_the_design_was_picked_is_pointed_out(rigwatch, work):
    roomy = rigwatch("choose", work, "--sensors", "C", "--min-tpr", 0.8, "--max-fpr", 0.2)
    assert "buying takes" not in roomy.out
    picked = rigwatch("choose", work, "--sensors", "A", "--json").json["cross_validated"]
    tight = rigwatch("choose", work, "--sensors", "A", "--min-tpr", picked["tpr"], "--max-fpr", picked["fpr"])
    assert (tight.status, tight.out.split()[0], "buying takes" in tight.out) == (0, "Try", True)


def test_predict_reads_a_table_as_the_study_does(rigwatch, tmp_path):
    workflow.select(
        table_study(tmp_path, data="missing = [-999]"), tmp_path / "w", require=["C"], max_sensors=1
    )
    workflow.choose(tmp_path / "w")
    (tmp_path / "new.csv").write_text("C_mean,C_std\n-999,-999\nNaN,NaN\n10,10\n")
    done = rigwatch("predict", tmp_path / "w", tmp_path / "new.csv")
    assert done.out.splitlines()[1] == done.out.splitlines()[2]
    assert "missing in 2 of 3 cycles" in done.err


def test_another_threshold_gives_the_same_tree_its_own_id_and_bands(rigwatch, work):
    before = Monitor.load(work / "monitor.json")
    lowest = sorted(set(before.tree.leaf_scores().tolist()))[1]
    rigwatch("choose", work, "--threshold", lowest)
    after = Monitor.load(work / "monitor.json")
    assert (after.tree, after.threshold, after.rule.name) == (before.tree, lowest, "threshold")
    assert after.id != before.id
    assert after.bands.fpr.centre > before.bands.fpr.centre
    assert after.evidence.service.fpr.value == after.predicted.fpr


def test_a_given_threshold_may_miss_the_requirement_and_says_so(work):
    monitor = workflow.choose(work, sensors=["A"], threshold=0.5, min_tpr=0.99, max_fpr=0.01)
    assert (monitor.advice, monitor.advice_details.doubt.startswith("It misses a limit")) == (
        "do_not_buy",
        True,
    )


@pytest.mark.parametrize(
    ("threshold", "said"), [(1, "never alarm"), (0, "always alarm"), (50, "from 0 to 1")]
)
def test_a_threshold_that_cannot_decide_is_refused(work, threshold, said):
    before = stored(work)
    with pytest.raises(InputError, match=said):
        workflow.choose(work, threshold=threshold)
    assert stored(work) == before
