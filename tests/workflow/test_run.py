import json
from xml.etree import ElementTree

import pytest

from rigwatch import workflow
from support.needs import public_data
from support.studies import table_study

WRITTEN = [
    "selection.json", "monitor.json", "export/rw_model.c", "export/rw_model.h", "export/model.onnx",
    "firmware/microbit/monitor.elf", "firmware/microbit/monitor.hex", "firmware/microbit/monitor.bin",
    "hil/result.json", "hil/junit.xml", "report.html",
]  # fmt: skip


def result_of(work):
    assert [name for name in WRITTEN if not (work / name).is_file()] == []
    return json.loads((work / "hil" / "result.json").read_text(encoding="utf-8"))


def test_the_demo_ends_in_pass_and_says_what_is_not_real(rigwatch, tmp_path):
    status, out, _ = rigwatch("demo", "--out", tmp_path)
    verdict, result = out.splitlines()[-1], result_of(tmp_path)
    assert (status, verdict[:4], "simulated" in verdict, "emulated" in verdict) == (0, "PASS", True, True)
    assert (result["verdict"], result["mismatches"], result["emulated"]) == ("PASS", 0, True)
    assert result["tpr"]["low"] <= result["tpr"]["value"] <= result["tpr"]["high"]
    assert ElementTree.parse(tmp_path / "hil" / "junit.xml").find(".//testcase") is not None
    assert (result["pins"]["cycles"], result["pins"]["unlike_converted"]) == (result["cases"], 0)
    memory = workflow.build(tmp_path, no_sensors=True, unfamiliar=False).memory
    assert memory.flash <= 8192
    assert memory.ram + memory.stack <= 1024


@pytest.mark.slow
def test_with_nothing_held_out_the_verdict_is_inconclusive(rigwatch, tmp_path):
    study = table_study(tmp_path, extra="[validation]\nholdout = 0\n")
    done = rigwatch("run", study, "--out", tmp_path / "w", "--json")
    assert (done.status, done.json["verdict"], done.json["hil"]["cases"]) == (4, "INCONCLUSIVE", 0)
    advice, verdict, page = repr(workflow.run(study, tmp_path / "w")).splitlines()
    assert ("Monitor" in advice, verdict[:12], page[-11:]) == (True, "INCONCLUSIVE", "report.html")


def test_an_unmet_requirement_builds_nothing(rigwatch, tmp_path):
    study = table_study(tmp_path, extra="[requirement]\nmin_tpr = 0.99\nmax_fpr = 0.01\nbudget = 50\n")
    status, out, _ = rigwatch("run", study, "--out", tmp_path / "w")
    assert (status, "Nearest designs" in out) == (1, True)
    assert [name for name in WRITTEN if (tmp_path / "w" / name).exists()] == ["selection.json", "report.html"]


def test_an_unknown_board_is_refused_before_the_search(rigwatch, tmp_path):
    status, _, err = rigwatch("run", table_study(tmp_path), "--out", tmp_path / "w", "--board", "mikrobit")
    assert (status, "microbit" in err, (tmp_path / "w").exists()) == (2, True, False)


@pytest.mark.slow
def test_real_strokes_reach_a_verdict_that_speaks_for_six_units(rigwatch, tmp_path):
    rigwatch("dataset", "actuators", "--from", public_data("actuators"), "--out", tmp_path)
    status, _, err = rigwatch("run", tmp_path / "study.toml", "--out", tmp_path / "work")
    result = result_of(tmp_path / "work")
    assert (status in (4, 1), result["mismatches"], result["evidence"]) == (True, 0, "not_established")
    assert result["cases"] > 100
    assert "only for these six units" in err


@pytest.mark.slow
def test_the_hydraulic_rigs_four_faults_share_one_device(tmp_path):
    workflow.dataset("hydraulic", tmp_path, source=public_data("hydraulic"))
    done = workflow.run(tmp_path / "study.toml", tmp_path / "work")
    assert set(done.monitor.faults) == {"cooler", "valve", "pump", "accumulator"}
    assert (done.hil.mismatches, done.verdict != "ERROR") == (0, True)
    assert done.monitor.faults["cooler"].evidence.verdict != "supported"
