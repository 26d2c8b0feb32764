"""From monitors and a board to an image that is known to fit, and the record of how it was made."""

import contextlib
import logging
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...core.errors import DeviceError, InputError, RigwatchError
from ...core.monitor import Monitor
from ...core.progress import task
from ...core.spelling import option, step
from ...core.workspace.files import AnyPath, bytes_sha256, digest, write_files
from ...core.workspace.outputs import write_outputs
from ..capture.channels import CaptureChannel, capture_id
from ..link.normal import width_within
from ..modbus.registers import CSV_FILE
from ..modbus.settings import ModbusSettings
from ..runtime.streams import device_channels, trigger_of
from ..runtime.tables import wants_storage, without_flags
from ..wiring.effect import WiringEffect
from ..wiring.plan import Acquisition
from .acquisition import Sensing, generated, load_of_runtime, survey
from .boards import SOURCE_SUFFIXES, Board, find_board
from .build_record import RECORD_FILE, BuildRecord, Memory, flag_ids, relative_path, runtime_digest
from .flagging import has_time, may_fit
from .image import Image, image_files
from .modbus import modbus_files, modbus_sources
from .parts import flash_room, storage_files
from .shrinking import less_flash, less_ram
from .sources import IMAGE_HEADER, capture_sources, firmware_sources, image_hash, image_header
from .stack import UnboundedError, stack_bound
from .taping import TapePlanner, Taping, taped_channels
from .toolchains import OUTPUT, Compiler, compile_folder, find_compiler, linker_symbols, overflowed
from .tools import indented

_log = logging.getLogger(__name__)
_COMMENT = re.compile(rb"/\*.*?\*/|//[^\n]*", re.DOTALL)
_SENSORS_DEFINITION = re.compile(rb"\brw_sensors_poll\s*\(\s*(void)?\s*\)\s*{")
_RAM_REGION = re.compile(r"region\W+(data|ram)\b", re.IGNORECASE)
_FLOAT_SAMPLE = re.compile(rb"\brw_sample\b")
_COMPUTERS_RAM = 2**26
_USUAL_RAM = 1500
_SPARE_RAM = 64
"""For the deeper stack of an image that tapes."""

_Choice = tuple[bool, int, bool]
"""Whether an image has storage, the width of its normal, and whether it has the flag."""
_Builder = Callable[[bool, int, bool, Taping | None], BuildRecord]


def program_name() -> str:
    """The file that the `host` board builds."""
    return "monitor.exe" if sys.platform == "win32" else "monitor.elf"


def build_firmware(
    monitors: Sequence[Monitor],
    board: Board | AnyPath,
    out_dir: Path,
    *,
    toolchain: str | None = None,
    optimize: str = "speed",
    sources: Sequence[AnyPath] = (),
    modbus: ModbusSettings | None = None,
    acquisition: Acquisition | None = None,
    effect: WiringEffect | None = None,
    unfamiliar: bool | None = None,
) -> BuildRecord:
    """Write the image and `build.json` to `out_dir`; a failure leaves it untouched.

    With an `acquisition` the image samples by it, and the record keeps its `effect` on the monitors.
    Unless `unfamiliar` says, it has their flags where the board has room and time for them last.
    """
    board = find_board(board)
    record = BuildRecord(
        board=board.name, board_digest=board.digest(), runtime_digest=runtime_digest(), baud=board.baud,
        ids=tuple(monitor.id for monitor in monitors),
        config_ids=tuple(monitor.config_id for monitor in monitors),
        recipe_digest=digest([monitor.recipe_id for monitor in monitors]),
        recipe_ids=tuple(monitor.recipe_id for monitor in monitors),
        flag_ids=flag_ids(monitors), unfamiliar_asked=unfamiliar,
    )  # fmt: skip
    if unfamiliar and not record.flag_ids:
        _log.warning("The monitor has no unfamiliar flag to build. Run `%s` again for one.", step("choose"))
    plain, flagged = without_flags(monitors), bool(record.flag_ids) and unfamiliar is not False
    if board.architecture == "onnx":
        from ..gateway.device import gateway_hash
        from ..gateway.files import gateway_files

        _wants_storage(monitors, sensors=False)
        if sources or toolchain:
            raise InputError(
                f"{board.name}: nothing is compiled for it. Leave out {option('sources')} and "
                f"{option('toolchain')}."
            )
        held = monitors if flagged else plain
        record = record.model_copy(update={"image_id": gateway_hash(held), "unfamiliar": flagged})
        return _store(record, gateway_files(held), out_dir)
    own = _own_files(board, sources)
    sensors = _reads_sensors(own, acquisition)
    trigger = acquisition.trigger if acquisition else trigger_of(monitors) if sensors else None
    code = b" ".join(_COMMENT.sub(b" ", text) for text in own.values())
    if acquisition:
        whole = any(source.whole for source in acquisition.inputs)
    else:
        whole = sensors and b"rw_sample_int" in code
    optional = flagged and unfamiliar is None
    if optional:
        flagged = may_fit(monitors, board, whole) and bool(
            acquisition or has_time(monitors, board, whole or not sensors, sensors)
        )
    looking = survey(monitors) if sensors else Sensing()
    made = {"optimize": optimize, "sensors": sensors, "inputs": device_channels(monitors, trigger)}
    made |= {"wiring_effect": effect, **_wiring_keys(acquisition, out_dir)}
    inputs, bus = acquisition.on_supply if acquisition else (), {}
    baud = modbus.baud if modbus and modbus.shared else board.baud
    if modbus is not None:
        bus = modbus_sources(modbus, board)
        made |= {"modbus": modbus, "baud": baud}

    def build(storage: bool, normal_width: int, flag: bool, taping: Taping | None = None) -> BuildRecord:
        held = monitors if flag else plain
        if acquisition:
            sampling = generated(acquisition, board, held, storage, taping, baud)
        else:
            sampling = Sensing(load=load_of_runtime(held, board, whole or not sensors, taping))
        runtime = firmware_sources(
            held, board.name, optimize=optimize, rx_buffer=board.rx_buffer, sensors=sensors,
            integers=whole, trigger=trigger, storage=storage, normal_width=normal_width, inputs=inputs,
            scarce_ram=board.architecture == "avr", taping=taping,
            constants={"RW_MODBUS": int(modbus is not None), **sampling.constants, **looking.constants},
        ) | {**sampling.files, **looking.files}  # fmt: skip
        parts = bus | (storage_files(board) if storage else {})
        runtime |= {name: text.decode() for name, text in parts.items()}
        options = {"storage": storage, "unfamiliar": flag, "processor_load": sampling.load, "taping": taping}
        planned, beside = record.model_copy(update=made | options), modbus_files(held) if modbus else {}
        return _build(planned, board, runtime, own, toolchain, sources, out_dir, beside, held)

    storage = _wants_storage(monitors, sensors, acquisition.wiring.storage if acquisition else None)
    width = _normal_width(monitors, board) if storage is not False and looking.files else 0
    kept = [(True, width)] if width else []
    kept += [(True, 0), (False, 0)] if storage is None and board.storage else [(bool(storage), 0)]
    flags = (True, False) if flagged and optional else (flagged,)
    choices = [(*memory, flag) for memory in kept for flag in flags]
    if not looking.files:
        return _first_that_fits(build, choices)[0]
    floats = _FLOAT_SAMPLE.search(code)
    channels = taped_channels(monitors, acquisition.inputs if acquisition else (), whole and not floats)

    def planner(flag: bool) -> TapePlanner:
        shared, is_avr = bool(modbus and modbus.shared), board.architecture == "avr"
        return TapePlanner(monitors if flag else plain, channels, trigger, baud, shared, is_avr)

    return _with_taping(build, choices, planner, board, bool(sources) or not board.built_in)


def _first_that_fits(build: _Builder, choices: Sequence[_Choice]) -> tuple[BuildRecord, _Choice]:
    *richer, least = choices
    for choice in richer:
        with contextlib.suppress(InputError):  # no room or no time for it; any other fault comes up again
            return build(*choice, None), choice
    return build(*least, None), least


def _with_taping(
    build: _Builder,
    choices: Sequence[_Choice],
    planner: Callable[[bool], TapePlanner],
    board: Board,
    users_code: bool,
) -> BuildRecord:
    """Taping gets only the RAM that the best image without it leaves, and half of that beside `users_code`.

    A board that is likely to have room for all of it is spared compiling twice.
    """
    best, size = planner(choices[0][2]), board.ram.size if board.ram else _COMPUTERS_RAM
    likely = size // 4 if users_code else min(size * 3 // 4, size - _USUAL_RAM)
    if (whole := best.within(likely)) and (whole == best.within(size) or not board.ram):
        with contextlib.suppress(InputError):
            return build(*choices[0], whole)
    record, choice = _first_that_fits(build, choices)
    room = 0
    if memory := record.memory:
        room = size // 2 - memory.ram if memory.stack is None else size - memory.ram - memory.stack
    for taping in planner(choice[2]).choices(room // 2 if users_code else room - _SPARE_RAM):
        with contextlib.suppress(InputError):
            return build(*choice, taping)
    return record


def reads_sensors(board: Board, sources: Sequence[AnyPath]) -> bool:
    """Whether the files of the `board`, or the user's `sources`, define `rw_sensors_poll`."""
    return _reads_sensors(_own_files(board, sources), None)


def build_capture(
    channels: Sequence[CaptureChannel],
    board: Board | AnyPath,
    out_dir: Path,
    *,
    toolchain: str | None = None,
    sources: Sequence[AnyPath] = (),
    acquisition: Acquisition | None = None,
) -> BuildRecord:
    """Like `build_firmware`, for an image that has no model and streams samples."""
    board = find_board(board)
    if board.architecture == "onnx":
        raise InputError(f"{board.name}: it reads no sensors, so it cannot capture. Choose another board.")
    own = _own_files(board, sources)
    sensors = _reads_sensors(own, acquisition)
    sampling = generated(acquisition, board, (), storage=False) if acquisition else Sensing()
    runtime = capture_sources(
        channels, board.name, baud=board.baud, rx_buffer=board.rx_buffer, sensors=sensors,
        trigger=acquisition.trigger if acquisition else None, constants=sampling.constants,
    ) | dict(sampling.files)  # fmt: skip
    record = BuildRecord(
        board=board.name, board_digest=board.digest(), runtime_digest=runtime_digest(), baud=board.baud,
        ids=(capture_id(channels),), channels=tuple(channels), sensors=sensors, processor_load=sampling.load,
    ).model_copy(update=_wiring_keys(acquisition, out_dir))  # fmt: skip
    return _build(record, board, runtime, own, toolchain, sources, out_dir, {})


def _own_files(board: Board, sources: Sequence[AnyPath]) -> dict[str, bytes]:
    """The board's files and the user's, which all go into one folder."""
    files = board.sources()
    for path in map(Path, sources):
        if path.suffix not in SOURCE_SUFFIXES[:3] or not re.fullmatch(r"\w[\w .+-]*", path.name):
            raise InputError(
                f"{option('sources')}: {path} is not a plainly named .c, .h or .S file. Name each file."
            )
        if path.name.casefold() in map(str.casefold, files):  # as on Windows and macOS
            raise InputError(
                f'{option("sources")}: {path}: the build has a "{path.name}" already. Rename the file.'
            )
        try:
            files[path.name] = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{option('sources')}: {path}: cannot read it ({error.strerror}). Check the path."
            ) from error
    return files


def _reads_sensors(files: Mapping[str, bytes], acquisition: Acquisition | None) -> bool:
    own = [name for name, text in files.items() if _SENSORS_DEFINITION.search(_COMMENT.sub(b" ", text))]
    if own and acquisition:
        raise InputError(
            f"{own[0]}: reads the sensors, which is what {option('wiring')} generates. Leave one of them "
            f"out. To test your own file on a wiring, give that to `{step('hil', pins=True)}`."
        )
    return bool(own or acquisition)


def _wants_storage(monitors: Sequence[Monitor], sensors: bool, wired: bool | None = None) -> bool | None:
    if wants_storage(monitors) and not sensors:
        _log.warning("runtime.storage keeps the state of a device's own sensors, and this firmware has none.")
    return sensors and wants_storage(monitors, wired)


def _normal_width(monitors: Sequence[Monitor], board: Board) -> int:
    """A quarter of each page is left to the records, beside the two words that frame a normal."""
    return width_within(monitors, min(board.storage.page_size, 4096) * 3 // 4 - 8) if board.storage else 0


def _wiring_keys(acquisition: Acquisition | None, out_dir: Path) -> dict[str, object]:
    if acquisition is None:
        return {}
    return {"wiring": acquisition.wiring, "wiring_file": relative_path(acquisition.file, out_dir)}


def _build(
    record: BuildRecord,
    board: Board,
    runtime: Mapping[str, str],
    own: Mapping[str, bytes],
    toolchain: str | None,
    sources: Sequence[AnyPath],
    out_dir: Path,
    beside: Mapping[str, bytes],
    monitors: Sequence[Monitor] = (),
) -> BuildRecord:
    if clashes := sorted((own.keys() & runtime.keys()) - {"rw_main.c"}):
        raise InputError(f"{clashes[0]}: the runtime has a file of this name. Rename yours.")
    compiler = find_compiler(board, toolchain)
    files = {name: text.encode() for name, text in runtime.items()} | dict(own)
    version = compiler.version()
    image_id = image_hash(files, record.board_digest, compiler.name, version)
    files[IMAGE_HEADER] = image_header(image_id).encode()
    remedies = less_flash(monitors, record.optimize or "size"), less_ram(monitors)
    with task(f"Compiling for {board.name}"):
        elf = compile_image(files, board, compiler, bool(sources) or not board.built_in, remedies)
    made = {
        "toolchain": compiler.name,
        "compiler": version,
        "image_id": image_id,
        "sources": {
            relative_path(Path(path), out_dir): bytes_sha256(own[Path(path).name]) for path in sources
        },
    }
    if not board.bare_metal:
        return _store(record.model_copy(update=made), {program_name(): elf, **beside}, out_dir)
    image = Image(elf)
    memory = _fitted(image, board, *remedies)
    unasked = record.taping or (record.unfamiliar and record.unfamiliar_asked is None)
    if unasked and memory.stack is None and 2 * memory.ram > memory.ram_size:
        raise InputError(f"{board.name}: its extras may leave too little RAM for a stack of unknown size.")
    record = record.model_copy(update=made | {"memory": memory})
    return _store(record, {**image_files(elf, image, board), **beside}, out_dir)


def warm_up(board: Board) -> None:
    """On first use zig compiles its own runtime library for the board. This has it do so ahead of a build."""
    with contextlib.suppress(RigwatchError):  # a program without an entry point does not link
        if board.toolchains and (compiler := find_compiler(board)).is_zig:
            compile_image({"empty.c": b"int rw_nothing;", "link.ld": b""}, board, compiler)


def compile_image(
    files: Mapping[str, bytes],
    board: Board,
    compiler: Compiler,
    users_code: bool = False,
    remedies: tuple[str, str] = (less_flash((), "size"), less_ram(())),
) -> bytes:
    """The linked program. With `users_code`, a complaint of the compiler counts as bad input.

    `remedies` say what to do if it needs too much flash, and too much RAM.
    """
    with tempfile.TemporaryDirectory(prefix="rigwatch-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        for name, content in files.items():
            preamble = linker_symbols(board).encode() if name == "link.ld" and board.bare_metal else b""
            (folder / name).write_bytes(preamble + content)
        done = compile_folder(folder, board, compiler)
        if done.status == 0:
            return (folder / OUTPUT).read_bytes()
    said = indented(done.output.splitlines()[:20])
    if overflowed(done.output):
        remedy = remedies[bool(_RAM_REGION.search(done.output))]
        raise InputError(f"{board.name}: the image does not fit. {remedy}{said}")
    if limit := re.search(r'#error "(.*)"', done.output):  # the C itself knows what a chip cannot do
        raise InputError(f"{board.name}: {limit[1]}")
    if users_code:
        raise InputError(
            f"{board.name}: the sources do not compile; warnings count as errors. Correct this:{said}"
        )
    raise DeviceError(
        f"{board.name}: {compiler.name} failed. Run `{step('doctor')}`, or try another toolchain.{said}"
    )


def _fitted(image: Image, board: Board, for_flash: str, for_ram: str) -> Memory:
    assert board.flash
    assert board.ram
    if image.origin != board.flash.origin:
        raise InputError(
            f"{board.folders[-1] / 'board.toml'}: flash.origin: the image was linked at {image.origin:#x}, "
            f"not {board.flash.origin:#x}. Make the linker's settings agree with it."
        )
    try:
        stack = stack_bound(image, board.architecture)
    except UnboundedError as reason:
        _log.warning("The stack has no known bound, as %s. Check for yourself that it fits in RAM.", reason)
        stack = None
    memory = Memory(
        flash=image.end - image.origin, ram=image.static_ram, stack=stack,
        flash_size=flash_room(board, image), ram_size=board.ram.size,
    )  # fmt: skip
    if memory.flash > memory.flash_size:
        raise InputError(
            f"{board.name}: the image does not fit: it needs {memory.flash:,} B of flash, and there are "
            f"{memory.flash_size:,} B. {for_flash}"
        )
    if memory.ram + (stack or 0) > memory.ram_size:
        raise InputError(
            f"{board.name}: the image does not fit: it needs {memory.ram:,} B of RAM and {stack or 0:,} B of "
            f"stack, and there are {memory.ram_size:,} B. {for_ram}"
        )
    return memory


def _store(record: BuildRecord, files: Mapping[str, bytes], out_dir: Path) -> BuildRecord:
    record = record.model_copy(
        update={"files": {name: bytes_sha256(content) for name, content in files.items()}}
    )
    if CSV_FILE in files:  # the one that people add to, as with their PLC's tags
        write_outputs(out_dir, {out_dir / CSV_FILE: files[CSV_FILE]})
    contents = {**files, RECORD_FILE: record.to_json().encode()}
    write_files({out_dir / name: content for name, content in contents.items()})
    if record.toolchain and record.memory is None:
        (out_dir / program_name()).chmod(0o755)
    return record
