"""Nothing on the page overlaps or is cut off, on a screen or on paper, however long its names and prices."""

import subprocess

import numpy as np
import pytest

from rigwatch import workflow
from support.layout import layout_faults
from support.needs import tool
from support.studies import write_study

SENSORS = {
    "drive_end_bearing_accelerometer_radial": ("PCB-356A32/NC-TRIAXIAL-100MV-G-TEDS", 1249.95),
    "HYDRAULIC_MAIN_MANIFOLD_PRESSURE_UPSTREAM": ("HYDAC HDA 4748-H-0400-000 with cable", 38450.5),
    "MotorPhaseCurrentTransducerInverterSide": ("LEM_ITN_12P_ULTRASTAB_FLUXGATE_SP1", 412999.99),
}
GRADE = "low_cost_industrial_mems_variant"
GRADED = [f"{name}.{GRADE}" if name == next(iter(SENSORS)) else name for name in SENSORS]
FAULTS = [
    "accumulator_precharge_pressure_loss",
    "directional_valve_switching_lag",
    "INTERNAL_PUMP_LEAKAGE_AT_FULL_LOAD",
    "cooler",
    "drive_end_bearing_outer_race_spalling",
]


def demanding_study(folder, faults=(), attributes=(), extra=""):
    """Raw recordings with long names throughout, and a BOM with every column and large prices."""
    random, fields = np.random.default_rng(0), faults or ["state"]
    stroke = np.sin(np.linspace(0, np.pi, 24))[:, None]
    lines = [",".join(["run", "unit", "cycle", *fields, *SENSORS])]
    for run in range(48):
        state = random.random(len(fields)) < 0.5
        labels = [("leaking_past_the_piston_seal", "worn")[run % 2] if on else "ok" for on in state]
        level = np.array([np.roll(state, shift) @ 0.6 ** np.arange(len(state)) for shift in range(3)])
        for cycle in range(6):
            samples = stroke * (5e5 + 4e4 * (1.5 * level + random.normal(0, 1, 3))) - 2e6
            head = [f"r{run}", f"test_stand_in_the_north_hall_{run % 6}", str(6 * run + cycle), *labels]
            for row in samples + random.normal(0, 8e3, samples.shape):
                lines.append(",".join([*head, *(f"{value:.0f}" for value in row)]))
    (folder / "cycles.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    prices = "".join(f"{part},{price},12,12500.75\n" for part, price in SENSORS.values())
    (folder / "prices.csv").write_text(f"Part,Unit price,Qty,Installation\n{prices}", encoding="utf-8")
    more = "".join(f", {name} = 1500.25" for name in attributes)
    sensors = "".join(
        f'[sensors.{name}]\npart = "{part}"\nshares = ["sixteen_channel_acquisition_front_end"]\n'
        f"attributes = {{ power_in_milliwatts = 1250.5, mass_with_cable_g = 18000{more} }}\n"
        for name, (part, _) in SENSORS.items()
    )
    tables = [f"faults.{fault}" for fault in faults] or ["label"]
    labels = "".join(f'[{t}]\nfield = "{f}"\nhealthy = ["ok"]\n' for t, f in zip(tables, fields, strict=True))
    return write_study(
        folder,
        'name = "Hydraulic press line 4 in the north hall: condition monitoring retrofit, second campaign, '
        'with the replacement pump and the cooler of 2019"\ncurrency = "CHF"\nsimulated = true\n'
        '[data]\nfiles = "cycles.csv"\ncycle = { column = "cycle" }\nrun = "run"\nunit = "unit"\nrate = 100\n'
        "tolerance = { start = 0, clock = 0, reference = 0 }\n"
        f'[prices]\nfile = "prices.csv"\n{labels}{sensors}'
        f"[sensors.{GRADED[0].replace('.', '.grades.')}]\nprice = 980.25\nrate = 50\nbits = 10\n"
        f"[shared_costs]\nsixteen_channel_acquisition_front_end = 24999.5\n{extra}",
    )


@pytest.fixture(scope="module")
def several_faults(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    workflow.select(demanding_study(folder, FAULTS), folder / "work")
    workflow.choose(folder / "work", min_tpr=0.5, assurance=0, cycles_per_day=86_400, max_alarms_per_month=1)
    return workflow.report(folder / "work").page


@pytest.mark.slow
def test_a_bom_with_installation_a_grade_and_large_prices_can_be_read(report, tmp_path):
    workflow.select(demanding_study(tmp_path), tmp_path / "work")
    workflow.choose(tmp_path / "work", sensors=GRADED, cycles_per_day=86_400)
    page = report(tmp_path / "work")
    assert all(words in page.inner_text(".bom") for words in ("Installation", GRADE, "412,999.99"))
    assert layout_faults(page) == []
    page.pdf(path=tmp_path / "first.pdf", format="A4", page_ranges="1")
    first = subprocess.check_output([tool("pdftotext"), tmp_path / "first.pdf", "-"], text=True)
    assert all(words in first for words in ("Total", "412,999.99"))


@pytest.mark.slow
def test_a_forest_with_many_attributes_and_its_device_tests_can_be_read(report, tmp_path):
    extra = '[model]\ntrees = 4\n[search]\nmethod = "forward"\nobjective = "power_in_milliwatts"'
    more = ["cable_length_m", "enclosure_volume_cm3", "converter_channels", "lead_time_days"]
    workflow.select(demanding_study(tmp_path, attributes=more, extra=extra), tmp_path / "work")
    workflow.choose(tmp_path / "work", sensors=GRADED)
    for _ in range(2):
        workflow.hil(tmp_path / "work", board="host")
    page = report(tmp_path / "work")
    assert page.locator("[data-name=drivers], [data-name=history]").count() == 2
    assert all(
        name in page.locator(table).first.inner_text() for name in more for table in (".bom", ".pareto")
    )
    assert layout_faults(page) == []


@pytest.mark.slow
def test_five_faults_can_be_read(visit, several_faults):
    assert layout_faults(visit(several_faults)) == []


@pytest.mark.slow
def test_each_figure_stands_under_the_heading_of_its_own_fault(visit, several_faults):
    page = visit(several_faults)
    assert page.locator("[data-name$=waveforms]").count() == len(FAULTS)
    for figure in page.locator("figure").all():
        heading = figure.locator("xpath=(preceding::h2 | h2)[last()]").text_content()
        assert figure.get_attribute("data-name").split("-")[0] in heading


@pytest.mark.slow
def test_a_link_does_not_leave_its_heading_under_the_masthead(visit, several_faults):
    page = visit(several_faults)
    page.locator(".masthead").get_by_role("link", name=FAULTS[1]).click()
    masthead = page.locator(".masthead").bounding_box()
    assert page.locator(":target h2").bounding_box()["y"] >= masthead["y"] + masthead["height"]


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<p>one</p><p style="margin-top: -2em">other</p>', "overlaps"),
        ('<p style="width: 2em; overflow: auto">overlong</p>', "is cut off by p"),
        ('<p style="height: 4px; overflow: hidden">tall</p>', "is cut off by p"),
        ('<p style="width: 2em">overlong</p>', "runs out of p"),
        ('<p style="width: 2em; overflow-wrap: anywhere">1,234.50</p>', "is so squeezed"),
        ('<input style="width: 2em" value="1234567">', "is cut off by input"),
        ("<style>@media print { p { width: 200mm } }</style><p>wide</p>", "A4: The page is"),
        (
            '<svg viewBox="0 0 99 99" width="99"><text x="80" y="50">overlong</text></svg>',
            "is cut off by svg",
        ),
        ('<svg><text y="50">overl…</text></svg>', "is cut short"),
    ],
)
def test_each_kind_of_fault_is_found(visit, tmp_path, html, fault):
    (tmp_path / "page.html").write_text(f'<!doctype html><meta charset="utf-8">{html}', encoding="utf-8")
    assert fault in "\n".join(layout_faults(visit(tmp_path / "page.html")))
