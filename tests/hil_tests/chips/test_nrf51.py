"""The nRF51822's converter and reset reasons, register by register."""

import struct

import pytest

from rigwatch.hil_tests.chips import nrf51
from rigwatch.hil_tests.chips.pin_script import PinScript

THIRD_OF_PIN, THIRD_OF_SUPPLY_IN, BAND_GAP, THIRD_OF_SUPPLY = 2 << 2, 6 << 2, 0 << 5, 3 << 5


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    def leave(status):
        raise SystemExit(status)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nrf51.os, "_exit", leave)


def write(chip, register, value):
    chip.write(None, None, nrf51.ADDRESSES[register], 4, value)


@pytest.mark.parametrize(
    ("config", "share"),
    [
        (THIRD_OF_PIN | THIRD_OF_SUPPLY, 1.8 / 3.2),
        (THIRD_OF_PIN | BAND_GAP, 0.6 / 1.21),
        (THIRD_OF_SUPPLY_IN | BAND_GAP, 3.2 / 3 / 1.21),
    ],
)
def test_the_converter_follows_its_configuration(tmp_path, config, share):
    PinScript(1, [("analog", 3)], struct.pack("<f", 1.8), supply=3.2, band_gap=1.21).save(tmp_path)
    chip = nrf51.Peripherals(PinScript.load(tmp_path))
    write(chip, nrf51.ADC + nrf51.ENABLE, 1)
    write(chip, nrf51.ADC_CONFIG, 2 | config | 1 << 8 + 3)
    write(chip, nrf51.ADC + nrf51.START, 1)
    assert chip.registers[nrf51.ADC_RESULT] == round(1024 * share)


def test_reset_reasons_add_up_until_they_are_cleared_or_the_power_is_cut():
    chip = nrf51.Peripherals(None)
    with pytest.raises(SystemExit):
        write(chip, nrf51.AIRCR, 0x05FA0004)
    chip = nrf51.Peripherals(None)
    write(chip, nrf51.WDT + nrf51.START, 1)
    with pytest.raises(SystemExit):
        chip.advance(1000)
    chip = nrf51.Peripherals(None)
    assert chip.registers[nrf51.RESETREAS] == 0b110
    write(chip, nrf51.RESETREAS, 0b010)
    assert chip.registers[nrf51.RESETREAS] == 0b100
    assert nrf51.Peripherals(None).registers[nrf51.RESETREAS] == 0
