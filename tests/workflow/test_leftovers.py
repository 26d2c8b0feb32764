from support.studies import table_study


def leftovers(outcome):
    warning = outcome.err.partition("still hold an earlier monitor: ")[2]
    return warning.partition(". Make them")[0].split(", ") if warning else []


def test_outputs_of_a_replaced_monitor_are_named(rigwatch, tmp_path):
    study, work = table_study(tmp_path), tmp_path / "work"
    assert not leftovers(rigwatch("run", study, "--out", work))
    assert not leftovers(rigwatch("choose", work))
    assert not leftovers(rigwatch("choose", work, "--budget", 0))

    other = rigwatch("choose", work, "--sensors", "B")
    assert leftovers(other) == [
        "export/model.onnx", "export/rw_model.c", "export/rw_model.h", "firmware/microbit", "report.html",
        "report/bom.csv",
    ]  # fmt: skip
    assert "Next: rigwatch build" in other.out

    rigwatch("export", work, "--format", "cmake")
    assert leftovers(rigwatch("run", study, "--out", work)) == ["export/cmake"]
