"""Clocks, pins, baud rates and watchdogs: an emulator forgives mistakes in them, and silicon does not."""

import re

import pytest

from rigwatch.deploy.firmware.boards import TEMPLATES
from support.registers import (
    F405,
    F411,
    NRF51,
    NRF52,
    NVIC_ISER,
    RP2040,
    SCB_CPACR,
    SCB_VTOR,
    SYSTICK_LOAD,
    Field,
    Register,
    Trace,
    avr_libc,
    exercised_writes,
    svd,
)

MHZ_16 = 16_000_000
BOTH_COMPILERS = pytest.mark.parametrize("toolchain", [None, pytest.param("gcc", marks=pytest.mark.slow)])

_PINS = {f"PIN{number}": Field(number) for number in range(32)}
_OSCILLATOR = {"EN": Field(30)}
# From platform.h and sifive/devices/*.h of SiFive's Freedom E SDK, for the freedom-e300-hifive1.
_FE310 = {
    ("CLINT", 0x0200_0000): {
        "MTIMECMP_LOW": 0x4000, "MTIMECMP_HIGH": 0x4004, "MTIME_LOW": 0xBFF8, "MTIME_HIGH": 0xBFFC,
    },
    ("PLIC", 0x0C00_0000): {
        "PRIORITY[0]": 0, "PRIORITY[3]": 12, "ENABLE[0]": 0x2000, "ENABLE[1]": 0x2004, "THRESHOLD": 0x20_0000,
        "CLAIM": 0x20_0004,
    },
    ("AON", 0x1000_0000): {
        "WDOGCFG": 0, "WDOGFEED": 0x18, "WDOGKEY": 0x1C, "WDOGCMP": 0x20, "BACKUP0": 0x80, "PMUCAUSE": 0x144,
    },
    ("PRCI", 0x1000_8000): {"HFROSCCFG": 0, "HFXOSCCFG": 4, "PLLCFG": 8, "PLLDIV": 12},
    ("GPIO", 0x1001_2000): {"OUTPUT_EN": 8, "OUTPUT_VAL": 12, "IOF_EN": 0x38, "IOF_SEL": 0x3C},
    ("SPI0", 0x1001_4000): {"CSMODE": 0x18, "FMT": 0x40, "TXFIFO": 0x48, "RXFIFO": 0x4C, "FCTRL": 0x60},
    ("UART0", 0x1001_3000): {
        "TXFIFO": 0, "RXFIFO": 4, "TXCTRL": 8, "RXCTRL": 12, "IE": 0x10, "IP": 0x14, "DIV": 0x18,
    },
}  # fmt: skip
_FE310_FIELDS = {
    "WDOGCFG": {"SCALE": Field(0, 4), "RSTEN": Field(8), "ENALWAYS": Field(12)},
    "HFROSCCFG": _OSCILLATOR,
    "HFXOSCCFG": _OSCILLATOR,
    "PLLCFG": {"SEL": Field(16), "REFSEL": Field(17), "BYPASS": Field(18)},
    "PLLDIV": {"FINAL_DIV_BY_1": Field(8)},
    "TXCTRL": {"TXEN": Field(0), "NSTOP": Field(1), "TXWM": Field(16, 16)},
    "FMT": {"PROTO": Field(0, 2), "ENDIAN": Field(2), "DIR": Field(3), "LEN": Field(16, 4)},
    "RXCTRL": {"RXEN": Field(0), "RXWM": Field(16, 16)},
    "IE": {"RXWM": Field(1)},
} | dict.fromkeys(["OUTPUT_EN", "OUTPUT_VAL", "IOF_EN", "IOF_SEL"], _PINS)
FE310 = {
    f"{block}_{name}": Register(base + offset, _FE310_FIELDS.get(name, {}))
    for (block, base), offsets in _FE310.items()
    for name, offset in offsets.items()
}


CHIPS = {
    "boards/microbit": (NRF51, NRF52),
    "boards/microbit_v2": (NRF52,),
    "boards/stm32f405": (F405, F411),
    "boards/pico": (RP2040,),
    "boards/hifive1": (None,),
    "examples": (NRF51,),
}
RENAMED = {"GPIO_": "P0_", "PSELTXD": "PSEL_TXD", "PSELRXD": "PSEL_RXD", "_CH_": "_CH[0]_"}


def code_in(folder):
    return "".join(path.read_text(encoding="utf-8") for path in sorted((TEMPLATES / folder).rglob("*.[ch]")))


def described(name, chips):
    """The register in each chip that has it; one must."""
    spellings = {name, *(name.replace(old, new) for old, new in RENAMED.items())}
    tables = [svd(chip)[0] if chip else FE310 for chip in chips]
    found = [
        table[key] for table in tables for one in spellings for key in (one, f"{one}[0]") if key in table
    ]
    assert found, name
    return found


@pytest.mark.parametrize("folder", CHIPS)
def test_every_register_and_flag_lies_where_its_maker_says(folder):
    code = code_in(folder)
    defined = re.findall(r"#define (\w+)(?:\(\w+\))? RW_REGISTER\((\w+)", code)
    assert len(defined) == code.count("RW_REGISTER(")
    for name, address in defined:
        assert {one.address for one in described(name, CHIPS[folder])} == {int(address, 0)}, name
    for flag, bit in re.findall(r"#define (\w+) RW_BIT\((\d+)\)", code) if CHIPS[folder] != (None,) else ():
        name = max((name for name, _ in defined if flag.startswith(f"{name}_")), key=len)
        for register in described(name, CHIPS[folder]):
            assert register.fields[flag.removeprefix(f"{name}_")].offset == int(bit), flag


@pytest.mark.parametrize(
    ("folder", "chip", "register", "count"),
    [("microbit", NRF51, "UART0", 11), ("microbit", NRF52, "UART0", 11), ("microbit_v2", NRF52, "UARTE1", 3)],
)
def test_every_baud_rate_is_nordics(folder, chip, register, count):
    names = svd(chip)[0][f"{register}_BAUDRATE"].fields["BAUDRATE"].names
    offered = re.findall(r"\(baud\) == (\d+) \? (\w+)", code_in(f"boards/{folder}"))
    assert len(offered) == count
    for baud, word in offered:
        assert names[int(word, 0)] == f"Baud{baud}".replace("1000000", "1M")


@BOTH_COMPILERS
def test_the_microbit_is_set_up(toolchain, tmp_path):
    registers, interrupts = svd(NRF51)
    trace = Trace("microbit", registers, tmp_path, toolchain)
    when = trace.when
    assert not trace.strays()
    assert when("WDT_CRV", 2 * 32768) < when("WDT_TASKS_START", 1) < when("WDT_RR[0]", RR="Reload")

    pins = [
        when("GPIO_OUTSET", PIN24="Set"),  # the line idles high
        when("GPIO_PIN_CNF[24]", DIR="Output"),
        when("GPIO_PIN_CNF[25]", DIR="Input", INPUT="Connect"),
        when("UART0_PSELTXD", 24),
        when("UART0_PSELRXD", 25),
    ]
    clocks = [when("CLOCK_TASKS_HFCLKSTART", 1), when("UART0_BAUDRATE", BAUDRATE="Baud115200")]
    started = min(when("UART0_TASKS_STARTRX", 1), when("UART0_TASKS_STARTTX", 1))
    assert max(pins + clocks) < when("UART0_ENABLE", ENABLE="Enabled") < started
    assert when("UART0_INTENSET", RXDRDY=1) < when(NVIC_ISER, 1 << interrupts["UART0"])

    timer = [when("TIMER0_BITMODE", BITMODE="32Bit"), when("TIMER0_PRESCALER", PRESCALER=4)]
    assert max(timer) < when("TIMER0_TASKS_START", 1)
    assert when("TIMER0_INTENSET", COMPARE1=1) < when(NVIC_ISER, 1 << interrupts["TIMER0"])

    assert when("GPIO_OUTCLR", PIN1=1) < when("GPIO_PIN_CNF[1]", DIR="Output") < when("UART0_TXD")
    assert when("UART0_TXD") < when("GPIO_OUTSET", PIN1=1)


@pytest.mark.slow
@BOTH_COMPILERS
def test_the_stm32_is_set_up(toolchain, tmp_path):
    registers, interrupts = svd(F405)
    trace = Trace("stm32f405", registers, tmp_path, toolchain)
    when = trace.when
    assert not trace.strays()
    assert when(SCB_CPACR, 0xF << 20) == 0  # the FPU, before anything else
    assert when("RCC_CR", HSION=1) < when("RCC_CFGR", SW0=0, SW1=0, HPRE=0, PPRE1=0, PPRE2=0)
    for block, bus in {"GPIOB": "AHB1", "TIM2": "APB1", "USART1": "APB2"}.items():
        used = [when(name) for name in registers if name.startswith(f"{block}_") and trace.values(name)]
        assert when(f"RCC_{bus}ENR", **{f"{block}EN": 1}) < min(used)

    for pin in (6, 7):
        assert when("GPIOB_AFRL", **{f"AFRL{pin}": 7}) < when("GPIOB_MODER", **{f"MODER{pin}": 2})
    assert 42_000_000 / trace.values("USART1_BRR")[0] == pytest.approx(115_200, rel=0.002)
    enabled = when("USART1_CR1", UE=1, TE=1, RE=1, RXNEIE=1, OVER8=0, M=0, PCE=0)
    assert max(when("USART1_BRR"), when("GPIOB_PUPDR", PUPDR7=1)) < enabled
    word, bit = divmod(interrupts["USART1_IRQ"], 32)
    assert when(SCB_VTOR, 0x0800_0000) < when(NVIC_ISER + 4 * word, 1 << bit)

    assert when("TIM2_PSC", PSC=83) < when("TIM2_EGR", UG=1) < when("TIM2_CR1", CEN=1)
    assert trace.values("TIM2_ARR") == [0xFFFF_FFFF]

    assert trace.values("IWDG_KR")[:3] == [0xCCCC, 0x5555, 0xAAAA]  # start, unlock, feed
    assert when("IWDG_KR", 0x5555) < min(when("IWDG_PR"), when("IWDG_RLR"))
    assert (4 << trace.values("IWDG_PR")[0]) * trace.values("IWDG_RLR")[0] / 32_000 == 2
    assert when(SYSTICK_LOAD, 168_000_000 // 20 - 1) < when("IWDG_KR", 0xAAAA)

    assert when("GPIOB_BSRR", BR8=1) < when("GPIOB_MODER", MODER8=1) < when("USART1_DR")
    assert when("USART1_DR") < when("GPIOB_BSRR", BS8=1)


@BOTH_COMPILERS
def test_the_hifive1_is_set_up(toolchain, tmp_path):
    trace = Trace("hifive1", FE310, tmp_path, toolchain)
    when = trace.when
    assert not trace.strays()
    oscillators = max(when("PRCI_HFROSCCFG", EN=1), when("PRCI_HFXOSCCFG", EN=1))
    crystal = when("PRCI_PLLCFG", SEL=1, REFSEL=1, BYPASS=1)
    assert oscillators < when("PRCI_PLLCFG", SEL=0) < when("PRCI_PLLDIV", FINAL_DIV_BY_1=1) < crystal

    assert MHZ_16 / (trace.values("UART0_DIV")[0] + 1) == pytest.approx(115_200, rel=0.002)
    assert (
        crystal < when("UART0_DIV") < min(when("UART0_TXCTRL", TXEN=1), when("UART0_RXCTRL", RXEN=1, RXWM=0))
    )
    assert when("GPIO_IOF_SEL", PIN16=0, PIN17=0) < when("GPIO_IOF_EN", PIN16=1, PIN17=1)
    interrupt = [when("UART0_IE", RXWM=1), when("PLIC_PRIORITY[3]", 1), when("PLIC_ENABLE[0]", 1 << 3)]
    assert max(*interrupt, when("PLIC_THRESHOLD", 0)) < when("UART0_TXFIFO")

    key = (FE310["AON_WDOGKEY"].address, 0x51F15E)
    for place in (when("AON_WDOGFEED", 0xD09F00D), when("AON_WDOGCMP", 2 * 32768 >> 5), when("AON_WDOGCFG")):
        assert trace.writes[place - 1] == key
    assert when("AON_WDOGCMP") < when("AON_WDOGCFG", ENALWAYS=1, RSTEN=1, SCALE=5)

    assert when("GPIO_OUTPUT_VAL", PIN18=0) < when("GPIO_OUTPUT_EN", PIN18=1) < when("UART0_TXFIFO")
    assert when("UART0_TXFIFO") < when("GPIO_OUTPUT_VAL", PIN18=1)


def test_the_hifive1s_storage_and_bus():
    requests = [("w", 0x1004, 0x1122_3344), ("e", 3), ("b",), ("d", 1)]
    done = exercised_writes("hifive1", FE310, requests, parity="none", stop_bits=2)
    when, commands = done.when, []
    for address, value in done.writes:
        if (address, value) == (FE310["SPI0_CSMODE"].address, 2):  # hold the chip select
            commands.append("")
        elif address == FE310["SPI0_TXFIFO"].address:
            commands[-1] += f"{value:02x}"
    assert commands == ["06", "02ffd00444332211", "0500", "06", "20fff000", "0500"]
    assert (done.values("SPI0_FCTRL"), done.values("SPI0_CSMODE")) == ([0, 1] * 2, [2, 0] * 6)
    assert when("SPI0_FCTRL", 0) < when("SPI0_FMT", PROTO=0, ENDIAN=0, DIR=0, LEN=8) < when("SPI0_TXFIFO")
    assert MHZ_16 / (done.values("UART0_DIV")[1] + 1) == pytest.approx(19_200, rel=0.002)
    assert when("GPIO_OUTPUT_EN", PIN20=1) < when("UART0_TXCTRL", TXEN=1, NSTOP=1, TXWM=1)
    assert when("UART0_TXCTRL", NSTOP=1) < when("GPIO_OUTPUT_VAL", PIN20=1)
    assert not done.strays()


def test_the_uno_is_set_up(tmp_path):
    trace = Trace("uno", avr_libc("atmega328p"), tmp_path)
    when = trace.when
    assert not trace.strays()
    two_seconds = when("WDTCSR", WDE=1, WDCE=0, WDP3=0, WDP2=1, WDP1=1, WDP0=1)
    assert when("MCUSR", 0) < when("WDTCSR", WDE=1, WDCE=1) == two_seconds - 1

    divisor = 8 * (256 * trace.values("UBRR0H")[0] + trace.values("UBRR0L")[0] + 1)
    assert MHZ_16 / divisor == pytest.approx(115_200, rel=0.022)
    frame = when("UCSR0C", UMSEL01=0, UMSEL00=0, UCSZ01=1, UCSZ00=1, UPM01=0, USBS0=0)
    enabled = when("UCSR0B", RXCIE0=1, RXEN0=1, TXEN0=1, UCSZ02=0)
    assert max(when("UCSR0A", U2X0=1), when("UBRR0L"), frame) < enabled

    assert when("TCCR1B", CS12=0, CS11=1, CS10=0) < when("TIMSK1", TOIE1=1)
    assert when("SMCR", SE=1, SM2=0, SM1=0, SM0=0) > enabled  # in idle mode the UART can wake it
    assert when("PORTB", PORTB0=0) < when("DDRB", DDB0=1)
