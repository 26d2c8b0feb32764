import re
import shlex
from collections import Counter

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.requirement import Requirement
from rigwatch.core.text import amount, percent
from rigwatch.selection.choice.design import settle
from rigwatch.selection.sets.preparation import searched_problem
from rigwatch.workflow.workspace import Workspace
from support.impostors import VOTING, chosen_workspace
from support.needs import public_data
from support.studies import table_study, write_study

ANSWERS = """(trials) => trials.map((settings) => {
  const section = document.querySelector(".explorer");
  for (const [name, value] of Object.entries(settings)) {
    const box = section.querySelector(`[name=${name}]`);
    box.value = value ?? "";
    box.dispatchEvent(new Event("input"));
  }
  const places = [...section.querySelectorAll("[data-show]")];
  return Object.fromEntries(places.map((place) => [place.dataset.show, place.textContent]));
})"""
STUDIES = [
    pytest.param('[model]\npreset = "thesis"', 1, id="thesis"),
    pytest.param('[model]\npreset = "thesis"\nmax_depth = 2', 2, id="shallow"),
    pytest.param(
        "[model.grid]\nmin_leaf = [2, 12]\nmax_depth = [1, 4]", 3, id="grid", marks=pytest.mark.slow
    ),
    pytest.param('[model]\npreset = "robust"\ncurve = "front"', 14, id="front", marks=pytest.mark.slow),
    pytest.param('[search]\nrequire = ["S5"]', 3, id="required", marks=pytest.mark.slow),
]


def awkward_workspace(folder, extra="", seed=0):
    """Few cycles and coarse readings, so that sets tie, and final trees differ from the validated ones."""
    random = np.random.default_rng(seed)
    fault = np.arange(90) % 3 == 0
    values = np.round(random.normal(0, 1, (90, 6)) + np.outer(fault, [0.6, 0.8, 0.8, 1.2, 1.6, 0.2]))
    values[:, 2] = values[:, 1]
    rows = (",".join(map(str, [int(label), *row])) for label, row in zip(fault, values, strict=True))
    (folder / "cycles.csv").write_text("\n".join(["state,f0,f1,f2,f3,f4,f5", *rows]), encoding="utf-8")
    sensors = "".join(
        f'S{n} = {{ price = {price}, features = ["f{n}"], shares = {["adc"] if n in (3, 4) else []} }}\n'
        for n, price in enumerate([0.1, 0.2, 0.2, 0.7, 4.35, 0])
    )
    head = 'currency = "$"\n[data]\nfiles = "cycles.csv"\n[label]\nfield = "state"\nhealthy = [0]\n'
    tail = f"[shared_costs]\nadc = 1.1\n[validation]\nholdout = 0\nfolds = 5\n{extra}"
    workflow.select(write_study(folder, f"{head}[sensors]\n{sensors}{tail}"), folder / "work")
    return folder / "work"


def trials(workspace, number):
    """Budgets at, just under and between prices; slopes at random, and exactly along the hulls' edges."""
    hulls, random = Workspace.open(workspace).selection().hulls, np.random.default_rng(0)
    for turn in range(number):
        hull = hulls[random.integers(len(hulls))]
        budget = (hull.budget, max(hull.budget - 0.001, 0), 1.3 * hull.budget, None)[turn % 4]
        if turn % 3:
            cost_fp, cost_fn, prevalence = 10 ** random.uniform([0, 0.5, -2], [3, 3.5, -0.1])
        else:
            edge = hull.vertices[random.integers(len(hull.vertices))].slope_low
            cost_fp, cost_fn, prevalence = edge or 1e-7, 1, 0.5
        yield {"budget": budget, "cost_fp": cost_fp, "cost_fn": cost_fn, "prevalence": prevalence}


def shown(sensors, price, threshold, tpr, fpr):
    return " + ".join(sensors), price, f"{threshold:.4g}", percent(tpr), percent(fpr)


def winner_in(answer):
    if not answer["threshold"]:
        return answer["name"]
    return answer["name"], answer["price"], answer["threshold"], answer["tpr"], answer["fpr"]


def refusal_in(message):
    way = re.search(r"(never|always) alarming costs no more", message)
    return f"No monitor: {way[1]} alarm" if way else "No design"


def compare_with_settle(page, workspace, number):
    """`settle` is `choose` without the bands. Returns how often the explorer gave each kind of answer."""
    stored = Workspace.open(workspace)
    selection, settings = stored.selection(), list(trials(workspace, number))
    problem, frontier = searched_problem(stored.snapshot(), selection.search), selection.frontier()
    catalog, kinds = problem.catalog, Counter()
    for setting, answer in zip(settings, page.evaluate(ANSWERS, settings), strict=True):
        try:
            design = settle(problem, frontier, Requirement(**setting))
        except NoDesignError as error:
            expected = refusal_in(str(error))
        else:
            price = amount(catalog.cost_of(design.mask), "$")
            rates = design.cross_validated.tpr, design.cross_validated.fpr
            expected = shown(catalog.names(design.mask), price, design.threshold, *rates)
        assert winner_in(answer) == expected, setting
        kinds.update([answer["name"], *re.findall("passed over|are dropped|not validate", answer["note"])])
    return kinds


def run_printed_command(rigwatch, answer):
    program, *words = shlex.split(answer["command"])
    outcome = rigwatch(*words, "--json")
    assert program == "rigwatch"
    assert outcome.status in (0, 1, 4), outcome.err
    if outcome.status == 1:
        return refusal_in(outcome.out + outcome.err)
    monitor = outcome.json
    price = amount(monitor["cost"], monitor["cost_unit"])
    return shown(monitor["sensors"], price, monitor["threshold"], **monitor["cross_validated"])


@pytest.mark.slow
@pytest.mark.parametrize(("extra", "seed"), STUDIES)
def test_the_explorer_settles_on_what_choose_does(report, tmp_path, extra, seed):
    workspace = awkward_workspace(tmp_path, extra, seed)
    kinds = compare_with_settle(report(workspace), workspace, 300)
    assert len(kinds) >= 8
    assert kinds["are dropped"]
    assert kinds["passed over"] or "front" in extra
    assert kinds["not validate"] or "max_depth = 2" not in extra


@pytest.mark.slow
def test_half_a_million_candidates_leave_the_page_small_and_the_explorer_right(report, tmp_path):
    workflow.dataset("hepatitis", tmp_path, source=str(public_data("hepatitis")))
    assert workflow.select(tmp_path / "study.toml", tmp_path / "work").evaluated == 524_287
    page = report(tmp_path / "work")
    assert (tmp_path / "work/report.html").stat().st_size < 10_000_000
    assert "A random sample of" in page.inner_text("[data-name=candidates] figcaption")
    assert compare_with_settle(page, tmp_path / "work", 500)["are dropped"]


@pytest.mark.parametrize(
    "limits",
    [
        pytest.param("budget = 0.1", id="budget"),
        pytest.param("max_fpr = 0.001\nmin_tpr = 0.999\nbudget = 0.1", id="unreachable"),
        pytest.param("max_fpr = 0.3\nassurance = 0.9", id="assurance"),
    ],
)
def test_the_printed_command_fixes_the_design_that_is_shown(report, rigwatch, tmp_path, limits):
    workspace = awkward_workspace(tmp_path, f"[requirement]\n{limits}")
    answers = report(workspace).evaluate(ANSWERS, list(trials(workspace, 12)))
    for answer in answers:
        if answer["threshold"] or "max_fpr" not in limits:
            assert winner_in(answer) == run_printed_command(rigwatch, answer)
        else:
            assert answer["command"] == ""
    assert len({answer["name"] for answer in answers}) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("choose_vote", [True, False, None])
def test_the_command_keeps_the_limits_the_pace_and_the_vote(report, rigwatch, tmp_path, choose_vote):
    workspace = tmp_path / "work"
    workflow.select(table_study(tmp_path, extra=f'{VOTING}[model]\npreset = "robust"'), workspace)
    options = {"min_tpr": 0.4, "max_fpr": 0.125, "max_alarms_per_month": 2.5, "max_delay": 6}
    options |= {"cycles_per_day": 100, "assurance": 0, "choose_vote": choose_vote}
    workflow.choose(workspace, budget=45, **options)
    page = report(workspace)
    page.fill("[name=budget]", "200")
    page.fill("[name=cost_fn]", "100000")
    shown = {one.get_attribute("data-show"): one.inner_text() for one in page.locator("[data-show]").all()}
    page.get_by_role("button", name="Copy").click()
    shown["command"] = page.evaluate("navigator.clipboard.readText()")

    assert winner_in(shown) == run_printed_command(rigwatch, shown)
    monitor = Workspace.open(workspace).monitor()
    assert monitor.requirement.model_dump(include=set(options)) == options
    assert monitor.alarm_events.vote_chosen == bool(choose_vote)
    assert choose_vote or (monitor.runtime.votes, monitor.runtime.window) == (3, 5)
    assert monitor.cross_validated.fpr > 0.125
    assert shown["breaks"] == "It breaks what you ask for: FPR at most 12.5%; a budget of 45."


def test_the_chosen_design_has_the_forecast_of_the_first_screen(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    costs = {"cost_fp": 30, "cost_fn": 900, "prevalence": 0.02}
    workflow.choose(workspace, budget=45, cycles_per_day=1000, max_alarms_per_month=1, **costs)
    page = report(workspace)
    tpr, fpr = (page.inner_text(f"[data-key={key}] .figure") for key in ("min_tpr", "max_fpr"))
    assert page.inner_text("[data-show=forecast]") == f"TPR {tpr}, FPR {fpr}"
    assert "false alarm events a month at most 1" in page.inner_text("[data-show=breaks]")
    assert "scores in the search, not forecasts" in page.inner_text(".explorer")


def test_the_explorer_rounds_a_threshold_as_the_rest_of_the_page_does(report, tmp_path):
    """A leaf of 28 faults in 30 cycles scores 0.90625."""
    rows = [f"{int(n < 56)},{int(n < 56 or n >= 116)}" for n in range(120)]
    (tmp_path / "cycles.csv").write_text("\n".join(["state,f", *rows]), encoding="utf-8")
    head = '[data]\nfiles = "cycles.csv"\n[label]\nfield = "state"\nhealthy = [0]\n'
    tail = '[sensors.S]\nprice = 1\nfeatures = ["f"]\n[validation]\nholdout = 0\nfolds = 2\nseed = 4'
    workflow.select(write_study(tmp_path, head + tail), tmp_path / "work")
    assert workflow.choose(tmp_path / "work", cost_fp=1, cost_fn=1, prevalence=0.5).threshold == 0.90625
    page = report(tmp_path / "work")
    assert f"at least {page.inner_text('[data-show=threshold]')}." in page.inner_text("#monitor-1 .intro")


def test_the_controls_start_at_the_plain_middle_of_a_range(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    workflow.choose(workspace, cost_fp=30, cost_fn=900, prevalence=(0.01, 0.05))
    assert report(workspace).inner_text("[data-show=command]").endswith("--prevalence 0.03")


def test_the_controls_start_at_the_chosen_design_and_move_the_winner(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    workflow.choose(workspace, budget=45, cost_fp=30, cost_fn=900, prevalence=0.02)
    page = report(workspace)

    def text(name):
        return page.inner_text(f"[data-show={name}]")

    assert text("command").endswith("--budget 45 --cost-fp 30 --cost-fn 900 --prevalence 0.02")
    assert (text("name"), text("slope"), text("without")) == ("B", "1.63", "18,000")
    assert "This is the chosen set and threshold" in text("note")
    marker = page.get_attribute(".plane .winner", "points")

    page.get_by_role("slider", name="Budget").press("Home")
    assert (text("name"), page.input_value("[name=budget]")) == ("A", "10")
    assert "Run the command for this design's forecast" in text("note")
    assert page.get_attribute(".plane .winner", "points") != marker

    page.get_by_role("slider", name="Budget").press("End")
    assert "C" in text("name")
    assert "--budget" not in text("command")
    for title, option in [("Prevalence", "--prevalence 0.03"), ("false alarm", "--cost-fp 50")]:
        page.get_by_role("slider", name=title).press("ArrowRight")
        assert option in text("command")

    page.fill("[name=budget]", "9.99")
    assert (text("name"), text("threshold")) == ("No design", "")
    for name, value, complaint in [("prevalence", "5", "Write 5% as 0.05"), ("budget", "-1", "0 or more")]:
        page.fill(f"[name={name}]", value)
        assert complaint in text("note")
        assert text("command") == text("price") == ""
        assert page.get_attribute(f"[name={name}]", "aria-invalid") == "true"


@pytest.mark.slow
def test_each_fault_has_its_own_explorer_whose_command_can_be_copied(report, rigwatch, tmp_path):
    workspace = chosen_workspace("several", tmp_path)
    page = report(workspace)
    leak, wear = page.locator(".explorer").all()
    before = leak.inner_text(), (workspace / "faults/leak/monitor.json").read_bytes()
    wear.locator("[name=budget]").fill("40")
    wear.get_by_role("button", name="Copy").click()
    _, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    monitor = rigwatch(*words, "--json").json
    assert (monitor["fault"], monitor["sensors"]) == ("wear", [wear.locator(".headline").inner_text()])
    assert before == (leak.inner_text(), (workspace / "faults/leak/monitor.json").read_bytes())


def test_copy_says_what_it_did_and_the_arrows_keep_prevalence_a_share(report, tmp_path):
    page = report(chosen_workspace("table", tmp_path))
    copy, prevalence = page.locator(".fix button"), page.locator("[name=prevalence]")
    copy.click()
    page.get_by_role("button", name="Copied").wait_for()

    prevalence.press("ArrowUp")
    assert (prevalence.input_value(), copy.inner_text()) == ("0.07", "Copy")
    assert "--prevalence 0.07" in page.inner_text(".fix code")
    prevalence.press("ArrowDown")
    assert prevalence.input_value() == "0.05"
    prevalence.fill("2")
    assert copy.is_disabled()
