"""The page gives the terminal's advice, and sets every design beside it by the same forecast."""

import re
import shlex
import zipfile
from pathlib import Path

import pytest

from rigwatch import workflow
from rigwatch.core.advising import false_alarms_together, how_sure
from rigwatch.core.errors import NoDesignError
from rigwatch.core.text import chance_in_words, percent
from rigwatch.core.validation.offers import where_it_holds
from rigwatch.workflow.workspace import Workspace
from support.impostors import chosen_workspace
from support.layout import layout_faults
from support.studies import table_study

GREEN = """() => [...document.querySelectorAll(".masthead *, .decision *")].filter((one) => {
  const { color, backgroundColor } = getComputedStyle(one);
  return [color, backgroundColor].includes("rgb(31, 122, 77)");
}).length"""
LIMITS = {"min_tpr": 0.7, "max_fpr": 0.25}


@pytest.fixture
def sound(tmp_path):
    """A workspace whose evidence is supported."""
    study = table_study(tmp_path, runs=96, sensor="tolerance = { gain = 0.001 }")
    workflow.select(study, tmp_path / "work")
    return tmp_path / "work"


def alternatives(page):
    rows = page.locator(".alternatives").first.locator("tbody tr").all()
    return {row.get_attribute("class"): row.locator("td").all_inner_texts() for row in rows}


def figures_of(monitor):
    return [percent(monitor.predicted.tpr), percent(monitor.predicted.fpr)]


@pytest.mark.slow
def test_green_leads_only_under_the_advice_to_buy(report, sound):
    assert workflow.choose(sound, **LIMITS).advice == "buy"
    page = report(sound)
    assert page.locator(".card").first.inner_text().startswith("Buy ")
    assert page.locator(".card").first.get_attribute("class") == "card advice good"
    assert page.evaluate(GREEN)

    monitor = workflow.choose(sound, **LIMITS, cycles_per_day=1000, max_alarms_per_month=1, choose_vote=False)
    assert workflow.hil(sound, board="host").verdict == "PASS"
    assert (monitor.advice, monitor.evidence.verdict) == ("do_not_buy", "supported")
    page = report(sound)
    assert page.locator(".card").first.inner_text().startswith("Do not buy ")
    assert page.evaluate(GREEN) == 0
    assert (sound / "report/bom.csv").read_text().splitlines()[-1].endswith(",do_not_buy")
    assert "beyond limit: at most 1" in page.inner_text("[data-key=max_alarms_per_month]")


@pytest.mark.slow
def test_each_limit_stands_beside_its_figure_and_its_chance(report, sound):
    monitor = workflow.choose(sound, **LIMITS, cycles_per_day=10, max_alarms_per_month=1, max_delay=6)
    page, advice = report(sound), monitor.advice_details
    card = page.inner_text(".advice")
    assert card.startswith(f"{advice.headline} {' + '.join(monitor.sensors)} for {monitor.cost:g}")
    assert all(words in card for words in filter(None, (advice.doubt, advice.next_step, how_sure([monitor]))))
    assert "Forecast for machines and days that were not recorded" in page.inner_text(".outlook")
    assert len(advice.limits) == 4
    for limit in advice.limits:
        shown = page.locator(f"[data-key={limit.key}]")
        assert shown.locator(".figure").inner_text() == limit.figure(limit.expected.value)
        assert limit.figure(limit.expected.high) in shown.locator(".muted").inner_text()
        assert limit.asked in shown.locator(".limit").inner_text()
        assert shown.locator(".chance").inner_text() == f"chance {chance_in_words(limit.chance)}"
    recorded = f"healthy days gave {monitor.alarm_events.events} event"
    assert recorded in page.inner_text("[data-key=max_alarms_per_month]")
    chances = [chance_in_words(monitor.chance_of_meeting), chance_in_words(advice.chance)]
    assert alternatives(page)["chosen"][2:] == [*figures_of(monitor), *chances]
    assert layout_faults(page) == []


def test_what_the_vote_catches_is_shown_without_a_limit_too(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    caught = workflow.choose(workspace, cycles_per_day=100).alarm_events.delay.caught.value
    shown = report(workspace).inner_text("[data-key=min_tpr_voted]")
    assert percent(caught) in shown
    assert "a vote of 3 in 5" in shown


def test_without_runs_there_is_neither_a_range_nor_a_chance(report, tmp_path):
    study = table_study(tmp_path)
    study.write_text(re.sub(r"(?m)^(run|unit|day|order) = .*", "", study.read_text()))
    workflow.select(study, tmp_path / "work")
    assert workflow.choose(tmp_path / "work", **LIMITS).bands.run_kind == "cycles"
    page = report(tmp_path / "work")
    assert page.locator(".limit").count() == 2
    assert not re.search("likely|hance", page.inner_text(".outlook") + page.inner_text(".alternatives"))


def test_a_chance_that_a_failed_check_belies_is_withheld(report, sound):
    table = sound.parent / "cycles.csv"
    table.write_text(re.sub(r",ok,0,[\d.]+,", ",ok,0,-5,", table.read_text()))  # healthy runs were cold
    workflow.select(sound.parent / "study.toml", sound)
    monitor = workflow.choose(sound, **LIMITS)
    assert monitor.advice_details.chance > 0.9
    assert how_sure([monitor]) is None
    page = report(sound)
    assert page.locator(".chance").all_inner_texts() == ["chance withheld"] * 2
    assert {row[-1] for row in alternatives(page).values()} == {"withheld"}
    assert "At best" in page.inner_text(".outlook h3")


@pytest.mark.parametrize(
    "options",
    [LIMITS, {"max_fpr": 0.1, "assurance": 0}, LIMITS | {"cycles_per_day": 10, "max_alarms_per_month": 3}],
)
def test_each_alternative_is_what_choose_makes_of_its_sensors(report, sound, options):
    chosen = workflow.choose(sound, sensors=["B", "C"], **options)
    rows = alternatives(report(sound))
    assert rows.pop("chosen")[2:4] == figures_of(chosen)
    assert "cheaper" in rows
    for names, _, *shown in rows.values():
        monitor = workflow.choose(sound, sensors=re.findall(r"\b[ABC]\b", names), **options)
        assert shown[:2] == figures_of(monitor)
        assert shown[-1] == chance_in_words(monitor.advice_details.chance)


def test_a_set_that_choose_refuses_is_forecast_against_the_stated_limits(report, sound):
    workflow.choose(sound, sensors=["B"], **LIMITS)
    names, _, *shown = alternatives(report(sound))["cheaper"]
    with pytest.raises(NoDesignError) as refusal:
        workflow.choose(sound, sensors=["A"], **LIMITS)
    threshold = workflow.choose(sound, sensors=["A"], **LIMITS | refusal.value.takes).threshold
    monitor = workflow.choose(sound, sensors=["A"], threshold=threshold, **LIMITS)
    assert re.match("A (TPR too low|FPR too high)", names)
    assert shown == [*figures_of(monitor), chance_in_words(monitor.advice_details.chance)]


@pytest.mark.slow
def test_several_faults_have_one_advice_and_one_total(report, tmp_path):
    workspace = chosen_workspace("several", tmp_path)
    bom = workflow.choose(workspace, **LIMITS, cycles_per_day=10, max_alarms_per_month=2)
    page, advice, monitors = report(workspace), bom.advice_details, list(bom.faults.values())
    card = page.locator(".advice").inner_text()
    assert card.startswith(f"{advice.headline} {' + '.join(bom.sensors)} for {bom.cost:g}")
    assert advice.doubt in card
    assert f"Forecast for {where_it_holds(monitors[0].bands)}" in page.inner_text("#overview")
    total = f"their sum is at most 2, and its chance is {chance_in_words(advice.limits[-1].chance)}."
    assert all(words in page.inner_text(".together") for words in (false_alarms_together(monitors), total))
    assert page.locator("#overview .chance").count() == len(advice.limits) - 1
    assert page.evaluate(GREEN) == 0
    assert layout_faults(page) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["table", "several"])
def test_when_no_design_will_do_the_page_says_why_and_what_takes_the_best(visit, rigwatch, tmp_path, kind):
    workspace = chosen_workspace(kind, tmp_path)
    study = workspace.parent / "study.toml"
    study.write_text(f"{study.read_text()}\n[requirement]\nmin_tpr = 0.9\nmax_fpr = 0.1\nbudget = 45\n")
    workflow.select(study, workspace)
    workflow.choose(workspace, ignore_requirement=True)  # its monitor is of the same data, and so not stale
    workflow.report(workspace)
    with pytest.raises(NoDesignError) as refusal:
        workflow.run(study, workspace, board="host")

    page = visit(workspace / "report.html")
    assert re.match(
        r"Do not buy.*The budget is too low.*earlier monitor", page.inner_text(".advice.bad"), re.S
    )
    assert page.locator(".nearest .name").all_inner_texts() == [
        " + ".join(one["sensors"]) for one in refusal.value.nearest
    ]
    assert page.locator(".bom, .rate, tr.chosen, [data-name$=tree]").count() == 0
    assert not (workspace / "report/bom.csv").exists()
    assert all("ADVICE: DO NOT BUY" in svg for svg in page.locator(".drawing").all_text_contents())
    assert layout_faults(page) == []
    best = rigwatch(*shlex.split(page.locator(".advice code").last.inner_text())[1:], "--json").json
    assert best["sensors"] == list(refusal.value.nearest[0]["sensors"])


@pytest.mark.parametrize("study", ["gated", pytest.param("faults", marks=pytest.mark.slow)])
def test_a_monitor_of_the_release_keeps_its_figures_and_limits(report, tmp_path, study):
    with zipfile.ZipFile(Path(__file__).parents[1] / "compatibility/project_b91b676.zip") as files:
        files.extractall(tmp_path)
    monitor = Workspace.open(tmp_path / study / "work").monitors()[0]
    page = report(tmp_path / study / "work")
    assert monitor.advice_details.limits == ()
    assert monitor.advice_details.doubt in page.inner_text(".advice")
    rates = [page.locator(f"[data-key={key}]").first for key in ("min_tpr", "max_fpr")]
    assert [one.locator(".figure").inner_text() for one in rates] == figures_of(monitor)
    assert rates[1].locator(".limit").count() == (monitor.requirement.max_fpr is not None)
    assert page.locator(".chance").count() == 0
    rows = alternatives(page)
    assert rows["chosen"][2:4] == figures_of(monitor)
    assert "anew" in rows
    assert layout_faults(page) == []
