"""Flashing by copy, to folders that stand for the boards' drives."""

import contextlib
import shutil
import threading
import time

import pytest
from uf2utils.file import UF2File

from rigwatch import workflow
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.flashing import attached
from rigwatch.deploy.link.client import connect
from rigwatch.hil_tests.emulators.programs import device_program
from rigwatch.hil_tests.emulators.session import serve
from support.boards import eventually, image_of, require
from support.devices import PATIENCE, PATIENT
from support.impostors import chosen_workspace
from support.rigs import rig_workspace, wiring_file

DRIVES = {
    "pico": ("INFO_UF2.TXT", "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n"),
    "pico_2": ("INFO_UF2.TXT", "UF2 Bootloader v1.0\nModel: Raspberry Pi RP2350\nBoard-ID: RP2350\n"),
    "microbit": ("DETAILS.TXT", "# DAPLink Firmware\r\nUnique ID: 9901000052824e45\r\n"),
    "microbit_v2": ("DETAILS.TXT", "# DAPLink Firmware\r\nUnique ID: 9904360259004e45\r\n"),
    "nucleo_f411re": ("MBED.HTM", '<meta content="0; url=http://mbed.org/device/?code=07400221076061"/>'),
}


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def mount(board, name=None):
        folder, (info, text) = tmp_path / "media" / (name or board), DRIVES[board]
        folder.mkdir(parents=True)
        (folder / info).write_text(text, encoding="utf-8")
        return folder

    monkeypatch.setattr(attached, "serial_ports", list)
    monkeypatch.setattr(attached, "mounted_drives", lambda: sorted(tmp_path.glob("media/*")))
    return mount


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = chosen_workspace("table", tmp_path_factory.mktemp("drives"))
    workflow.build(work, board="pico")
    return work


@pytest.mark.parametrize(
    ("board", "kind"),
    [("pico", "uf2"), ("microbit", "hex"), ("microbit_v2", "hex"), ("nucleo_f411re", "bin")],
)
def test_the_image_goes_to_its_own_boards_drive_alone(rigwatch, work, mount, tmp_path, board, kind):
    folders = {name: mount(name) for name in DRIVES}
    workflow.build(work, board=board)
    assert rigwatch("flash", work, "--board", board, "--tool", "drive", "--dry-run").status == 0
    assert not list(tmp_path.glob("media/*/monitor.*"))
    outcome = rigwatch("flash", work, "--board", board, "--tool", "drive", "--timeout", 0.1)
    assert (outcome.status, "NOT CONFIRMED" in outcome.out) == (4, True)
    (copy,) = tmp_path.glob("media/*/monitor.*")
    assert copy == folders[board] / f"monitor.{kind}"
    assert copy.read_bytes() == (work / "firmware" / board / copy.name).read_bytes()


def test_a_v2s_drive_would_take_its_image():
    """DAPLink refuses an image whose vectors for the memory, bus and usage faults are all zero."""
    assert any((image_of("microbit_v2")[0] / "monitor.bin").read_bytes()[16:28])


def test_a_drive_is_never_guessed(rigwatch, work, mount):
    def flash(*words):
        return rigwatch("flash", work, "--board", "pico", *words)

    other = mount("pico_2")
    assert (flash().status, "BOOTSEL" in flash().err) == (3, True)
    assert "is not the drive of a pico" in flash("--drive", other).err
    first, second = mount("pico", "first"), mount("pico", "second")
    assert "could each be the pico" in flash().err
    assert flash("--drive", second).status == 4
    assert [(folder / "monitor.uf2").exists() for folder in (other, first, second)] == [False, False, True]


def test_a_drive_that_refuses_the_file_is_a_failed_write(rigwatch, work, mount):
    (mount("pico") / "monitor.uf2").mkdir()
    outcome = rigwatch("flash", work, "--board", "pico")
    assert (outcome.status, "The write failed" in outcome.err) == (3, True)


@contextlib.contextmanager
def daplink(drive, write):
    """Passes the next file to `write`, and comes back without it, with any failure that `write` returns."""

    def serve_one():
        eventually((copy := drive / "monitor.hex").exists)
        time.sleep(0.5)
        (drive / "FAIL.TXT").unlink(missing_ok=True)
        if failure := write():
            (drive / "FAIL.TXT").write_bytes(f"error: {failure}\r\ntype: user\r\n".encode())
        copy.unlink()

    (probe := threading.Thread(target=serve_one)).start()
    yield
    probe.join()


@pytest.mark.slow
def test_a_refusal_in_fail_txt_is_a_failed_write_and_an_earlier_one_is_not(rigwatch, work, mount):
    drive = mount("microbit")
    workflow.build(work, board="microbit")
    for failure, status in (("The transfer timed out.", 3), ("The transfer timed out.", 3), (None, 4)):
        with daplink(drive, lambda failure=failure: failure):
            outcome = rigwatch("flash", work, "--board", "microbit", "--drive", drive)
        assert (outcome.status, "error: The transfer timed out." in outcome.err) == (status, status == 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "said", "trim"),
    [({}, "erased a latched alarm and the trims, now put back", 12.5), ({"150": "120"}, "trims are gone", 0)],
    ids=["same wiring", "other wiring"],
)
def test_a_copy_erases_the_chip_and_its_trims_and_latch_are_put_back(
    rigwatch, mount, tmp_path, changes, said, trim
):
    work, drive = rig_workspace(tmp_path), mount("microbit")
    workflow.build(work, wiring=wiring_file(tmp_path))
    folder = shutil.copytree(work / "firmware/microbit", tmp_path / "chip")
    workflow.build(work, wiring=wiring_file(tmp_path, changes))

    def erase_and_write():
        shutil.copy(work / "firmware/microbit/monitor.bin", folder)
        (folder / "storage.bin").write_bytes(b"\xff" * 4096)
        board.reset()

    with serve(*device_program(find_board("microbit"), folder, None), folder) as board:
        with connect(board.port, **PATIENT) as device:
            device.set_trim(0, 12.5)
            device.latch()
        with daplink(drive, erase_and_write):
            outcome = rigwatch("flash", work, "--drive", drive, "--port", board.port, "--timeout", PATIENCE)
        assert (outcome.status, said in " ".join(outcome.err.split())) == (0, True), outcome.err
        with connect(board.port, **PATIENT) as device:
            device.reset()
            assert (device.trims(), device.status().latched, device.status().restarts) == ([trim], True, 1)


@pytest.mark.slow
def test_a_pico_that_takes_a_moment_to_write_its_file_is_confirmed(rigwatch, work, mount, tmp_path):
    require("pico")
    copy, folder = mount("pico") / "monitor.uf2", shutil.copytree(image_of("pico")[0], tmp_path / "old")

    def bootloader():
        eventually(copy.exists)
        time.sleep(1)
        (folder / "monitor.bin").write_bytes(UF2File(str(copy)).payload)
        pico.reset()

    with serve(*device_program(find_board("pico"), folder, None), folder) as pico:
        writing = threading.Thread(target=bootloader)
        writing.start()
        outcome = rigwatch("flash", work, "--board", "pico", "--port", pico.port, "--timeout", PATIENCE)
        writing.join()
    assert outcome.status == 0, outcome.err
