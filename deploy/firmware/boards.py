"""Board folders: a `board.toml` that describes the board, beside the C that drives it."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    StrictInt,
    ValidationError,
    model_validator,
)

from ... import firmware_templates
from ...core.errors import InputError, closest
from ...core.spelling import option
from ...core.toml_file import read_toml
from ...core.workspace.files import AnyPath, bytes_sha256, digest
from ...core.workspace.records import Record, first_problem

DEFAULT_RX_BUFFER = 256

PositiveInt = Annotated[StrictInt, Field(gt=0)]
Number = Annotated[StrictInt, Field(ge=0, le=255)]
Share = Annotated[float, Field(ge=0, le=0.2)]
PeripheralName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
Architecture = Literal["cortex_m", "riscv", "avr", "host", "onnx"]
TEMPLATES = Path(firmware_templates.__file__).resolve().parent
SOURCE_SUFFIXES = (".c", ".h", ".S", ".ld")
PARTS = ("adc", "storage", "bus")
"""What a board may offer beyond rw_board.h. Each is a table in board.toml and a file in `parts/`."""
_NAME_LIMIT = 24
_OF_THE_CHIP = {*PARTS, "core", "clock", "cache_miss_clocks", "usb_serials"}
_OF_A_PART = {"adc": {"band_gap"}, "bus": {"bauds"}}
_NOT_IN_AN_IMAGE = {"description", "emulators", "flashers", "folders", "usb_ids", "usb_serials"}


class Region(Record):
    origin: Annotated[StrictInt, Field(ge=0)]
    size: PositiveInt


class Toolchain(Record):
    program: str | None = None
    """A compiler that takes gcc's options; left out for the zig that comes with rigwatch."""
    flags: tuple[str, ...] = ()


class BandGap(Record):
    """A reference within the chip, which does not follow the supply."""

    volts: Annotated[float, Field(gt=0)]
    """At full scale."""
    tolerance: Share


class Adc(Record):
    """Analog inputs, digital pins and a sampling timer. A name in both tables is one pin."""

    bits: PositiveInt
    effective_bits: Annotated[float, Field(gt=0)] | None = None
    """What its own noise leaves of those."""
    volts: Annotated[float, Field(gt=0)]
    """The supply: the full scale against it, and the most that an input may carry."""
    volts_tolerance: Share = 0.02
    """How far that may be off on a board whose reference was not measured."""
    clock_tolerance: Share = 0.01
    """How far the sampling timer may run fast or slow."""
    band_gap: BandGap | None = None
    source_ohms: PositiveInt | None = None
    """The highest resistance behind an input that it reads truly."""
    conversion_micros: PositiveInt
    pins: dict[str, Number]
    """The number of each analog input, by the name on the board."""
    digital_pins: dict[str, Number] = Field(default_factory=dict)
    pulls: tuple[Literal["none", "up", "down"], ...] = ("none", "up", "down")


class Storage(Record):
    origin: Annotated[StrictInt, Field(ge=0)] = 0
    page_size: Annotated[StrictInt, Field(gt=0, multiple_of=4)]
    pages: Annotated[StrictInt, Field(ge=2, le=255)]
    erases: PositiveInt
    """How many a page is made to bear."""
    erase_millis: PositiveInt
    """At the longest."""


class Bus(Record):
    shared: bool = False
    """Whether it is on the UART of the serial line."""
    direction_pin: Number
    formats: tuple[Annotated[str, Field(pattern="^8[NEO][12]$")], ...] = (
        "8N1", "8N2", "8E1", "8E2", "8O1", "8O2",
    )  # fmt: skip
    bauds: tuple[PositiveInt, ...] = ()
    """If not all rates that it can make are within Modbus's 1%, those that are."""
    pins: str = ""
    """The wiring, in words."""


class Choices(Record):
    """Tables that remember their order in the file, which is the order of preference."""

    _order: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _keep_order(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        choices = validate(given)
        if isinstance(given, dict):
            choices._order = tuple(given)
        return choices

    def names(self) -> list[str]:
        """Those that are given, the preferred one first."""
        return [name for name in self._order if getattr(self, name)]


class Unicorn(Record):
    chip: Literal["nrf51822"]


class Qemu(Record):
    program: str
    machine: str
    serial: Number = 0
    """Which of the machine's serial ports is the serial line."""
    bus_serial: Number | None = None


class Renode(Record):
    """The platform names its storage `flash_controller`, and its ports `gpio0`, `gpio1` and so on."""

    platform: str
    """A `.repl` file in the board's folder or that of the board it extends, or one of Renode's own."""
    serial: PeripheralName
    bus_serial: PeripheralName | None = None


class Rp2040js(Record):
    serial: Literal[0, 1] = 0
    bus_serial: Literal[0, 1] | None = None


class Simavr(Record):
    mcu: str
    frequency: PositiveInt


class Emulators(Choices):
    unicorn: Unicorn | None = None
    qemu: Qemu | None = None
    simavr: Simavr | None = None
    renode: Renode | None = None
    rp2040js: Rp2040js | None = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """A program and its arguments, with `{elf}`, `{hex}`, `{bin}` or `{board}`. It talks on stdio, or
    connects to the local ports `{serial}` and `{bus}`. Status 75 restarts it."""


class Pyocd(Record):
    target: str


class Openocd(Record):
    scripts: tuple[str, ...]
    commands: tuple[str, ...] = ("program monitor.hex verify reset exit",)


class Avrdude(Record):
    part: str
    protocol: str
    baud: PositiveInt | None = None


class Drive(Record):
    """A USB drive that writes the file that is copied to it."""

    file: Literal["monitor.uf2", "monitor.hex", "monitor.bin"]
    info: str
    """A text file on the drive."""
    says: Annotated[tuple[str, ...], Field(min_length=1)]
    """That file holds one of these if the drive is this board's."""
    appears: str = "Plug it in"
    """What makes the drive appear."""


class Flashers(Choices):
    pyocd: Pyocd | None = None
    openocd: Openocd | None = None
    avrdude: Avrdude | None = None
    drive: Drive | None = None


class Description(Record):
    """The keys of `board.toml`, beside `extends`, which takes everything from one of rigwatch's boards.

    A variant inherits the parts `adc`, `storage` and `bus`. If it replaces `board.c`, or for storage changes
    `flash`, it keeps only those whose tables it names. With a part's C of its own it inherits no `band_gap`
    or `bauds`, and with another `clock` or `board.c` no `clock_tolerance`. A `board.c` puts a part's
    interrupt handler in its vectors under `#if __has_include("rw_board_adc.h")`, as rigwatch's own do.
    """

    format: Literal[1] = 1
    description: str = ""
    architecture: Architecture
    code: str | None = None
    """One of rigwatch's boards, whose C this board shares."""
    core: Literal["cortex_m0", "cortex_m4", "cortex_m4f", "avr", "riscv"] | None = None
    clock: PositiveInt | None = None
    """Of the core, in Hz. The C gets it as `RW_CLOCK`, by which the STM32s and the Pico set their speed."""
    cache_miss_clocks: Annotated[StrictInt, Field(ge=0)] = 0
    """What eight bytes of code take to arrive, where it runs from a serial flash through a cache."""
    baud: PositiveInt = 115200
    rx_buffer: PositiveInt = DEFAULT_RX_BUFFER
    defines: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], StrictInt] = Field(default_factory=dict)
    """Macros for the C."""
    usb_ids: tuple[Annotated[str, Field(pattern="^[0-9a-f]{4}:[0-9a-f]{4}$")], ...] = ()
    """Vendor and product of its USB serial port, by which `flash` finds it."""
    usb_serials: tuple[str, ...] = ()
    """How its serial number begins, where other boards have the same USB id."""
    uf2_family: Annotated[StrictInt, Field(gt=0, lt=2**32)] | None = None
    alarm_port: Number = 0
    """Among the numbers of digital pins, the one from which `RW_ALARM_PIN` counts."""
    adc: Adc | None = None
    storage: Storage | None = None
    bus: Bus | None = None
    flash: Region | None = None
    ram: Region | None = None
    toolchains: dict[str, Toolchain] = Field(default_factory=dict)
    """The first is the default."""
    emulators: Emulators = Emulators()
    flashers: Flashers = Flashers()

    @property
    def bare_metal(self) -> bool:
        return self.architecture not in ("host", "onnx")

    @property
    def needs_startup(self) -> bool:
        """Whether it has no C library to bring start-up code and a linker script."""
        return self.architecture in ("cortex_m", "riscv")

    @property
    def alarm_pin(self) -> int | None:
        """Numbered as the digital pins are."""
        return self.alarm_port + self.defines["RW_ALARM_PIN"] if "RW_ALARM_PIN" in self.defines else None

    @model_validator(mode="after")
    def _is_buildable(self) -> Self:
        if self.bare_metal and not (self.flash and self.ram):
            raise ValueError("a microcontroller needs [flash] and [ram], each with origin and size")
        if self.architecture != "onnx" and not self.toolchains:
            raise ValueError("toolchains: there is none")
        for name, toolchain in self.toolchains.items():
            if name != "zig" and toolchain.program is None:
                raise ValueError(f"toolchains.{name}.program: missing")
        if self.flashers.drive and self.flashers.drive.file == "monitor.uf2" and not self.uf2_family:
            raise ValueError("uf2_family: missing, and monitor.uf2 cannot be made without it")
        return self


class Board(Description):
    name: str
    folders: tuple[Path, ...]
    """Its own folder comes last, after those of the boards that it takes code from."""

    @property
    def built_in(self) -> bool:
        return self.folders[-1].parent == TEMPLATES / "boards"

    @property
    def argument(self) -> str:
        """What `--board` takes to name this board."""
        return self.name if self.built_in else str(self.folders[-1])

    @property
    def startup(self) -> tuple[str, ...]:
        """The folders of start-up code that it takes from rigwatch."""
        return ("common", self.architecture) if self.needs_startup else ()

    def digest(self) -> str:
        """Of all that the board puts into an image, and not of how that is emulated or flashed."""
        parts = {path.name: path.read_bytes() for one in self.folders for path in one.glob("parts/rw_*.[ch]")}
        keys = self.model_dump(mode="json", exclude=_NOT_IN_AN_IMAGE)
        return digest([keys, text_hashes(self.sources()), text_hashes(parts)])

    def sources(self) -> dict[str, bytes]:
        """Start-up code and the board's files; a file replaces an inherited one of the same name."""
        return _sources_in((*(TEMPLATES / "startup" / name for name in self.startup), *self.folders))

    def file(self, name: str) -> Path | None:
        """The file in its own folder, or else the one that it inherits."""
        return next((folder / name for folder in self.folders[::-1] if (folder / name).is_file()), None)


def text_hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    """The same on Windows, where a checkout may have other line ends."""
    return {name: bytes_sha256(text.replace(b"\r\n", b"\n")) for name, text in files.items()}


def _sources_in(folders: Iterable[Path]) -> dict[str, bytes]:
    return {
        path.name: path.read_bytes()
        for folder in folders
        for path in sorted(folder.glob("*"))
        if path.suffix in SOURCE_SUFFIXES and not path.name.startswith(".")
    }


def board_names() -> list[str]:
    return sorted(path.parent.name for path in (TEMPLATES / "boards").glob("*/board.toml"))


def find_board(name_or_folder: AnyPath | Board) -> Board:
    """A board that comes with rigwatch, or a folder that holds a `board.toml`."""
    if isinstance(name_or_folder, Board):
        return name_or_folder
    if name_or_folder in board_names() and not Path(name_or_folder, "board.toml").is_file():
        folder = TEMPLATES / "boards" / name_or_folder
    else:
        folder = _own_folder(Path(name_or_folder))
    path = folder / "board.toml"
    keys, folders = read_toml(path), (folder,)
    inherited: tuple[Path, ...] = ()
    if (base := keys.pop("extends", None)) is not None:
        if base not in board_names():
            raise InputError(f'{path}: extends: no board "{base}". {closest(str(base), board_names())}')
        inherited = (TEMPLATES / "boards" / base,)
        keys = _variant(read_toml(inherited[0] / "board.toml"), keys, folder)
    try:
        description = Description.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{path}: {_complaint(error)}") from error
    if (code := description.code) is not None:
        if code not in board_names():
            raise InputError(f'{path}: code: no board "{code}". {closest(code, board_names())}')
        inherited = (TEMPLATES / "boards" / code, *inherited)
    return Board(**_settled(description), name=folder.name, folders=inherited + folders)


def _variant(base: dict[str, Any], own: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`own` over `base`, less what may not hold for the flash or C in `folder`, unless `own` names it."""
    replaces_code = (folder / "board.c").is_file()
    for part, keys_of_its_code in _OF_A_PART.items():
        if part in base and (folder / f"parts/rw_board_{part}.c").is_file():
            base[part] = {key: value for key, value in base[part].items() if key not in keys_of_its_code}
    if "adc" in base and (replaces_code or own.get("clock", base.get("clock")) != base.get("clock")):
        del base["adc"]["clock_tolerance"]
    doubtful = _OF_THE_CHIP if replaces_code else {"storage"} if "flash" in own else set()
    keys = _overlay({key: value for key, value in base.items() if key in own or key not in doubtful}, own)
    for choices in ("emulators", "flashers"):
        if isinstance(preferred := own.get(choices), dict):
            keys[choices] = {name: keys[choices][name] for name in (*preferred, *keys[choices])}
    return keys


def _settled(description: Description) -> dict[str, Any]:
    """The keys, with what follows from `defines`: the clock of an AVR, and which pins are taken."""
    keys, defines = dict(description), description.defines
    keys["clock"] = description.clock or (defines.get("F_CPU") if description.core else None)
    if adc := description.adc:
        used = {description.alarm_pin, defines.get("RW_TX_PIN"), defines.get("RW_RX_PIN")}
        taken = {name for name, pin in adc.digital_pins.items() if pin in used}
        free = {
            table: {name: pin for name, pin in getattr(adc, table).items() if name not in taken}
            for table in ("pins", "digital_pins")
        }
        keys["adc"] = adc.model_copy(update=free)
    return keys


def _complaint(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
        key = str(problem["loc"][0])
        return f"{key}: unknown key. {closest(key, ['extends', *Description.model_fields])}"
    return f"{first_problem(error)}. See docs/boards.md for the keys."


def _own_folder(path: Path) -> Path:
    folder = path.parent if path.name == "board.toml" else path
    if not (folder / "board.toml").is_file():
        raise InputError(
            f'{option("board")}: "{path}" is neither a board nor a folder with a board.toml. '
            + closest(path.name, board_names())
        )
    folder = folder.resolve()
    # The name is the folder under firmware/, and the device sends it in its handshake.
    if folder.name.casefold() in board_names() and folder.parent != TEMPLATES / "boards":
        raise InputError(f'{folder}: rigwatch has a board named "{folder.name}" already. Rename the folder.')
    if not re.fullmatch(rf"[\w-]{{1,{_NAME_LIMIT}}}", folder.name, re.ASCII):
        raise InputError(
            f"{folder}: a board's name is at most {_NAME_LIMIT} letters, digits, - and _. Rename the folder."
        )
    return folder


def _overlay(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in own.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlay(base[key], value) if both_tables else value
    return merged
