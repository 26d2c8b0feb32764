"""The `unfamiliar` flag is built wherever there is room and time, and that default makes no build fail."""

import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError, StaleError
from rigwatch.deploy.firmware import build
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.build_record import current_build
from rigwatch.deploy.firmware.flagging import has_time, may_fit
from support.devices import recipe, sampling_monitor
from support.flags import with_flag
from support.impostors import chosen_workspace
from support.monitors import make_monitor
from support.programs import IDLE_SENSORS

MICROBIT = find_board("microbit")


def flagged(further):
    return with_flag(make_monitor(), [f"g{number}" for number in range(further)])


def with_flash(size):
    return MICROBIT.model_copy(update={"flash": MICROBIT.flash.model_copy(update={"size": size})})


@pytest.mark.slow
def test_the_flag_gives_way_to_storage_unless_it_is_asked_for(tmp_path, caplog):
    (source := tmp_path / "sensors.c").write_text(IDLE_SENSORS, encoding="utf-8")

    def built(board, **options):
        return build_firmware([flagged(2)], board, tmp_path / "image", sources=[source], **options)

    whole = built(MICROBIT)
    small = with_flash(whole.memory.flash - 8)
    found = [(one.storage, one.unfamiliar) for one in (whole, built(small), built(small, unfamiliar=True))]
    assert found == [(True, True), (True, False), (False, True)]
    assert not caplog.records


@pytest.mark.slow
def test_a_flag_that_cannot_fit_is_not_compiled(tmp_path, monkeypatch):
    compiled, compile_image = [], build.compile_image
    monkeypatch.setattr(build, "compile_image", lambda *given: compiled.append(1) or compile_image(*given))
    assert not build_firmware([flagged(60)], with_flash(6000), tmp_path).unfamiliar
    assert len(compiled) == 1
    with pytest.raises(InputError, match=r"does not fit.*without the unfamiliar flag"):
        build_firmware([flagged(60)], with_flash(6000), tmp_path, unfamiliar=True)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_the_estimate_never_refuses_what_fits(tmp_path, board):
    board, further = find_board(board), [recipe(name, rate=10) for name in ("max", "kurtosis")]
    for monitor in (flagged(0), flagged(40), with_flag(sampling_monitor([recipe("min", rate=10)]), further)):
        memory = build_firmware([monitor], board, tmp_path, unfamiliar=True).memory
        sizes = {"flash": memory.flash, "ram": memory.ram + memory.stack}
        snug = {name: getattr(board, name).model_copy(update={"size": size}) for name, size in sizes.items()}
        assert may_fit([monitor], board.model_copy(update=snug), integers=False)


@pytest.mark.parametrize(
    ("rate", "window", "users_sensors", "included"),
    [
        (25_600, None, False, False),
        (15_000, None, False, True),
        (15_000, None, True, False),
        (5_000, None, True, True),
        (5_000, 5_000, True, False),
        (100, 100, True, True),
        (None, None, True, False),
    ],
)
def test_the_flag_leaves_time_for_the_sampling(rate, window, users_sensors, included):
    band = [recipe("frequency_band", rate=rate, frequency_band=(0.1, 0.2))] if rate else []
    further = [*band, *(recipe(name, rate=rate) for name in ("kurtosis", "slope"))]
    plain = sampling_monitor([recipe("std", rate=rate)], limits={"a": {"min_samples": rate or 100}})
    monitor = with_flag(plain, further)
    assert (
        has_time([monitor.model_copy(update={"window": window})], MICROBIT, True, users_sensors) == included
    )


def test_another_flag_makes_the_image_stale_and_the_rebuild_keeps_the_option(tmp_path):
    board, folder = find_board("onnx"), tmp_path / "firmware" / "onnx"
    assert "model.unfamiliar.onnx" not in build_firmware([flagged(1)], board, folder, unfamiliar=False).files
    current_build(folder, board, [flagged(1)])
    with pytest.raises(StaleError, match=r"flag has changed.*--no-unfamiliar"):
        current_build(folder, board, [flagged(2)])


def test_the_study_decides_for_images_and_libraries_unless_an_option_does(tmp_path):
    work = chosen_workspace("table", tmp_path)
    study = work.parent / "study.toml"
    text = study.read_text(encoding="utf-8")

    def has_flag(**options):
        library = workflow.export(work, format="cmake", **options).files
        return workflow.build(work, board="onnx", **options).unfamiliar, any(
            "unfamiliar" in f for f in library
        )

    assert has_flag() == (True, False)
    for stated in (True, False):
        study.write_text(f"{text}[device]\nunfamiliar = {str(stated).lower()}\n", encoding="utf-8")
        assert has_flag() == (stated, stated)
    assert has_flag(unfamiliar=True) == (True, True)
