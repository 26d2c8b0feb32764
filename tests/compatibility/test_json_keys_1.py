"""`json_keys_1.json` holds commands, and every key that release 1 printed for each with `--json`."""

import contextlib
import json
from pathlib import Path

import pytest

from rigwatch import workflow

RELEASED = json.loads(Path(__file__).with_name("json_keys_1.json").read_bytes())
SLOW = ("select", "choose", "run", "report", "build", "dataset", "doctor")
PORTS = {"MONITOR": False, "CAPTURE": True}


def key_paths(value, path=""):
    """Such as `pareto[].cost`."""
    if isinstance(value, dict):
        return {found for key, one in value.items() for found in key_paths(one, f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {found for one in value for found in key_paths(one, f"{path}[]") - {f"{path}[]"}} | {path}
    return {path}


def printed_keys(run, command):
    if command.startswith(("flash", "hil", "watch")):  # the stored images are stale
        workflow.build("faults/work" if "faults/work" in command else "raw/work")
    if command.startswith("record"):
        workflow.build("raw/work", capture=True, channels=["A:100"])
    with contextlib.ExitStack() as stack:
        words = [
            stack.enter_context(workflow.emulate("raw/work", capture=PORTS[word])).port
            if word in PORTS
            else word
            for word in command.split()
        ]
        return {path.lstrip(".") for path in key_paths(run(*words, "--json").json) if path}


@pytest.mark.parametrize(
    "command", [pytest.param(one, marks=[pytest.mark.slow] * one.startswith(SLOW)) for one in RELEASED]
)
def test_every_released_key_is_still_printed(rigwatch, project, command):
    assert set(RELEASED[command]) - printed_keys(rigwatch, command) == set()
