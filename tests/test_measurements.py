"""The page of measurements shows only what its commands printed."""

import json
import shlex

import measure
import pytest


def test_the_page_is_current():
    assert measure.PAGE.read_text(encoding="utf-8") == measure.page(), "run python benchmarks/measure.py"


def test_each_command_has_its_script_and_each_result_its_command():
    commands = {name: one["command"] for name, one in measure.listed()[1].items()}
    assert all((measure.REPOSITORY / shlex.split(command)[1]).exists() for command in commands.values())
    assert {file.stem for file in measure.RESULTS.glob("*")} <= set(commands)


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "RESULTS", tmp_path)
    monkeypatch.setattr(measure, "current_commit", lambda: "1234567")
    return tmp_path


def test_a_result_is_shown_only_beside_the_command_that_gave_it(results, monkeypatch):
    monkeypatch.setenv("FACTOR", "7")
    command = "python -c 'print(6 * $FACTOR)'"
    measure.measure("product", command)
    assert json.loads((results / "product.json").read_text(encoding="utf-8"))["command"] == command
    assert measure.figures("product", command) == [f"`{command}` (1234567)", "42"]
    assert measure.figures("product", "python other.py") == ["`python other.py` has no stored result."]


def test_a_command_that_fails_stores_nothing(results):
    with pytest.raises(SystemExit, match="nothing was stored"):
        measure.measure("broken", "python -c 'print(1); raise SystemExit(1)'")
    assert not list(results.iterdir())


def test_only_results_and_pages_may_be_uncommitted(tmp_path, monkeypatch, save):
    monkeypatch.setattr(measure, "REPOSITORY", tmp_path)
    monkeypatch.setattr(measure, "RESULTS", tmp_path / "benchmarks" / "results")
    result, page, code = (save(name, "1") for name in ("benchmarks/results/a.json", "docs/a.md", "a.py"))
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        measure.output_of("git", *command.split())
    result.write_bytes(b"2")
    page.write_bytes(b"2")
    assert measure.output_of("git", "rev-parse", "HEAD").startswith(measure.current_commit())
    code.write_bytes(b"2")
    with pytest.raises(SystemExit, match=r"commit these first:\na\.py$"):
        measure.current_commit()
