"""What a board offers, and what a folder that extends it keeps of that."""

import pytest

from rigwatch.core.errors import InputError
from rigwatch.deploy.firmware.boards import board_names, find_board
from rigwatch.deploy.firmware.image import Image
from rigwatch.deploy.firmware.parts import adc_files, bus_files, flash_room, storage_files
from support.boards import image_of, own_board
from support.exercise import exercise_image


@pytest.mark.parametrize("name", [name for name in board_names() if find_board(name).adc])
def test_no_pin_is_offered_that_the_board_uses(name):
    board = find_board(name)
    taken = {
        board.alarm_pin,
        board.bus.direction_pin,
        *(pin for key, pin in board.defines.items() if "X_PIN" in key),
    }
    assert not taken & set(board.adc.digital_pins.values())


def test_a_moved_alarm_frees_its_pin_and_takes_another(tmp_path):
    assert "P2" not in find_board("microbit").adc.pins
    adc = find_board(own_board(tmp_path, "microbit", "defines.RW_ALARM_PIN = 3")).adc
    assert ("P2" in adc.pins, "P0" in adc.pins, "P0" in adc.digital_pins) == (True, False, False)


def test_an_unos_clock_follows_its_define(tmp_path):
    assert find_board(own_board(tmp_path, "uno", "defines.F_CPU = 8_000_000")).clock == 8_000_000


def test_another_board_c_inherits_only_the_parts_that_its_folder_names(tmp_path):
    board = find_board(own_board(tmp_path, "nucleo_f411re", "[storage]", {"board.c": ""}))
    assert (board.adc, board.bus, board.clock) == (None, None, None)
    assert storage_files(board) == storage_files(find_board("nucleo_f411re"))
    with pytest.raises(InputError, match=r"mine offers no analog inputs.*pico"):
        adc_files(board)


def test_another_flash_inherits_no_storage(tmp_path):
    assert find_board(own_board(tmp_path, "microbit", "flash.size = 131_072")).storage is None


def test_a_part_of_ones_own_replaces_the_inherited_one_and_counts_in_the_digest(tmp_path):
    folder = own_board(tmp_path, "pico")
    before = find_board(folder).digest()
    (folder / "parts").mkdir()
    (folder / "parts/rw_board_adc.c").write_bytes(b"/* mine */")
    assert adc_files(find_board(folder))["rw_board_adc.c"] == b"/* mine */"
    assert find_board(folder).digest() != before


def test_a_part_without_its_file_is_named(tmp_path):
    keys = "adc = { bits = 8, volts = 1.0, conversion_micros = 1, pins = {} }"
    with pytest.raises(InputError, match=r"no parts/rw_board_adc\.c"):
        adc_files(find_board(own_board(tmp_path, "hifive1", keys)))


def test_a_bus_that_cannot_be_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot send 8O1\. Choose 8N1 or 8E1"):
        bus_files(find_board("microbit"), 9600, "odd", 1)
    with pytest.raises(InputError, match="is the alarm pin too"):
        bus_files(find_board(own_board(tmp_path, "pico", "defines.RW_ALARM_PIN = 6")), 9600, "even", 1)


def test_only_an_image_that_stores_must_stay_below_the_storage():
    board = find_board("nucleo_f411re")
    folders = image_of("nucleo_f411re")[0], exercise_image("nucleo_f411re")
    rooms = [flash_room(board, Image((folder / "monitor.elf").read_bytes())) for folder in folders]
    assert rooms == [512 * 1024, 256 * 1024]
