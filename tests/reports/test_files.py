"""What leaves the page: figures, tables and print."""

import csv
import io
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from rigwatch import workflow
from support.impostors import chosen_workspace
from support.needs import tool
from support.studies import raw_study, table_study

FIGURES = {
    "value", "candidates", "pareto", "pareto-3d", "hulls", "winners", "cost-curves", "beta", "bands",
    "confidence", "tree",
}  # fmt: skip


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


def has_a_picture(png):
    pixels = imread(io.BytesIO(png))
    return pixels.shape[1] >= 1000 and pixels[..., 3].min() == 1 and len(np.unique(pixels[..., 0])) > 50


@pytest.mark.slow
def test_figures_are_saved_and_never_left_older_than_the_page(rigwatch, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    folder = workspace / "report"
    written = rigwatch("report", workspace, "--figures", "png", "--json").json
    assert set(written["figures"]) == {str(folder / f"{name}.png") for name in FIGURES}
    assert all(has_a_picture(path.read_bytes()) for path in folder.glob("*.png"))

    own = [folder / "minutes.png", folder / "march/bom.csv"]
    own[1].parent.mkdir()
    for path in own:
        path.write_text("mine")
    with_chosen = (folder / "value.png").read_bytes()
    (workspace / "monitor.json").unlink()
    assert rigwatch("report", workspace).status == 0
    assert {path.stem for path in folder.glob("*.png")} == FIGURES - {"tree"} | {"minutes"}
    assert (folder / "value.png").read_bytes() != with_chosen
    assert [path.read_text() for path in own] == ["mine", "mine"]


@pytest.mark.slow
def test_the_page_saves_figures_and_shows_every_designs_aec_and_attributes(report, download, tmp_path):
    extra = '[shared_costs]\nadc = 12.5\n[search]\nobjective = "power"\nmethod = "forward"'
    study = table_study(
        tmp_path, sensor='shares = ["adc"]\nattributes = { power = 0.1, cost = 3 }', extra=extra
    )
    study.write_text(f'currency = "€"\nsimulated = true\n{study.read_text()}', encoding="utf-8")
    designs = workflow.select(study, tmp_path / "work").pareto
    workflow.choose(tmp_path / "work", sensors=["B", "C"])
    page = report(tmp_path / "work")

    names = page.eval_on_selector_all("figure", "all => all.map(one => one.dataset.name)")
    assert set(names) == FIGURES - {"confidence"} | {"search"}
    for name in ("candidates", "tree"):  # the first holds a bitmap
        figure = page.locator(f"[data-name={name}]")
        file, svg = download(figure.get_by_role("button", name="SVG"))
        assert file == f"{name}.svg"
        text, title = (
            "".join(ElementTree.fromstring(svg).itertext()),
            figure.locator(".drawing").get_attribute("aria-label"),
        )
        assert "SIMULATED DATA" in text
        assert title in text
        assert not figure.locator("svg").get_by_text(title).is_visible()  # the page has a heading
        file, png = download(figure.get_by_role("button", name="PNG"))
        assert file == f"{name}.png"
        assert has_a_picture(png)

    saved = dict(download(link) for link in page.get_by_role("link", name="CSV").all())
    assert saved == {path.name: path.read_bytes() for path in (tmp_path / "work/report").iterdir()}
    bom = table(saved["bom.csv"].removeprefix(b"\xef\xbb\xbf"))
    assert [(row["name"], row["price"], row["power"], row["currency"]) for row in bom] == [
        ("B", "40.0", "0.1", "€"),
        ("C", "200.0", "0.1", "€"),
        ("adc", "12.5", "", "€"),
        ("Total", "252.5", "0.2", "€"),
    ]
    page.evaluate("document.querySelectorAll('details').forEach(list => list.open = true)")
    header = page.locator(".pareto").first.locator("th").all_inner_texts()
    lines = sorted(page.locator(".pareto tbody tr").all(), key=lambda line: int(line.inner_text().split()[0]))
    for design, row, line in zip(designs, table(saved["pareto.csv"]), lines, strict=True):
        cells = dict(zip(header, line.locator("td").all_inner_texts(), strict=True))
        size, aec = len(design.sensors), design.cost_curve.aec
        assert (row["name"], float(row["aec"]), cells["AEC"]) == (design.name, aec, f"{aec:.4f}")
        assert (float(row["cost"]), float(row["attribute_cost"])) == (size / 10, 3 * size)
        assert (cells["price"], cells["cost"]) == (f"€{design.attributes['price']:.2f}", str(3 * size))


@pytest.mark.slow
def test_it_prints_with_the_decision_first_and_the_warnings_on_every_page(report, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    workflow.hil(workspace, board="host")
    report(workspace).pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.check_output([tool("pdftotext"), tmp_path / "report.pdf", "-"], text=True)
    pages = text.split("\f")[:-1]
    assert all(words in pages[0] for words in ("Try", "Next:", "Evidence", "Total", "Alternatives"))
    for number, page in enumerate(pages, 1):
        assert "ADVICE: TRY" in page
        assert "EMULATED DEVICE" in page
        assert f"{number} of {len(pages)}" in page
    assert "All of these hold" in text  # from a list that is closed on the screen
    assert not re.search(r"\b(SVG|PNG|CSV)\b", text)


@pytest.mark.slow
def test_the_same_workspace_gives_the_same_page_and_it_reads_without_scripts(browser, tmp_path):
    workspace = chosen_workspace("table", tmp_path)
    first = workflow.report(workspace).page.read_bytes()
    assert workflow.report(workspace).page.read_bytes() == first
    page = browser.new_page(offline=True, java_script_enabled=False)
    page.goto((workspace / "report.html").as_uri())
    assert page.locator(".bom").is_visible()
    assert page.locator("[data-name=tree] svg").is_visible()
    assert not page.locator(".panel").is_visible()


@pytest.mark.slow
def test_sensors_that_show_nothing_still_give_a_page(report, tmp_path):
    study = table_study(tmp_path)
    header, *rows = (tmp_path / "cycles.csv").read_text().splitlines()
    flat = (",".join(row.split(",")[:7] + ["1"] * 6) for row in rows)
    (tmp_path / "cycles.csv").write_text("\n".join([header, *flat]))
    workflow.select(study, tmp_path / "work")
    page = report(tmp_path / "work")
    assert "No monitor has been chosen" in page.inner_text(".decision")
    assert page.inner_text("[data-show=price]") == ""


def test_bad_input_is_refused_before_anything_is_written(rigwatch, tmp_path):
    for words, complaint in [
        ([tmp_path / "absent"], "no such workspace"),
        ([tmp_path], "rigwatch select"),
        ([tmp_path, "--figures", "svgz"], '"svg"'),
    ]:
        outcome = rigwatch("report", *words)
        assert outcome.status == 2
        assert complaint in outcome.err
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_several_faults_print_their_commands_whole_and_fit_a_phone(report, tmp_path):
    workspace = chosen_workspace("several", tmp_path)
    workflow.choose(workspace, cycles_per_day=10)
    page = report(workspace)
    page.set_viewport_size({"width": 390, "height": 800})
    for cell in page.locator("#overview table:not(.bom) td").all():
        box = cell.bounding_box()
        assert box["x"] + box["width"] <= 390
    page.set_viewport_size({"width": 700, "height": 800})
    page.emulate_media(media="print")
    try:
        assert page.locator(".fix .command").first.bounding_box()["width"] > 500
    finally:
        page.emulate_media(media="null")


def test_the_bom_is_fit_to_order_from(report, tmp_path):
    study = table_study(tmp_path, extra='[prices]\nfile = "prices.csv"')
    study.write_text(study.read_text().replace("price = 40", 'part = "ACS712"'))
    (tmp_path / "prices.csv").write_text("Part,Unit price,Qty,Installation\nACS712,8.50,3,6\n")
    workflow.select(study, tmp_path / "work")
    workflow.choose(tmp_path / "work", sensors=["B"])
    cells = report(tmp_path / "work").locator(".bom .sensor td").all_inner_texts()
    assert cells == ["B ACS712", "3", "8.50", "6", "31.50"]
    row = table((tmp_path / "work/report/bom.csv").read_bytes())[0]
    columns = ("part", "quantity", "unit_price", "installation", "price")
    assert [row[name] for name in columns] == ["ACS712", "3", "8.5", "6.0", "31.5"]


@pytest.mark.slow
def test_the_bom_says_at_what_rate_and_resolution_a_part_was_validated(report, tmp_path):
    study = raw_study(tmp_path, extra="[sensors.C.grades.cheap]\nprice = 20\nrate = 50\nbits = 10\n")
    workflow.select(study, tmp_path / "work")
    workflow.choose(tmp_path / "work", sensors=["A", "C.cheap"])
    assert "At 50 samples a second, 10 bits" in report(tmp_path / "work").inner_text(".bom")
    rows = table((tmp_path / "work/report/bom.csv").read_bytes())
    assert [
        [row[name] for name in ("name", "unit_price", "rate", "bits", "validated_on")] for row in rows[:2]
    ] == [
        ["A", "10.0", "100.0", "", "the recordings as they are"],
        ["C.cheap", "20.0", "50.0", "10", "degraded recordings of C"],
    ]
    assert rows[1]["validated_at"] == "50 samples a second, 10 bits over -20 to 20.96"
