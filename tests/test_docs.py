"""Runs the manual: a page's `sh` and `python` blocks, in order, in a folder of its own."""

import inspect
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support.needs import REPOSITORY, public_data, tool

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
FIRST_GUIDE = REPOSITORY / "docs" / "guides" / "choosing-a-bom.md"
SETTING_UP = REPOSITORY / "docs" / "workspace.md"
RUNNABLE = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(REPOSITORY).as_posix()


def run_blocks(page, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in RUNNABLE.findall(text_of(page)):
        if "RIGWATCH_DATA" in code:
            environment["RIGWATCH_DATA"] = str(public_data("."))
        program = [tool("bash"), "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*program, "-c", code], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, f"{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


@pytest.fixture(scope="module")
def assumed(tmp_path_factory):
    """The study and the workspace that every page but the first guide starts from."""
    folder = tmp_path_factory.mktemp("manual")
    run_blocks(SETTING_UP, folder)
    shutil.copytree(REPOSITORY / "docs" / "examples", folder / "docs" / "examples")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUNNABLE.search(text_of(page)) and page != SETTING_UP], ids=name_of
)
def test_documented_commands_run(page, tmp_path, request):
    if page != FIRST_GUIDE:
        shutil.copytree(request.getfixturevalue("assumed"), tmp_path, dirs_exist_ok=True)
    run_blocks(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", text_of(page), flags=re.MULTILINE | re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_command_reference_is_current():
    script = runpy.run_path(str(REPOSITORY / "docs" / "make_commands_page.py"))
    assert text_of(script["PAGE"]) == script["page"](), "run python docs/make_commands_page.py"


def public_names():
    for package in ("cli", "core", "deploy", "selection", "workflow"):
        yield from (f"{package}.{name}" for name in import_module(f"rigwatch.{package}").__all__)


@pytest.mark.parametrize("name", list(public_names()))
def test_a_public_name_describes_its_parameters(name):
    package, _, member = name.partition(".")
    public = getattr(import_module(f"rigwatch.{package}"), member)
    assert public.__doc__
    if not (inspect.isclass(public) and issubclass(public, Exception)):
        arguments = inspect.getdoc(public).partition("Args:")[2]
        described = re.findall(r"^    (\w+)(?: \(\S+\))?: ", arguments, re.MULTILINE)
        assert sorted(described) == sorted(inspect.signature(public).parameters)
