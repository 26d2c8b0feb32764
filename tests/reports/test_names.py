"""Whatever a user calls things stays text."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rigwatch import workflow
from support.needs import tool
from support.studies import table_study

SENSORS = {
    "A": "</script><img src=x onerror=alert(1)>",
    "B": '=HYPERLINK("x") $\\frac$ {{7*7}} 圧力',
    "C": "<!-- ]]> &amp; url(#a) id=\"b\" 'c'",
}
TITLE = "</title></style><b>rig</b> \x07\u202e"
FOLDER = "-w 'one' \"two\" $HOME `id`; <i>&"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such folder name")
def test_names_stay_text_in_the_page_the_tables_the_figures_and_the_command(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = table_study(tmp_path, sensor='part = "@SUM(A1)"\nattributes = { "+<u>mass" = 2 }')
    text = study.read_text()
    for letter, name in SENSORS.items():
        text = text.replace(f"[sensors.{letter}]", f"[sensors.{json.dumps(name)}]")
    head = f'name = {json.dumps(TITLE)}\ncurrency = "=<s>$"\nnotes = ["<a href=x>note</a>"]\n'
    study.write_text(head + text, encoding="utf-8")
    workspace = Path(FOLDER)
    workflow.select(study, workspace)
    workflow.choose(workspace, sensors=list(SENSORS.values()))
    written = workflow.report(workspace, figures="svg")
    page = visit(written.page)

    assert page.locator("img, u, s, h1 b, [href=x], code i").count() == 0
    assert page.inner_text("h1") == "</title></style><b>rig</b> \\x07\\u202e"
    assert "<a href=x>note</a>" in page.inner_text(".notes")
    assert "+<u>mass" in page.inner_text(".pareto thead")
    assert all(name in page.inner_text(".bom") for name in SENSORS.values())
    for budget, name in zip(("10", "40", "200"), SENSORS.values(), strict=True):
        page.fill("[name=budget]", budget)
        page.fill("[name=prevalence]", "0.1")
        assert page.inner_text("[data-show=name]") == name

    for path in written.tables:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            cells = [cell for row in csv.reader(stream) for cell in row]
        assert {SENSORS["A"], f"'{SENSORS['B']}", SENSORS["C"], "'+<u>mass"} <= set(cells)
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]

    drawn = {path.stem: ElementTree.parse(path).getroot() for path in written.figures}
    for figure in ("".join(drawn["winners"].itertext()), page.text_content("[data-name=winners]")):
        assert all(name in figure for name in SENSORS.values())

    shell = f"rigwatch() {{ printf '%s\\0' \"$@\"; }}; {page.inner_text('[data-show=command]')}"
    words = subprocess.check_output([tool("sh"), "-c", shell], text=True).split("\0")[:-1]
    assert words[:3] == ["choose", f"./{FOLDER}", "--ignore-requirement"]
