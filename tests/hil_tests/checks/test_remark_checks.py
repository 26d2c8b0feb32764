"""The checks `unfamiliar` and `moved` pass on every board, and catch firmware that is wrong."""

import pytest

from rigwatch import workflow
from support.boards import BARE_METAL, require
from support.impostors import build_instead, chosen_workspace, monitor_of
from support.studies import raw_study, table_study


def test_an_image_without_the_flag_is_not_blamed(tmp_path):
    work = chosen_workspace("table", tmp_path)
    workflow.build(work, board="host", unfamiliar=False)
    result = workflow.hil(work, board="host")
    assert (result.check("unfamiliar").status, result.check("debouncing").status) == ("SKIPPED", "PASS")


def changed(record, **changes):
    return record.model_copy(update=changes)


def one_weight_off(flag):
    *others, last = flag.distance.weights
    return changed(flag, distance=changed(flag.distance, weights=(*others, last - last // 20)))


def last_feature_wrong(flag):
    *others, last = flag.recipe
    return changed(
        flag, recipe=(*others, changed(last, statistic="mean" if last.statistic == "max" else "max"))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda flag: changed(flag, threshold=flag.threshold + 2**-10), "is familiar to the device"),
        (one_weight_off, "to the device"),
        (last_feature_wrong, "the host has"),
    ],
)
def test_a_wrong_flag_fails(tmp_path, spoil, words):
    work = chosen_workspace("raw", tmp_path)
    build_instead(work, unfamiliar=spoil(monitor_of(work).unfamiliar))
    result = workflow.hil(work, board="host")
    assert (result.verdict, result.check("agreement").status) == ("FAIL", "PASS")
    assert words in result.check("unfamiliar").detail


@pytest.mark.slow
def test_a_device_that_names_other_sizes_fails(tmp_path):
    study, work = table_study(tmp_path, extra='[model]\nkind = "distance"'), tmp_path / "work"
    workflow.select(study, work)
    distance = workflow.choose(work, sensors=["B", "C"]).distance
    assert workflow.hil(work, board="host").check("moved").status == "PASS"
    build_instead(work, distance=changed(distance, spread=tuple(one - 9 for one in distance.spread)))
    assert workflow.hil(work, board="host").check("moved").status == "FAIL"


@pytest.mark.slow
def test_each_of_several_detectors_has_its_flag_on_the_bus(tmp_path):
    work = chosen_workspace("several", tmp_path)
    workflow.build(work, modbus=True)
    for detector in workflow.hil(work).detectors():
        assert [detector.check(name).status for name in ("unfamiliar", "modbus")] == ["PASS", "PASS"]
        assert detector.check("modbus").detail.startswith("74 registers")


@pytest.fixture(scope="module")
def distance(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distance")
    workflow.select(raw_study(folder, extra='[model]\nkind = "distance"'), folder / "work")
    workflow.choose(folder / "work", sensors=["C"])
    return folder / "work"


@pytest.mark.slow
@pytest.mark.parametrize("board", [*BARE_METAL, "onnx"])
def test_every_board_agrees_with_the_host(distance, board):
    emulator = None if board in ("onnx", "microbit") else require(board)  # Modbus needs unicorn's clock
    assert workflow.build(distance, board=board, modbus=board in ("microbit", "uno")).unfamiliar
    result = workflow.hil(distance, board=board, emulator=emulator)
    assert [result.check(name).status for name in ("unfamiliar", "moved")] == ["PASS", "PASS"]
    assert "4 replayed cycles" in result.check("unfamiliar").detail
    assert "FAIL" not in {check.status for check in result.checks if check.name != "bands"}
