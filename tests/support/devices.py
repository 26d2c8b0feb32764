"""The C runtime compiled for this machine, and monitors that compute features from samples."""

import contextlib
import subprocess
from typing import get_args

import numpy as np

from rigwatch.core.features.recipe import THESIS_STATISTICS, FeatureRecipe, Statistic
from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.model import Model
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.deploy.firmware.sources import RUNTIME, firmware_sources
from rigwatch.deploy.gateway.files import gateway_files
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.protocol import Frame, Splitter
from rigwatch.hil_tests.emulators.session import serve
from support.monitors import make_monitor, random_tree
from support.needs import tool

PATIENCE = 60
"""Seconds to wait for what takes a moment on an idle machine."""

PATIENT = {"timeout": PATIENCE, "connect_timeout": PATIENCE}

STATISTICS = tuple(dict.fromkeys([*THESIS_STATISTICS, "rms", "peak_to_peak", *get_args(Statistic)]))
HOST_BOARD = RUNTIME.parent / "boards" / "host" / "board.c"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def recipe(statistic, channel="a", **fields):
    return FeatureRecipe(feature=f"{channel}_{statistic}", channel=channel, statistic=statistic, **fields)


def with_runtime(monitor, **settings):
    return monitor.model_copy(update={"runtime": RuntimeSettings(**settings)}).identified()


def sampling_monitor(recipes, splits=None, seed=0, **settings):
    tree = random_tree(splits or len(recipes), len(recipes), seed)
    return with_runtime(make_monitor(tree, [one.feature for one in recipes], recipe=recipes), **settings)


def as_distance(monitor, distance, threshold=0.75, compensation=()):
    detector = new_detector(Model(distance=distance, compensation=compensation), monitor.features, threshold)
    return monitor.model_copy(update=dict(detector)).identified()


def rows_that(monitor, alarm, count=1):
    """Rows of features on which the monitor does, or does not, alarm."""
    rows = np.random.default_rng(0).uniform(-2, 2, (4000, len(monitor.features))).astype(np.float32)
    return rows[monitor.alarms(rows) == alarm][:count]


def compile_program(folder, files, flags=(), compiler="gcc"):
    """Every test of the runtime on this machine runs under AddressSanitizer and UBSan."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    sources = [name for name in files if name.endswith(".c")]
    command = [tool(compiler), "-std=c99", "-g", "-ffp-contract=off", *SANITIZERS, *flags, *sources]
    subprocess.run([*command, "-o", "program"], cwd=folder, check=True)
    return folder / "program"


def host_program(folder, monitors, sensors=None, **options):
    files = firmware_sources(monitors, "host", sensors=sensors is not None, **options)
    return on_host_board(folder, files, sensors)


def on_host_board(folder, files, sensors=None):
    board = {"board.c": HOST_BOARD.read_text(encoding="utf-8")}
    return compile_program(folder, files | board | ({"sensors.c": sensors} if sensors else {}))


def running(program):
    return serve("host", [str(program)], program.parent)


@contextlib.contextmanager
def connected(program, **options):
    with running(program) as emulator, connect(emulator.port, **PATIENT | options) as device:
        yield device


def replies_of(program, data):
    """The intact frames that a program sends for these bytes, without a client in between."""
    done = subprocess.run([program], input=data, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return [Frame.decode(chunk) for chunk in Splitter().feed(done.stdout)]


def gateway_folder(folder, monitors):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in gateway_files(monitors).items():
        (folder / name).write_bytes(content)
    return folder
