"""The one screen that `choose`, `run` and `demo` lead with."""

import re

import pytest

from rigwatch import workflow
from rigwatch.cli import summary
from rigwatch.core.advising import advise
from rigwatch.core.text import percent
from rigwatch.core.validation.advice import Advice, LimitOutlook
from rigwatch.core.validation.evidence import Evidence, EvidenceCheck
from rigwatch.core.validation.offers import Assurance
from support.impostors import chosen_workspace, monitor_of
from support.studies import table_study


def rows(text):
    """Each label's text, unwrapped."""
    found = re.findall(r"^(\S.{12}) (.*(?:\n {14}.*)*)", text, re.MULTILINE)
    return {label.strip(): " ".join(words.split()) for label, words in found}


def test_it_gives_the_prediction_and_keeps_the_details_for_verbose(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    brief = rigwatch("choose", work, "--min-tpr", 0.6, "--max-fpr", 0.3, "--assurance", 0.9).out
    monitor, shown = monitor_of(work), rows(brief)
    assert shown["It catches"].startswith(f"{percent(monitor.predicted.tpr)} of faulty cycles")
    assert shown["False alarms"].startswith(f"{percent(monitor.predicted.fpr)} of healthy cycles")
    assert "you allow 30%" in shown["False alarms"]
    assert not re.search(r"\b(TPR|FPR|beta|AEC)\b", brief.partition("Evidence")[0])
    assert monitor.id not in brief.partition("Old:")[0]
    assert (
        monitor.id
        in rigwatch("choose", work, "--min-tpr", 0.6, "--max-fpr", 0.3, "--assurance", 0.9, "-v").out
    )


def test_parts_that_may_well_miss_the_limits_are_no_plain_buy(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    best = rigwatch("choose", work, "--sensors", "A", "--max-fpr", 0.2, "--json").json["cross_validated"]
    out = rigwatch("choose", work, "--sensors", "A", "--max-fpr", 0.2, "--min-tpr", best["tpr"]).out
    assert monitor_of(work).chance_of_meeting < 0.8
    assert out.startswith("Try")


def test_parts_that_break_the_limit_of_alarms_a_month_are_no_plain_buy(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    out = rigwatch(
        "choose", work, "--sensors", "A", "--cycles-per-day", 200, "--max-alarms-per-month", 1, "--keep-vote"
    ).out
    assert "false alarm events a month; the limit is at most 1" in rows(out)["Do not buy"]


def test_parts_that_failed_their_test_are_no_buy(tmp_path, capsys):
    work = chosen_workspace("table", tmp_path)
    monitor = workflow.choose(work, sensors=["C"])
    summary.describe_design(monitor, monitor.advice_details.after_test(failed=True))
    assert "The device test failed" in rows(capsys.readouterr().out)["Do not buy"]


@pytest.mark.slow
def test_a_program_is_not_offered_for_flashing(tmp_path):
    work = chosen_workspace("table", tmp_path)
    assert "--board microbit" in summary.next_step(
        Advice(decision="buy"), workflow.hil(work, board="onnx"), work
    )


@pytest.mark.slow
def test_a_pass_on_confounded_data_opens_with_do_not_buy_and_fits_a_screen(rigwatch, tmp_path):
    study, table = table_study(tmp_path), tmp_path / "cycles.csv"
    table.write_text(re.sub(r",ok,0,[\d.]+,", ",ok,0,-5,", table.read_text()))  # healthy runs were cold
    status, out, _ = rigwatch("run", study, "--out", tmp_path / "work", "--board", "host")
    lines = out.splitlines()
    assert (status, lines[0].startswith("Do not buy"), (tmp_path / "work/report.html").exists()) == (
        4,
        True,
        True,
    )
    assert lines[-1].startswith("PASS: ")
    assert rows(out)["Next"] == monitor_of(tmp_path / "work").evidence.next_experiment
    assert len(lines) <= 24


@pytest.mark.parametrize("verdict", ["supported", "pilot_only"])
def test_a_bom_that_loses_when_it_is_chosen_again_is_said_to(tmp_path, capsys, verdict):
    monitor = monitor_of(chosen_workspace("table", tmp_path))
    finding = "A wins in 0 of 5 choices made without some of the runs."
    shaky = EvidenceCheck(name="stability", title="Same BOM again", status="caution", finding=finding)
    monitor = monitor.model_copy(update={"evidence": Evidence(verdict=verdict, checks=(shaky,))})
    summary.describe_design(monitor, monitor.advice_details)
    assert finding in rows(capsys.readouterr().out)["Evidence"]


def test_the_next_step_asks_for_more_units_once(tmp_path):
    monitor = monitor_of(chosen_workspace("table", tmp_path))
    failed = EvidenceCheck(
        name="unseen_units",
        title="",
        status="failed",
        allows="pilot_only",
        finding="",
        remedy="Record more units.",
    )
    short = Assurance(level=0.9, on_new_units=True, marginal=None, assured=None, cause="units")
    evidence = Evidence(verdict="pilot_only", checks=(failed,))
    monitor = monitor.model_copy(update={"evidence": evidence, "assurance": short})
    limit = LimitOutlook(key="max_fpr", limit=0.1, expected=None, chance=0.5, missed=False)
    assert advise(monitor, [limit]).next_step.count("Record more units") == 1
