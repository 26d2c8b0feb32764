"""Every released function, class, argument and flag still exists. Run as a script, this lists them."""

import inspect
from importlib import import_module
from pathlib import Path

import typer

from rigwatch.cli.app import build_app

PACKAGES = ("cli", "core", "deploy", "selection", "workflow")
RELEASED = Path(__file__).with_name("released_api.txt")


def python_api():
    for package in PACKAGES:
        module = import_module(f"rigwatch.{package}")
        for name in module.__all__:
            public = getattr(module, name)
            if inspect.isclass(public) and issubclass(public, Exception):
                yield f"{package}.{name}", [f"exit_status={public.exit_status}"]
                continue
            words = []
            for place, parameter in enumerate(inspect.signature(public).parameters.values()):
                position = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}:"
                required = "!" if parameter.default is parameter.empty else ""
                words.append(f"{position}{parameter.name}{required}")
            yield f"{package}.{name}", words


def commands():
    for name, command in typer.main.get_command(build_app()).commands.items():
        words = []
        for place, parameter in enumerate(command.params):
            flags = [flag for flag in parameter.opts if flag.startswith("-")] or [f"{place}:"]
            words += [flag + "!" * parameter.required for flag in flags]
        yield name, words


def test_released_calls_still_work():
    """A word that ends in ! is required. It may become optional, but nothing may become required."""
    present = dict([*python_api(), *commands()])
    for name, *released in map(str.split, RELEASED.read_text(encoding="utf-8").splitlines()):
        now = present[name]
        assert {word.rstrip("!") for word in released} <= {word.rstrip("!") for word in now}, name
        assert {word for word in now if word.endswith("!")} <= set(released), name


if __name__ == "__main__":
    for name, words in [*python_api(), *commands()]:
        print(name, *words)
