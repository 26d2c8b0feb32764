"""One sound simulated study, and the same study with one flaw planted at a time."""

import re

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core import NoDesignError
from support.needs import public_data
from support.studies import raw_study, table_study

TOLERANCE = "tolerance = { offset = 0.05, gain = 0.005 }"
FEATURES = [f"{sensor}_{statistic}" for sensor in "ABC" for statistic in ("mean", "std")]


@pytest.fixture
def weigh(tmp_path):
    """The evidence for the sound study, after a change to its table and some to its text."""

    def run(change=None, edits=(), make=table_study, **options):
        study = make(tmp_path, **{"runs": 96, "sensor": TOLERANCE} | options)
        if change:
            change(pd.read_csv(tmp_path / "cycles.csv")).to_csv(tmp_path / "cycles.csv", index=False)
        for old, new in edits:
            assert old in study.read_text()
            study.write_text(study.read_text().replace(old, new))
        workflow.select(study, tmp_path / "work")
        return workflow.choose(tmp_path / "work").evidence

    return run


def limiting(evidence):
    return {check.name: check.status for check in evidence.checks if check.allows != "supported"}


def finding(evidence, name):
    return next(check.finding for check in evidence.checks if check.name == name)


def faulty(table):
    return table.state != "ok"


def warmer_when_faulty(table):
    return table.assign(ambient=table.ambient + 6 * faulty(table))


def one_unit_per_fault(table):
    return table.assign(unit=table.unit.where(~faulty(table), table.state))


def test_a_sound_study_is_supported(weigh):
    evidence = weigh()
    assert (evidence.verdict, evidence.next_experiment) == ("supported", None)
    assert {group.name for group in evidence.breakdown.fault_types} == {"jam", "leak"}
    assert (
        evidence.breakdown.worst_unit_tpr.rate <= min(g.rate for g in evidence.breakdown.fault_types) + 0.05
    )


def test_context_that_tells_the_label_is_not_established(weigh):
    evidence = weigh(warmer_when_faulty)
    assert evidence.verdict == "not_established"
    assert "can be told from ambient" in evidence.reasons[0]
    assert "interleaved" in evidence.next_experiment


def test_a_day_per_class_is_found_in_text_too(weigh):
    evidence = weigh(lambda table: table.assign(ambient=faulty(table).map({True: "Mon", False: "Tue"})))
    assert (evidence.verdict, limiting(evidence)["context"]) == ("not_established", "failed")


def test_a_fault_that_is_another_name_for_a_unit_is_not_established(weigh):
    evidence = weigh(one_unit_per_fault)
    assert evidence.verdict == "not_established"
    assert "cannot be told apart from the unit" in finding(evidence, "units")


def test_few_runs_and_few_units_are_counted(weigh):
    evidence = weigh(runs=16, cycles=30)
    assert evidence.verdict == "pilot_only"
    assert "healthy has 6 of the 10 needed" in finding(evidence, "runs")
    assert "Record more runs: 4 for healthy" in evidence.next_experiment


def test_a_design_that_a_replacement_part_would_break_fails_the_tolerance_check(weigh):
    evidence = weigh(sensor="tolerance = { offset = 1.5 }", extra="[model]\napply_tolerances = false")
    assert (evidence.verdict, limiting(evidence)) == ("pilot_only", {"tolerance": "failed"})


def test_a_unit_unlike_the_others_is_found_by_holding_it_out(weigh):
    def shift_one_unit(table):
        table.loc[table.unit == "u2", FEATURES] += 7
        return table

    evidence = weigh(shift_one_unit)
    assert limiting(evidence)["unseen_units"] == "failed"
    assert "for unit u2" in finding(evidence, "unseen_units")


def test_a_condition_that_moves_the_signals_is_found_by_holding_it_out(weigh):
    def shift_with_load(table):
        load = table.run_id.str[1:].astype(int) // 24 % 3
        table.loc[load == 2, FEATURES] += 7
        return table.assign(ambient=load)

    evidence = weigh(shift_with_load)
    assert limiting(evidence) == {"unseen_conditions": "failed"}
    assert "ambient = 2" in finding(evidence, "unseen_conditions")


def test_a_condition_that_never_varied_is_not_said_to_be_held_out(weigh):
    evidence = weigh(lambda table: table.assign(load=40), [('["ambient"]', '["ambient", "load"]')])
    assert finding(evidence, "unseen_conditions").endswith("as a whole class has one value: load.")


@pytest.mark.parametrize(("copied", "verdict"), [(80, "pilot_only"), (768, "not_established")])
def test_runs_saved_twice_are_found(weigh, copied, verdict):
    evidence = weigh(lambda t: pd.concat([t, t.head(copied).assign(run_id=t.run_id + " copy")]))
    assert (evidence.verdict, limiting(evidence)) == (verdict, {"duplicates": "failed"})


def test_coarse_features_repeat_innocently(weigh):
    evidence = weigh(lambda table: table.assign(**(table[FEATURES] / 3).round() * 3))
    assert "chance explains it" in finding(evidence, "duplicates")


def test_features_that_know_nothing_are_not_established(weigh):
    def shuffle(table):
        table[FEATURES] = table[FEATURES].sample(frac=1, random_state=0).to_numpy()
        return table

    with pytest.raises(NoDesignError, match=r"^No design does better than chance"):
        weigh(shuffle)
    evidence = weigh(shuffle, extra='[model]\npreset = "robust"')
    assert (evidence.verdict, limiting(evidence)["detection"]) == ("not_established", "failed")


@pytest.mark.parametrize("flaw", [None, warmer_when_faulty, one_unit_per_fault])
@pytest.mark.parametrize("line", ['run = "run_id"', 'unit = "unit"', 'context = ["ambient"]', TOLERANCE])
def test_leaving_an_input_out_never_earns_supported(weigh, flaw, line):
    evidence = weigh(flaw, [(line, "")])
    assert evidence.verdict != "supported"
    assert "not_checked" in limiting(evidence).values()


def test_time_blocks_are_not_independent_evidence(weigh):
    evidence = weigh(
        lambda table: table.assign(step=table.index), [('run = "run_id"', "run = { blocks = 8 }")]
    )
    assert (evidence.verdict, limiting(evidence)["runs"]) == ("pilot_only", "failed")


def test_a_resting_level_that_tells_the_label_is_not_established(weigh, tmp_path):
    def offset_when_faulty(folder, **options):
        study = raw_study(folder, **options)
        for path in folder.glob("recordings/*/*.csv"):
            (pd.read_csv(path) + 60 * (not path.name.startswith("ok"))).to_csv(path, index=False)
        return study

    assert "cannot be told" in finding(weigh(make=raw_study, runs=48, cycles=2), "idle")
    evidence = weigh(make=offset_when_faulty, runs=48, cycles=2)
    assert evidence.verdict == "not_established"
    assert "at rest (AUC" in evidence.reasons[0]


@pytest.mark.slow
def test_the_six_actuators_are_not_established_for_the_reasons_that_the_checks_find(tmp_path):
    workflow.dataset("actuators", tmp_path, source=public_data("actuators"))
    workflow.select(tmp_path / "study.toml", tmp_path / "work")
    evidence = workflow.choose(tmp_path / "work").evidence
    refuting = {check.name for check in evidence.checks if check.allows == "not_established"}
    assert (evidence.verdict, refuting) == ("not_established", {"units", "days", "context", "idle"})
    assert limiting(evidence)["runs"] == "failed"


def test_a_channel_that_was_not_logged_on_the_faulty_runs_is_not_established(weigh):
    evidence = weigh(lambda table: table.assign(A_mean=table.A_mean.mask(faulty(table))))
    assert evidence.verdict == "not_established"
    assert "gaps in A" in evidence.reasons[0]


def test_a_fault_type_that_no_sensor_shows_is_named(weigh):
    def hide_jams(table):
        table.loc[table.state == "jam", FEATURES] = (
            table.loc[table.state == "ok", FEATURES][::2].to_numpy() + 1e-3
        )
        return table

    evidence = weigh(hide_jams, extra="[requirement]\nmax_fpr = 0.05")
    assert limiting(evidence)["detection"] == "failed"
    assert 'guessing on "jam"' in finding(evidence, "detection")


@pytest.mark.parametrize(("edits", "status"), [([], "failed"), ([('order = "step"', "")], "not_checked")])
def test_classes_recorded_one_after_the_other_cannot_be_told_from_drift(weigh, edits, status):
    evidence = weigh(lambda table: table.sort_values("state", kind="stable"), edits)
    assert (evidence.verdict, limiting(evidence)) == ("pilot_only", {"order": status})


def noise(table, spread=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, spread, (len(table), len(FEATURES)))


def test_runs_copied_with_jitter_are_not_established(weigh):
    def copy(table):
        few = table.head(24 * 8)
        return pd.concat(
            few.assign(run_id=few.run_id + f"-{n}", **few[FEATURES] + noise(few, 0.01, n)) for n in range(6)
        )

    evidence = weigh(copy)
    assert (evidence.verdict, limiting(evidence)["duplicates"]) == ("not_established", "failed")
    assert "rounding or jitter" in finding(evidence, "duplicates")


@pytest.mark.parametrize(("run_effect", "alike"), [(0, False), (1.5, True)])
def test_a_row_number_is_no_run_unless_the_rows_are_independent(weigh, run_effect, alike):
    def number_the_rows(table):
        table[FEATURES] += noise(table, run_effect)[table.run_id.str[1:].astype(int)]
        table = table if run_effect else table.sample(frac=1, random_state=0, ignore_index=True)
        return table.assign(run_id=table.index, step=table.index)

    evidence = weigh(number_the_rows)
    assert (evidence.verdict == "supported", "runs" in limiting(evidence)) == (not alike, alike)


@pytest.mark.parametrize(
    "flags", [{"A_std": ["leak", "jam"]}, {"A_mean": ["leak"], "A_std": ["jam"]}], ids=["whole", "split"]
)
def test_a_flag_that_a_pattern_swept_in_is_not_established(weigh, flags):
    evidence = weigh(
        lambda table: table.assign(**{name: table.state.isin(on) * 1 for name, on in flags.items()})
    )
    assert (evidence.verdict, limiting(evidence)["leaks"]) == ("not_established", "failed")
    assert all(name in evidence.reasons[0] for name in flags)


def test_a_real_sensor_may_separate_the_classes_perfectly(weigh):
    evidence = weigh(lambda table: table.assign(A_mean=table.A_mean + 30 * faulty(table)))
    assert evidence.verdict == "supported"
    assert "without error from A_mean" in finding(evidence, "leaks")


def test_so_may_a_switch_that_is_declared(weigh):
    evidence = weigh(lambda t: t.assign(A_std=faulty(t) * 1), [("[sensors.A]", "[sensors.A]\nswitch = true")])
    assert evidence.verdict == "supported"


def lives(signal):
    """Each run is the whole life of a unit, whose last six cycles are faulty. Lives differ fourfold."""

    def change(_):
        rng, parts = np.random.default_rng(3), []
        for unit in range(40):
            age = np.arange(life := rng.integers(15, 60))
            state = np.where(age >= life - 6, "leak", "ok")
            part = pd.DataFrame({"run_id": unit, "unit": unit, "day": unit // 4, "step": age, "state": state})
            values = noise(part, 0.3, unit) + signal(age, life)[:, None]
            parts.append(part.assign(ambient=rng.integers(3), **dict(zip(FEATURES, values.T, strict=True))))
        return pd.concat(parts)

    return change


WEAR_OUT = [('order = "step"', 'order = "step"\nwear_out = true')]
DRIFT, WEAR = lives(lambda age, life: age / 5), lives(lambda age, life: 3.0 * (age >= life - 6))


def test_faults_that_come_last_in_every_life_cannot_be_told_from_drift(weigh):
    evidence = weigh(WEAR)
    assert limiting(evidence) == {"order": "failed"}
    assert "of its unit in 100% of pairs" in finding(evidence, "order")
    assert "data.wear_out" in evidence.next_experiment


def test_declared_wear_out_is_supported_only_if_it_beats_age_alone(weigh):
    assert weigh(WEAR, WEAR_OUT).verdict == "supported"
    evidence = weigh(DRIFT, WEAR_OUT)
    assert limiting(evidence)["order"] == "failed"
    assert "age alone has" in finding(evidence, "order")


def test_the_stated_time_counts_and_not_the_order_of_the_runs(weigh):
    """All runs begin together, so by their starts the classes alternate. The faulty ones then pause."""
    evidence = weigh(lambda table: table.assign(step=table.step * (1 + 100 * faulty(table))))
    assert limiting(evidence) == {"order": "failed"}


def test_long_spells_of_one_class_are_found_though_neither_comes_first(weigh):
    def in_spells(table):
        run = table.run_id.str[1:].astype(int)
        return table.assign(step=(run // 32 * 2 + run % 2) * 10_000 + table.index)

    evidence = weigh(in_spells)
    assert limiting(evidence) == {"order": "failed"}
    assert "changes 5 times" in finding(evidence, "order")


def held_out_loss(shift):
    """On one load in three, sensor A reads higher: by so much that a tree which never saw it errs more."""

    def change(table):
        load = table.run_id.str[1:].astype(int) // 24 % 3
        table["A_mean"] = noise(table)[:, 0] + 7 * faulty(table) + shift * (load == 2)
        return table.assign(ambient=load)

    return change


@pytest.mark.parametrize(("max_fpr", "status"), [(0.01, "failed"), (0.5, "caution")])
def test_the_requirement_decides_whether_a_loss_under_an_unseen_condition_matters(weigh, max_fpr, status):
    evidence = weigh(
        held_out_loss(2.8),
        runs=144,
        extra=f"[requirement]\nmin_tpr = 0.8\nmax_fpr = {max_fpr}\nbudget = 10\nassurance = 0",
    )
    check = next(check for check in evidence.checks if check.name == "unseen_conditions")
    assert (check.status, "ambient = 2" in check.finding) == (status, True)


def public_evidence(name, folder, study="study.toml", **search):
    workflow.dataset(name, folder, source=public_data(name))
    workflow.select(folder / study, folder / "work", **search)
    return workflow.choose(folder / "work", ignore_requirement=True).evidence


@pytest.mark.slow
def test_the_cycle_number_alone_tells_the_hydraulic_accumulators_state(tmp_path):
    evidence = public_evidence("hydraulic", tmp_path, "accumulator.toml", max_sensors=1)
    assert limiting(evidence)["order"] == "failed"
    assert re.search(r"Time alone gives TPR 0\.8\d at 5% FPR", finding(evidence, "order"))


@pytest.mark.slow
def test_the_turbofans_sensors_beat_age_alone(tmp_path):
    evidence = public_evidence("cmapss", tmp_path, max_sensors=1)
    assert "order" not in limiting(evidence)
    assert "know more than a count" in finding(evidence, "order")


@pytest.mark.slow
def test_cranfield_is_near_chance_on_an_unseen_load(tmp_path):
    evidence = public_evidence("cranfield", tmp_path)
    assert "With each load held out in turn, the design is near chance" in " ".join(evidence.reasons)


def test_a_logged_flag_that_is_set_midway_through_each_cycle_is_found(weigh):
    def with_flag(folder, **options):
        study, rng = raw_study(folder, **options), np.random.default_rng(0)
        for path in sorted(folder.glob("recordings/*/*.csv")):
            flag = (np.arange(40) >= rng.integers(2, 28)) * (not path.name.startswith("ok"))
            pd.read_csv(path).assign(A=1000 * flag).to_csv(path, index=False)
        return study

    evidence = weigh(make=with_flag, runs=48, cycles=3, data='statistics = ["mean", "max"]')
    assert limiting(evidence)["leaks"] == "failed"


def test_a_study_without_days_is_at_best_a_pilot(weigh):
    evidence = weigh(edits=[('day = "day"\n', "")])
    assert limiting(evidence) == {"days": "not_checked", "unseen_days": "not_checked"}
    assert "data.day" in evidence.next_experiment


def test_few_days_are_counted(weigh):
    evidence = weigh(lambda table: table.assign(day=table.index * 4 // len(table)))
    assert limiting(evidence) == {"days": "failed"}
    assert "healthy has 4 of the 5 needed" in finding(evidence, "days")


def test_a_day_unlike_the_others_is_found_by_holding_it_out(weigh):
    def shift_one_day(table):
        table = table.assign(day=table.index * 6 // len(table))
        table.loc[table.day == 2, FEATURES] += 7
        return table

    evidence = weigh(shift_one_day)
    assert limiting(evidence)["unseen_days"] == "failed"
    assert "for day 2" in finding(evidence, "unseen_days")
