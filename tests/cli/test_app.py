import inspect
import queue
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest
import typer

from rigwatch import workflow
from rigwatch.cli import main, output, progress
from rigwatch.cli.app import build_app
from rigwatch.cli.command import JsonOption, command
from rigwatch.core.workspace.files import AnyPath
from rigwatch.workflow.workspace import Workspace

COMMANDS = typer.main.get_command(build_app()).commands


def test_every_command_has_a_public_function():
    assert sorted(workflow.__all__) == sorted(COMMANDS)
    assert all(inspect.getdoc(getattr(workflow, name)) for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(rigwatch, name):
    status, out, _ = rigwatch(name, "--help")
    assert status == 0
    assert f"  rigwatch {name}" in out.partition("Examples:")[2]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_argument_is_described_for_python_and_for_the_terminal(name):
    function = getattr(workflow, name)
    described = re.findall(r"(?m)^    (\w+)\b", inspect.getdoc(function).partition("Args:")[2])
    assert sorted(described) == sorted(inspect.signature(function).parameters)
    assert all(one.help.endswith(".") for one in COMMANDS[name].params)


def test_a_command_is_made_of_a_function(capsys):
    def task(
        study: AnyPath, *, names: Sequence[str] = (), limits: Mapping[str, float] | None = None, n: int = 3
    ):
        """For Python.

        Args:
            study (STUDY): The file.
            n (N): How many of `names`, in a help
                of two lines.
            names (A,B): Some names.
            limits (NAME=X): Some limits.
        """
        return study, names, limits, n

    @command(task)
    def present(call, as_json: JsonOption = False):
        """For the terminal."""
        calls.append((*call(), as_json))

    calls, app = [], typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(present)
    for words in ("s", "s --names a,b --limit x=1 --limit y=2 --n 4 --json", "--help"):
        app(words.split(), standalone_mode=False)
    assert calls == [(Path("s"), (), None, 3, False), (Path("s"), ["a", "b"], {"x": 1, "y": 2}, 4, True)]
    assert (
        "--n N How many of --names, in a help of two lines. [default: 3] --names A,B Some names. "
        "--limit NAME=X Some limits. Repeatable. --json"
    ) in " ".join(capsys.readouterr().out.split())


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from rigwatch.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert not {"numpy", "pandas", "pydantic", "numba", "sklearn", "matplotlib"} & set(loaded.split())


@pytest.mark.parametrize("words", [["chose"], ["select"], ["choose", "w", "--budget", "much"]])
def test_a_wrong_command_line_is_bad_input(rigwatch, words):
    status, out, err = rigwatch(*words)
    assert (status, out) == (2, "")
    assert "Error" in err


def test_a_crash_is_an_error_and_never_a_fail(monkeypatch, capsys):
    monkeypatch.setattr(Workspace, "open", lambda *_: 1 / 0)
    assert main(["choose", "w"]) == 3
    assert "fault in rigwatch" in capsys.readouterr().err


def test_users_text_cannot_drive_the_terminal(capsys):
    output.table(["name"], [["\x1b[2J[bold]"]])
    assert capsys.readouterr().out == "name\n\\x1b[2J[bold]\n"


def test_a_long_step_shows_its_progress_in_a_log_and_a_short_one_does_not(monkeypatch):
    lines = queue.SimpleQueue()
    display = progress.display(lines.put)
    with display("Reading files", 598):
        pass
    assert lines.empty()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    with display("Reading files", 598) as advance:
        advance(7)
        assert any(lines.get(timeout=60).startswith("Reading files: 7 of 598 after") for _ in range(1000))


def test_a_paragraph_keeps_a_command_on_one_line(capsys):
    output.paragraph("word " * 17 + "`rigwatch plan 'my work' --drop 0.1` ends it.", "Next  ")
    assert capsys.readouterr().out.splitlines()[1] == "      `rigwatch plan 'my work' --drop 0.1` ends it."
