"""The latch is stored wherever the board can, and that default makes no build fail or warn."""

import pytest

from rigwatch.core.errors import InputError
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.runtime.tables import wants_storage
from rigwatch.deploy.watching.watcher import Contact, Watcher
from rigwatch.hil_tests.emulators import emulate
from support.devices import PATIENT, with_runtime
from support.monitors import make_monitor
from support.programs import IDLE_SENSORS


def built(folder, board="microbit", sensors=True, **settings):
    (source := folder / "sensors.c").write_text(IDLE_SENSORS, encoding="utf-8")
    monitor = with_runtime(make_monitor(), **settings)
    return build_firmware([monitor], board, folder / "image", sources=[source] * sensors)


@pytest.mark.parametrize(
    ("study", "wiring", "wanted"),
    [
        (None, None, None),
        (False, None, False),
        (None, False, False),
        (False, True, True),
        (True, False, True),
    ],
)
def test_the_study_or_the_wiring_may_decide(study, wiring, wanted):
    assert wants_storage([with_runtime(make_monitor(), storage=study)], wiring) is wanted


@pytest.mark.slow
def test_a_board_without_storage_or_room_for_it_goes_without_unless_it_is_asked_for(tmp_path, caplog):
    microbit, plain = find_board("microbit"), built(tmp_path, storage=False)
    small = microbit.flash.model_copy(update={"size": plain.memory.flash + 16})
    assert (plain.storage, built(tmp_path, sensors=False).storage) == (False, False)
    for changes, complaint in (({"storage": None}, "offers no storage"), ({"flash": small}, "does not fit")):
        board = microbit.model_copy(update=changes)
        assert not built(tmp_path, board).storage
        with pytest.raises(InputError, match=complaint):
            built(tmp_path, board, storage=True)
    assert not caplog.records


def test_restarts_are_counted_and_watch_tells_their_cause(tmp_path):
    assert built(tmp_path).storage
    with emulate("microbit", tmp_path / "image") as board:
        with connect(board.port, **PATIENT) as device:
            assert (device.status().restarts, device.status().restart_cause) == (0, "power")
            device.reset()
            device.reset()
        contact, seen = Watcher(lambda: connect(board.port, **PATIENT), ()).follow(0, 0, acknowledge=False)
    assert isinstance(contact, Contact)
    assert contact.detail.endswith("2 restarts so far; last started by: software")
    assert (seen[0].restarts, seen[0].restart_cause) == (2, "software")
