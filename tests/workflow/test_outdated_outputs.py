import pytest

from rigwatch.core.text import command_line
from support.studies import table_study


def leftovers(outcome):
    warning = outcome.err.partition("still hold an earlier monitor: ")[2]
    return warning.partition(". Make them")[0].split(", ") if warning else []


def is_marked(work):
    return "This page is out of date" in (work / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_outputs_of_a_replaced_monitor_are_named(rigwatch, tmp_path):
    study, work = table_study(tmp_path), tmp_path / "work"
    assert not leftovers(rigwatch("run", study, "--out", work))
    assert not leftovers(rigwatch("choose", work))
    assert not is_marked(work)
    assert not leftovers(rigwatch("choose", work, "--budget", 0))

    other = rigwatch("choose", work, "--sensors", "B")
    assert leftovers(other) == [
        "export/model.onnx", "export/model.unfamiliar.onnx", "export/rw_model.c", "export/rw_model.h",
        "export/rw_model_unfamiliar.c", "export/rw_model_unfamiliar.h", "firmware/microbit", "report.html",
        "report/bom.csv",
    ]  # fmt: skip
    assert "Next: rigwatch build" in other.out
    assert is_marked(work)
    assert rigwatch("hil", work).status == 2
    assert not (work / "hil/junit.xml").exists()  # a CI job would show its PASS
    assert list(work.glob("hil/runs/*/junit.xml"))

    rigwatch("export", work, "--format", "cmake")
    assert leftovers(rigwatch("run", study, "--out", work)) == ["export/cmake"]
    assert not is_marked(work)
    assert not list(work.glob("*.bak"))
    assert rigwatch("hil", work, "--max-latency", 0.001, "--no-full").status == 1
    assert is_marked(work)


@pytest.mark.slow
def test_sensor_code_is_kept_until_it_is_declined(rigwatch, tmp_path):
    study, work, source = table_study(tmp_path), tmp_path / "work", tmp_path / "sensors.c"
    source.write_text(
        '#include "rw_sensors.h"\nvoid rw_sensors_init(void) {}\nvoid rw_sensors_poll(void) {}\n'
    )
    again = command_line("rigwatch", "build", work)
    flash = ["flash", work, "--command", "cp {hex} nowhere", "--port", tmp_path / "none", "--dry-run"]
    rigwatch("select", study, "--out", work)
    rigwatch("choose", work)
    assert rigwatch("build", work, "--source", source).status == 0
    assert "reads no sensors" not in rigwatch(*flash).err
    assert f"Next: {again}" in rigwatch("choose", work).out
    rigwatch("run", study, "--out", work)
    assert "reads no sensors" not in rigwatch(*flash).err
    assert rigwatch("build", work, "--no-sensors").status == 0
    assert "reads no sensors" in rigwatch(*flash).err
