"""What the first screen tells a purchase meeting."""

import re
import shutil

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.text import percent, rough
from rigwatch.workflow.reporting import _target
from rigwatch.workflow.workspace import Workspace
from support.impostors import chosen_workspace
from support.needs import public_data
from support.studies import raw_study, table_study

RED = "rgb(180, 35, 24)"


def colour_of(card):
    return card.evaluate("card => getComputedStyle(card).backgroundColor")


def rows_of(page, table):
    return [row.locator("th, td").all_inner_texts() for row in page.locator(f"{table} tbody tr").all()]


def fits_the_screen(page):
    box = page.locator(".decision").first.bounding_box()
    return box["y"] + box["height"] <= page.viewport_size["height"]


@pytest.mark.slow
def test_the_first_screen_holds_the_whole_decision(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    monitor = workflow.choose(workspace, min_tpr=0.7, max_fpr=0.25, cycles_per_day=100, assurance=0)
    page = report(workspace)
    assert fits_the_screen(page)
    assert monitor.evidence.verdict.replace("_", " ") in page.inner_text(".card.evidence").lower()
    assert "No HIL test has been run" in page.inner_text(".card.hil")
    assert [[cell.strip() for cell in row] for row in rows_of(page, ".bom")] == [
        ["B", "1", "40", "40"],
        ["Total", "", "", "40"],
    ]
    for key, name in (("min_tpr", "tpr"), ("max_fpr", "fpr")):
        centre, spread = getattr(monitor.predicted, name), getattr(monitor.evidence.service, name)
        likely = f"likely {percent(spread.low)} to {percent(spread.high)}"
        assert f"{percent(centre)}\n{likely}" in page.inner_text(f"[data-key={key}]")
        band = getattr(monitor.bands.typical, name)
        assert re.search(
            rf"Bands for a test.*{percent(band.low)} to {percent(band.high)}",
            page.inner_text("#evidence-1"),
            re.S,
        )
    text = page.inner_text(".decision")
    assert re.search(rf"False alarms a month\s+{rough(monitor.alarm_events.per_month.value)}\s+up to ", text)
    assert "The cheapest set that reaches TPR ≥ 0.7 and FPR ≤ 0.25." in text
    assert re.search(r"It alarms .*B mean is above", page.inner_text(".when"))
    assert monitor.advice_details.next_step in text
    assert monitor.evidence.next_experiment in page.inner_text("#evidence-1")
    assert [(role, names.split()[0], cost) for role, names, cost, *_ in rows_of(page, ".alternatives")] == [
        ("Cheaper", "A", "10"),
        ("Chosen", "B", "40"),
        ("Dearer", "A", "50"),
    ]
    assert re.search("TPR too low|FPR too high", page.inner_text("tr.cheaper"))

    ids = page.eval_on_selector_all("[id]", "all => all.map(one => one.id)")
    links = page.eval_on_selector_all("a[href^='#']", "all => all.map(one => one.hash.slice(1))")
    assert len(set(ids)) == len(ids)
    assert set(links) <= set(ids)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
def test_a_pass_does_not_hide_that_the_evidence_is_not_established(report, download, tmp_path):
    study = table_study(tmp_path)
    table = tmp_path / "cycles.csv"
    table.write_text(re.sub(r",ok,0,[\d.]+,", ",ok,0,-5,", table.read_text()))  # healthy runs were cold
    workflow.select(study, tmp_path / "work")
    workflow.choose(tmp_path / "work")
    assert workflow.hil(tmp_path / "work", board="host").verdict == "PASS"
    page = report(tmp_path / "work")

    assert colour_of(page.locator(".card.evidence")) == RED
    assert "Not established" in page.inner_text(".card.evidence")
    assert re.search(r"Do not buy.*ambient", page.inner_text(".card.advice"), re.DOTALL)
    assert page.locator(".card.good").count() == 0
    assert "does not make up for the missing evidence" in page.inner_text(".card.hil")
    assert b"not_established" in download(page.locator("[download='bom.csv']"))[1]
    assert all("EVIDENCE NOT ESTABLISHED" in svg for svg in page.locator(".drawing").all_text_contents())
    page.locator("footer").scroll_into_view_if_needed()
    assert 0 <= page.locator(".flag", has_text="EVIDENCE NOT ESTABLISHED").bounding_box()["y"] < 50


@pytest.mark.slow
def test_the_real_actuators_say_do_not_buy(report, tmp_path):
    workflow.dataset("actuators", tmp_path, source=str(public_data("actuators")))
    workflow.select(tmp_path / "study.toml", tmp_path / "work")
    workflow.choose(tmp_path / "work")
    page = report(tmp_path / "work")
    assert fits_the_screen(page)
    assert colour_of(page.locator(".card.evidence")) == RED
    assert "The label cannot be told apart from the unit" in page.inner_text(".card.advice")
    assert "Record the same units both healthy and faulty" in page.inner_text(".next")


@pytest.mark.slow
def test_several_faults_share_one_bom_and_each_has_its_own_decision(report, tmp_path):
    workspace = chosen_workspace("several", tmp_path)
    bom = workflow.choose(workspace, cycles_per_day=10)
    result = workflow.hil(workspace, board="host")
    page = report(workspace)
    assert fits_the_screen(page)
    *parts, total = rows_of(page, "#overview .bom")
    assert [name.split()[0] for name, *_ in parts] == list(bom.sensors)
    assert float(total[-1]) == bom.cost
    rows = rows_of(page, "#overview table:not(.bom)")
    for row, (fault, monitor) in zip(rows, bom.faults.items(), strict=True):
        tpr, fpr, events = monitor.predicted.tpr, monitor.predicted.fpr, monitor.alarm_events
        monthly = rough(events.per_month.value) if events.events else f"0 to {rough(events.per_month.high)}"
        assert [cell.split("\n")[0] for cell in row] == [
            fault,
            *(percent(tpr), percent(monitor.alarm_events.delay.caught.value)),
            *(percent(fpr), monthly),
            monitor.evidence.verdict.replace("_", " "),
            result.faults[fault].verdict,
        ]
    assert page.locator(".fault h2").all_inner_texts() == ["Fault: leak", "Fault: wear"]
    for number, part in enumerate(result.faults.values(), 1):
        assert rows_of(page, f"#hil-{number} .history")[0][6] == percent(part.tpr.value)
    ids = page.eval_on_selector_all("[id]", "all => all.map(one => one.id)")
    assert len(set(ids)) == len(ids)


@pytest.mark.slow
def test_no_bom_is_shown_for_only_some_faults(report, tmp_path):
    workspace = chosen_workspace("several", tmp_path)
    assert "covers the fault leak alone" in report(workspace / "faults/leak").inner_text(".decision")
    (workspace / "faults/wear/monitor.json").unlink()
    page = report(workspace)
    assert "No monitor has been chosen for wear" in page.inner_text("#overview")
    assert page.locator(".bom").count() == 0
    assert not (workspace / "report/bom.csv").exists()


def options_of(workspace):
    target = _target(Workspace.open(workspace))
    return [(one.role, "+".join(one.sensors)) for one in target.landscape.alternatives.shown]


def test_a_twin_at_the_same_price_is_a_tie(tmp_path):
    study = table_study(tmp_path, extra='[sensors.Twin]\nprice = 40\nfeatures = ["Twin_*"]')
    header, *rows = (tmp_path / "cycles.csv").read_text().splitlines()
    twins = [f"{header},Twin_mean,Twin_std", *(",".join([row, *row.split(",")[9:11]]) for row in rows)]
    (tmp_path / "cycles.csv").write_text("\n".join(twins))
    workflow.select(study, tmp_path / "work")
    workflow.choose(tmp_path / "work", budget=40)
    assert options_of(tmp_path / "work")[:3] == [("cheaper", "A"), ("chosen", "B"), ("tie", "Twin")]


def test_a_sensor_that_never_changes_the_alarm_is_pointed_out(tmp_path):
    workflow.select(
        table_study(tmp_path, several=True, extra='[model]\npreset = "robust"'), tmp_path / "work"
    )
    workspace = tmp_path / "work/faults/wear"
    monitor = workflow.choose(workspace, sensors=["A", "B", "C"], cost_fp=20, cost_fn=500, prevalence=0.03)
    stored = Workspace.open(workspace)
    values = stored.snapshot().cycles.columns(monitor.features)
    shuffled = np.where([name[0] == "C" for name in monitor.features], values, values[::-1])
    assert (monitor.alarms(shuffled) == monitor.alarms(values)).all()
    assert any("No alarm depends on A" in note for note in _target(stored).caveats)

    workflow.choose(workspace, sensors=["C"])
    assert not any("No alarm depends" in note for note in _target(stored).caveats)


def test_a_dearer_set_is_not_called_better_if_a_cheaper_one_does_as_well(report, tmp_path):
    study = table_study(tmp_path)
    study.write_text(study.read_text().replace("price = 200", "price = 1"))
    workflow.select(study, tmp_path / "work", max_sensors=1)
    workflow.choose(tmp_path / "work", sensors=["A"])
    assert options_of(tmp_path / "work") == [("cheaper", "C"), ("chosen", "A")]
    # B is dearer and better than A, so the page must not deny that such a set exists.
    assert "nothing dearer that beats the best of these" in report(tmp_path / "work").inner_text(".decision")


@pytest.mark.slow
def test_a_forest_is_explained_by_what_drives_it_and_drawn_over_the_waveforms(report, tmp_path):
    study = raw_study(tmp_path, data="segments = 3", extra="[model]\ntrees = 8\napply_tolerances = false\n")
    workflow.select(study, tmp_path / "work")
    workflow.choose(tmp_path / "work", sensors=["A", "C"])
    page = report(tmp_path / "work")
    assert re.search(r"8 trees together score high. They rest on C \(", page.inner_text(".when"))
    assert re.search(r"C mean in segment \d of 3 \(higher\)", page.text_content("[data-name=drivers]"))
    assert "Read by the monitor" in page.text_content("[data-name=waveforms]")
    assert page.locator("[data-name=tree]").count() == 0

    shutil.rmtree(tmp_path / "recordings")
    study.unlink()
    assert report(tmp_path / "work").locator("[data-name=waveforms]").count() == 0
