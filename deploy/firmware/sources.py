"""All the C of a firmware except its board: the runtime's files, the models and the constants."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

from ...core.errors import InputError
from ...core.features.trigger import Trigger
from ...core.models.distance import SCORE_BITS
from ...core.monitor import Monitor
from ...core.workspace.files import digest
from ..capture.channels import CAPTURE_PAYLOAD, MONITOR_PAYLOAD, CaptureChannel, capture_id, check_link
from ..export import DEFAULT_PREFIX, c_sources
from ..export.c_text import render
from ..link.normal import normal_size
from ..link.protocol import WORD, Capability, wire_bytes
from ..link.requests import SMALLEST_BUFFER
from ..runtime.sensor_limits import check_timeout
from ..runtime.streams import further_recipes, plan_streams, recipes_of, trigger_of
from ..runtime.supervision import supervision_constants
from ..runtime.tables import detector_tables, output_of, trigger_constants
from ..wiring.plan import Input
from .boards import DEFAULT_RX_BUFFER, TEMPLATES, text_hashes
from .taping import Taping

RUNTIME = TEMPLATES / "runtime"
SMALLEST_PAYLOAD = MONITOR_PAYLOAD
"""What the longest reply needs: 16 features, or an identity with the board's name."""
_LONGEST_BOARD_NAME = 32
_MOST = 255
_CAPTURE_QUEUE = 512
_SWITCHES = {
    "RW_INTEGERS": (Capability(0), "rw_counts.c"),
    "RW_TRIGGER": (Capability(0), "rw_trigger.c"),
    "RW_STORAGE": (Capability.STORAGE, "rw_store.c"),
    "RW_LEARNS": (Capability.NORMAL, "rw_normal.c"),
    "RW_MODBUS": (Capability.MODBUS, None),
    "RW_SURVEY": (Capability.SURVEY, None),
    "RW_FLAG": (Capability.REMARKS, None),
    "RW_DISTANCES": (Capability.REMARKS, None),
    "RW_MISSED_CYCLES": (Capability(0), "rw_motion.c"),
    "RW_DECIDED": (Capability(0), None),
    "RW_TAPED_CHANNELS": (Capability(0), "rw_tape.c"),
    "RW_TAPE_BYTES": (Capability.STREAM, None),
    "RW_KEPT_CYCLES": (Capability.KEPT, "rw_keep.c"),
    "RW_KEPT_BYTES": (Capability(0), None),
    **dict.fromkeys(
        ("RW_SENSORS_SLEEP", "RW_TIMEOUT", "RW_HIGH_WHEN_HEALTHY", "RW_HEARTBEAT", "RW_BOUNCE_SAMPLES"),
        (Capability(0), None),
    ),
}
"""The constants that are 0 unless they turn a part on, with its capability and any file that it adds here."""

_SHARED_FILES = (
    "rw_board.h rw_sensors.h rw_trigger.h rw_link.h rw_link.c rw_watchdog.h rw_watchdog.c rw_loop.c rw_main.c"
)
_MONITOR_FILES = (
    "rw_features.h rw_sums.h rw_features.c rw_monitor.h rw_monitor.c rw_store.h rw_breaks.h rw_breaks.c "
    "rw_motion.h rw_intake.c rw_requests.c"
)
IMAGE_HEADER = "rw_image.h"
CHANNELS_FILE = "rw_channels.c"


def model_prefix(detector: int, detectors: int) -> str:
    return DEFAULT_PREFIX if detectors == 1 else f"{DEFAULT_PREFIX}_{detector}"


def firmware_sources(
    monitors: Sequence[Monitor],
    board_name: str,
    *,
    optimize: str = "speed",
    rx_buffer: int = DEFAULT_RX_BUFFER,
    sensors: bool = False,
    integers: bool | None = None,
    trigger: Trigger | None = None,
    storage: bool = False,
    normal_width: int = 0,
    inputs: Sequence[Input] = (),
    scarce_ram: bool = False,
    taping: Taping | None = None,
    constants: Mapping[str, object] = {},
) -> dict[str, str]:
    """The files of a firmware that runs `monitors`, by name.

    Args:
        monitors: One for each detector, with the `unfamiliar` flag if the firmware is to have it.
        board_name: What the device calls itself.
        optimize: "speed" or "size", for the models.
        rx_buffer: Bytes of requests that it can queue.
        sensors: Whether the build adds a file that defines `rw_sensors_poll`.
        integers: Whether `rw_sample_int` gets its fast path; by default, if there are sensors.
        trigger: What cuts the sensors' samples into cycles; by default, the monitors' own.
        storage: Whether the state outlasts a power cut. The build then adds `rw_board_storage.h` and its C.
        normal_width: With storage, the weights in a row of a learned normal; 0 if it is to learn none.
        inputs: The channels' wires, if the sampling is generated.
        scarce_ram: Keep no room for a host to feed the flag's features, if samples give them.
        taping: What it streams and keeps of its sensors' cycles.
        constants: Further ones for `rw_config.h`.
    """
    recipes, trigger = recipes_of(monitors), trigger or trigger_of(monitors)
    integers = bool(recipes) and (sensors if integers is None else integers)
    layout, output = plan_streams(monitors, integers), output_of(monitors)
    _check_counts(monitors, len(layout.streams))
    if trigger and trigger.rate:
        for monitor in monitors:
            check_timeout(monitor.runtime.timeout, (trigger.samples + trigger.dead_time) / trigger.rate)
    detectors = [
        detector_tables(monitor, model_prefix(number, len(monitors)), layout)
        for number, monitor in enumerate(monitors)
    ]
    most_features = max(len(monitor.features) for monitor in monitors)
    longest_row = max(len((monitor.unfamiliar or monitor).features) for monitor in monitors)
    used = {_number_in_c(one.statistic) for one in chain(recipes, *map(further_recipes, monitors))}
    rates = {recipe.channel: recipe.rate or 0.0 for recipe in recipes}
    if trigger:
        rates.setdefault(trigger.channel, trigger.rate or 0.0)
    steps = {one.channel: 0 if one.kind == "digital" else one.gain for one in inputs}
    paces = rates | {one.channel: one.rate for one in inputs}
    constants = {
        "RW_DETECTORS": len(monitors),
        "RW_MAX_FEATURES": most_features,
        "RW_LONGEST_ROW": longest_row,
        "RW_FLAG": int(any(monitor.unfamiliar for monitor in monitors)),
        "RW_DISTANCES": int(any(monitor.distance for monitor in monitors)),
        "RW_STREAMS": len(layout.streams),
        "RW_STATISTICS": f"{sum(1 << bit for bit in used):#x}u",
        "RW_SUMS": layout.words,
        "RW_FILTERS": layout.filters,
        "RW_INTEGERS": int(integers),
        "RW_TIMEOUT": int(any(detector.timeout for detector in detectors)),
        "RW_HIGH_WHEN_HEALTHY": int(output != "alarm"),
        "RW_HEARTBEAT": int(output == "heartbeat"),
        "RW_PERIOD_TENTHS": 0,
        **(supervision_constants(monitors, paces, trigger, steps) if sensors and recipes else {}),
        **(trigger_constants(trigger, rates) if trigger and sensors else {}),
        **(_storage_constants(monitors, list(rates), inputs) if storage else {}),
        **({"RW_LEARNS": 1, "RW_NORMAL_BYTES": normal_size(monitors, normal_width)} if normal_width else {}),
        **(taping.constants() if taping else {}),
        **constants,
    }
    header = _config_header(
        board_name,
        rx_buffer,
        max_payload=max(
            SMALLEST_PAYLOAD, WORD.size + 4 * (most_features if scarce_ram and recipes else longest_row)
        ),
        capabilities=Capability.DECIDE
        | Capability.STATE
        | (Capability.SAMPLES if recipes else 0)
        | (Capability.SENSORS if sensors else 0),
        rates=rates,
        constants=constants,
        monitors=monitors,
    )
    names = [*_MONITOR_FILES.split(), *["rw_normal.h"] * bool(normal_width)]
    names += ["rw_tape.h"] * bool(taping and taping.channels) + ["rw_keep.h"] * bool(taping and taping.cycles)
    files = _runtime_files(constants, *names) | {"rw_config.h": header}
    if taping and taping.channels:
        files[CHANNELS_FILE] = render(RUNTIME / f"{CHANNELS_FILE}.jinja", channels=taping.channels, id=None)
    files["rw_config.c"] = render(
        RUNTIME / "rw_config.c.jinja",
        detectors=detectors,
        layout=layout,
        first_streams=[sum(one.channel < at for one in layout.streams) for at in range(len(rates) + 1)],
        timed=constants["RW_TIMEOUT"],
        learns=bool(normal_width),
        score_step=2.0**-SCORE_BITS,
        flagged=constants["RW_FLAG"],
        distances=constants["RW_DISTANCES"],
    )
    for detector in detectors:
        files |= c_sources(detector.monitor, detector.prefix, optimize, normal_width=normal_width)
        if detector.flag_prefix and detector.monitor.unfamiliar:
            files |= c_sources(detector.monitor.unfamiliar, detector.flag_prefix, alarm_only=True)
    return _with_own_hash(files)


def capture_sources(
    channels: Sequence[CaptureChannel],
    board_name: str,
    *,
    baud: int,
    rx_buffer: int = DEFAULT_RX_BUFFER,
    sensors: bool = False,
    trigger: Trigger | None = None,
    constants: Mapping[str, object] = {},
) -> dict[str, str]:
    """The files of a firmware that only streams samples. Without `sensors` they are a test pattern."""
    check_link(channels, baud)
    rates = {channel.name: channel.rate for channel in channels}
    constants = {"RW_DETECTORS": 0, **(trigger_constants(trigger, rates) if trigger else {}), **constants}
    constants |= {"RW_TAPED_CHANNELS": len(channels), "RW_TAPE_BYTES": f"{_CAPTURE_QUEUE}u"}
    header = _config_header(
        board_name,
        rx_buffer,
        max_payload=CAPTURE_PAYLOAD,
        capabilities=Capability.CAPTURE | (Capability.SENSORS if sensors else Capability.TEST_PATTERN),
        rates=rates,
        constants=constants,
    )
    files = _runtime_files(
        constants, "rw_tape.h", "rw_capture.h", "rw_capture.c", *([] if sensors else ["rw_test_pattern.c"])
    )
    table = render(RUNTIME / f"{CHANNELS_FILE}.jinja", channels=channels, id=capture_id(channels))
    return _with_own_hash(files | {"rw_config.h": header, "rw_config.c": table})


def image_hash(files: Mapping[str, bytes], *others: object) -> str:
    """Of the source `files` of an image, and of `others` that go into it."""
    return digest(
        [text_hashes({name: files[name] for name in sorted(files.keys() - {IMAGE_HEADER})}), others]
    )[:16]


def image_header(image_id: str) -> str:
    """The text of `IMAGE_HEADER`, by which a device reports this hash."""
    return render(RUNTIME / f"{IMAGE_HEADER}.jinja", id=image_id)


def _with_own_hash(files: dict[str, str]) -> dict[str, str]:
    """It stands for a library, of which nothing more is known. A build hashes the whole image instead."""
    return files | {
        IMAGE_HEADER: image_header(image_hash({name: text.encode() for name, text in files.items()}))
    }


def _number_in_c(kind: str) -> int:
    """Only the C enum numbers the feature kinds."""
    header = (RUNTIME / "rw_features.h").read_text(encoding="utf-8")
    names = re.findall(r"RW_\w+", header.partition("typedef enum {")[2].partition("} rw_statistic;")[0])
    if (name := f"RW_{kind.upper()}") not in names:
        raise InputError(f'The C runtime cannot compute "{kind}". Build for the onnx board, or leave it out.')
    return names.index(name)


def _check_counts(monitors: Sequence[Monitor], streams: int) -> None:
    if not 1 <= len(monitors) <= _MOST or streams > _MOST:
        raise InputError(
            f"A device holds 1 to {_MOST} detectors on up to {_MOST} channels and segments, not "
            f"{len(monitors)} on {streams}. Choose a smaller design."
        )
    if len({monitor.recipe is None for monitor in monitors}) > 1:
        raise InputError(
            "Monitors of raw recordings and of ready tables cannot share a device. Build them apart."
        )


def _storage_constants(
    monitors: Sequence[Monitor], channels: Sequence[str], inputs: Sequence[Input]
) -> dict[str, object]:
    """Trims hold for as long as the channels keep the calibrations and wires that they were measured on.

    Devices keep these hashes in their flash, so the formulas are part of the stored format.
    """
    calibrations = {
        one.channel: one.calibration.model_dump(include={"gain", "offset"}) for one in recipes_of(monitors)
    }
    wires = [[one.kind, one.number, one.signal_per_count, one.gain, one.offset] for one in inputs]
    wire_of = {one.channel: wire for one, wire in zip(inputs, wires, strict=True)}

    def hashed(*things: object) -> str:
        return ", ".join(f"0x{digest(of)[:8]}ul" for of in things)

    return {
        "RW_STORAGE": 1,
        "RW_STORE_CHANNELS": hashed([channels, len(monitors), list(map(calibrations.get, channels)), wires]),
        "RW_STORE_MONITORS": hashed([[m.id, m.recipe_id] for m in monitors]),
        "RW_STORE_WIRES": hashed(*([name, calibrations.get(name), wire_of.get(name)] for name in channels)),
    }


def _config_header(
    board_name: str,
    rx_buffer: int,
    *,
    max_payload: int,
    capabilities: int,
    rates: Mapping[str, float],
    constants: Mapping[str, object],
    monitors: Sequence[Monitor] = (),
) -> str:
    if not SMALLEST_BUFFER < rx_buffer <= 0xFFFF:
        raise InputError(
            f"{board_name}: a receive buffer of {rx_buffer} bytes will not do. Give 33 to 65,535."
        )
    if capabilities & Capability.DECIDE:  # a case cannot be cut into pieces
        rx_buffer = max(rx_buffer, wire_bytes(max_payload) + 1)
    if rx_buffer > 0xFFFF:
        raise InputError("A device reads up to 16,000 features. Choose a smaller design.")
    switched = sum({bit for name, (bit, _) in _SWITCHES.items() if constants.get(name)})
    return render(
        RUNTIME / "rw_config.h.jinja",
        board=board_name.encode()[:_LONGEST_BOARD_NAME].decode(errors="ignore"),
        rx_buffer=rx_buffer,
        max_payload=max_payload,
        capabilities=capabilities
        | (switched & ~Capability.STREAM.value if capabilities & Capability.CAPTURE else switched),
        has_sensors=bool(capabilities & (Capability.SENSORS | Capability.TEST_PATTERN)),
        constants=dict.fromkeys(_SWITCHES, 0) | dict(constants),
        channel_macros=channel_macros(list(rates)),
        rates=list(rates.values()),
        monitors=monitors,
    )


def channel_macros(names: Sequence[str]) -> list[str]:
    """`RW_CHANNEL_PG_1` for "PG 1"; names that would clash get their channel's number as well."""
    macros: list[str] = []
    for number, name in enumerate(names):
        macro = "_".join(["RW_CHANNEL", *(re.findall("[A-Za-z0-9]+", name) or [str(number)])]).upper()
        while macro in (*macros, "RW_CHANNEL_RATES"):
            macro += f"_{number}"
        macros.append(macro)
    return macros


def _runtime_files(constants: Mapping[str, object], *names: str) -> dict[str, str]:
    names += tuple(file for name, (_, file) in _SWITCHES.items() if file and constants.get(name))
    return {name: (RUNTIME / name).read_text(encoding="utf-8") for name in (*_SHARED_FILES.split(), *names)}
