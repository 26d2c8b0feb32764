"""HIL runs and builds are shown for what they are, and never for a monitor that they did not test."""

import re
import shlex

import pytest

from rigwatch import workflow
from rigwatch.core.text import percent
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.hil_tests.emulators import emulate
from support.impostors import build_instead, chosen_workspace, monitor_of, root_moved_one_ulp, with_column


@pytest.fixture
def workspace(tmp_path):
    return chosen_workspace("table", tmp_path)


def history(page):
    """The monitor and the verdict of each run, newest first."""
    rows = (row.locator("td").all_inner_texts() for row in page.locator(".history tbody tr").all())
    return [(row[2].split()[1], row[4].split()[0]) for row in rows]


@pytest.mark.slow
def test_a_failed_run_is_on_the_first_screen_and_stays_there_after_a_pass(report, workspace):
    tree = monitor_of(workspace).tree
    build_instead(workspace, tree=with_column(tree, "threshold", lambda threshold: threshold + 2))
    result = workflow.hil(workspace, board="host")
    page = report(workspace)
    assert "FAIL" in page.inner_text(".card.hil.bad")
    assert result.reasons[0] in page.inner_text(".card.hil")
    assert {"HIL FAIL", "EMULATED DEVICE"} <= set(page.locator(".flag").all_inner_texts())
    assert monitor_of(workspace).advice == "try"
    assert re.match(r"Do not buy.*The device test failed.*Find out why", page.inner_text(".advice.bad"), re.S)
    assert all("ADVICE: DO NOT BUY" in svg for svg in page.locator(".drawing").all_text_contents())
    assert result.differences[0].lines()[0] in page.inner_text("#hil-1")
    assert f"tested {percent(result.tpr.value)}" in page.inner_text(".rate")

    workflow.build(workspace, board="host")
    assert workflow.hil(workspace, board="host").verdict == "PASS"
    page = report(workspace)
    assert "This design failed 1 earlier run" in page.inner_text(".card.hil")
    assert history(page) == [("present", "PASS"), ("present", "FAIL")]
    assert "agree bit for bit" in page.inner_text(".device-checks")
    assert "EMULATED DEVICE" in page.text_content("[data-name=hil]")
    assert page.locator("[data-name=history]").count() == 1


@pytest.mark.slow
def test_results_go_out_of_date_step_by_step(report, rigwatch, workspace):
    workflow.hil(workspace, board="host")
    build_instead(workspace, tree=root_moved_one_ulp(monitor_of(workspace).tree))
    assert "The firmware has been rebuilt since" in report(workspace).inner_text(".card.hil")

    workflow.choose(workspace, sensors=["B"])
    page = report(workspace)
    assert "PASS" not in page.inner_text(".decision")
    assert "tested an earlier monitor" in page.inner_text(".card.hil")
    assert page.locator(".mark.measured, [data-name=hil], .device-checks, #firmware table").count() == 0
    assert history(page) == [("earlier", "PASS")]
    assert "built for an earlier monitor" in page.inner_text("#firmware")

    study, before = workspace.parent / "study.toml", (workspace / "report.html").read_bytes()
    study.write_text(study.read_text().replace("price = 40", "price = 41"))
    refused = rigwatch("report", workspace)
    assert (refused.status, (workspace / "report.html").read_bytes()) == (2, before)
    assert "rigwatch select" in refused.err

    workflow.select(study, workspace)
    page = report(workspace)
    assert "The stored monitor was chosen from other data" in page.inner_text(".decision")
    assert page.locator(".bom, .rate, tr.chosen, [data-name=tree]").count() == 0
    assert not (workspace / "report/bom.csv").exists()


@pytest.mark.slow
def test_a_verdict_does_not_carry_over_to_another_requirement_or_search(report, workspace):
    first = workflow.choose(workspace, sensors=["C"], max_fpr=0.3)
    workflow.hil(workspace, board="host")
    assert workflow.choose(workspace, sensors=["C"], max_fpr=0.31).id == first.id
    workflow.select(workspace.parent / "study.toml", workspace, forbid=["C"])
    page = report(workspace)
    assert "PASS" not in page.inner_text(".card.hil")
    assert "before it was chosen again" in page.inner_text(".card.hil")
    assert "searched again after this monitor was chosen" in page.inner_text(".decision")


@pytest.mark.slow
def test_the_footprint_and_latency_are_those_of_the_image(report, workspace):
    result = workflow.hil(workspace, board="microbit", data=workspace.parent / "cycles.csv")
    page = report(workspace)
    assert f"{result.device.image.flash:,} of 262,144" in page.inner_text("#firmware")
    assert f"Median {result.latency.median:,} µs" in page.inner_text("#hil-1")
    assert "cycles.csv, not the held-out runs" in page.inner_text(".card.hil")
    assert page.locator(".mark.measured").count() == 0  # the first screen's forecast is for other data


@pytest.mark.slow
def test_a_rig_shows_each_device_and_the_worst_verdict(report, workspace, tmp_path):
    build_firmware([monitor_of(workspace)], "host", tmp_path / "good")
    build_firmware([monitor_of(workspace).model_copy(update={"threshold": 1.0})], "host", tmp_path / "bad")
    with emulate("host", tmp_path / "good") as good, emulate("host", tmp_path / "bad") as bad:
        (tmp_path / "rig.toml").write_text(f'[devices]\ngood.port = "{good.port}"\nbad.port = "{bad.port}"')
        workflow.hil(workspace, rig=tmp_path / "rig.toml")
    page = report(workspace)
    assert "FAIL" in page.inner_text(".card.hil.bad")
    assert "tested 0%" in page.inner_text(".rate")
    headings = [text.split() for text in page.locator("#hil-1 h3:has(.status)").all_inner_texts()]
    assert [(words[0], words[-1]) for words in headings] == [("good:", "PASS"), ("bad:", "FAIL")]


@pytest.mark.slow
def test_a_test_without_cases_and_then_a_damaged_result_still_give_a_page(report, tmp_path):
    workspace = chosen_workspace("no holdout", tmp_path)
    workflow.hil(workspace, board="host")
    assert "There is no test data" in report(workspace).inner_text(".card.hil.warn")
    (workspace / "hil/result.json").write_text('{"format": 1, "verdict": "PASS"')
    assert "cannot be read" in report(workspace).inner_text(".card.hil")


@pytest.mark.slow
def test_choosing_the_same_monitor_again_keeps_its_failure(report, workspace):
    build_instead(workspace, tree=with_column(monitor_of(workspace).tree, "threshold", lambda cut: cut + 2))
    assert workflow.hil(workspace, board="host").verdict == "FAIL"
    failed = monitor_of(workspace).id
    assert workflow.choose(workspace, cycles_per_day=200).id == failed
    assert "chosen again since" in report(workspace).inner_text(".card.hil.bad")

    workflow.build(workspace, board="host")
    assert workflow.hil(workspace, board="host").verdict == "PASS"
    assert "This design failed 1 earlier run" in report(workspace).inner_text(".card.hil")


@pytest.mark.slow
def test_the_offered_test_runs_although_the_image_is_stale(report, rigwatch, workspace):
    workflow.build(workspace, optimize="size")
    workflow.choose(workspace, sensors=["B"])
    offered = report(workspace).locator("#hil-1 .command").all_inner_texts()
    assert [rigwatch(*shlex.split(command)[1:]).status for command in offered] == [0, 0]
    assert "--optimize size" in offered[0]
