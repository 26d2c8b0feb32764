"""Flashing by copy, to folders that stand for the boards' drives."""

import shutil
import threading
import time

import pytest
from uf2utils.file import UF2File

from rigwatch import workflow
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.flashing import attached
from rigwatch.hil_tests.emulators.programs import device_program
from rigwatch.hil_tests.emulators.session import serve
from support.boards import eventually, image_of, require
from support.devices import PATIENCE
from support.impostors import chosen_workspace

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
    outcome = rigwatch("flash", work, "--board", board, "--tool", "drive")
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
