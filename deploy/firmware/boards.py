"""Board folders: a `board.toml` that describes the board, beside the C that drives it."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ... import firmware_templates
from ...core.errors import InputError, closest
from ...core.spelling import option
from ...core.toml_file import read_toml
from ...core.workspace.files import AnyPath, bytes_sha256, digest
from ...core.workspace.records import first_problem
from .board_keys import DEFAULT_RX_BUFFER as DEFAULT_RX_BUFFER
from .board_keys import Description

TEMPLATES = Path(firmware_templates.__file__).resolve().parent
SOURCE_SUFFIXES = (".c", ".h", ".S", ".ld")
PARTS = ("adc", "storage", "bus")
"""What a board may offer beyond rw_board.h. Each is a table in board.toml and a file in `parts/`."""
_NAME_LIMIT = 24
_OF_THE_CHIP = {*PARTS, "core", "clock", "usb_serials"}
_NOT_IN_AN_IMAGE = {"description", "emulators", "flashers", "folders", "usb_ids", "usb_serials"}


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
        keys = _variant(read_toml(inherited[0] / "board.toml"), keys, (folder / "board.c").is_file())
    try:
        description = Description.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{path}: {_complaint(error)}") from error
    if (code := description.code) is not None:
        if code not in board_names():
            raise InputError(f'{path}: code: no board "{code}". {closest(code, board_names())}')
        inherited = (TEMPLATES / "boards" / code, *inherited)
    return Board(**_settled(description), name=folder.name, folders=inherited + folders)


def _variant(base: dict[str, Any], own: dict[str, Any], replaces_code: bool) -> dict[str, Any]:
    """`own` over `base`, less what may not hold for another `board.c` or flash, unless `own` names it."""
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
    return f"{first_problem(error)}. See docs/boards/adding.md for the keys."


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
