"""`plan --sheet` writes a balanced campaign, and `init` reads it beside a logger's files."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core import InputError
from rigwatch.core.validation.planning import MIN_RUNS

SMALL = {"units": 2, "faults": ["leak"], "max_fpr": 0.3, "min_tpr": 0.6, "cycles_per_run": 2}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spread(table, factor):
    counts = pd.crosstab(table.state, table[factor])
    return (counts.max(axis=1) - counts.min(axis=1)).max()


def test_each_state_is_spread_over_units_days_conditions_and_time(rigwatch):
    options = "--units 5 --faults leak,wear --conditions load=-20,0,20 --sheet s.csv --json"
    done = rigwatch("plan", *options.split())
    table = pd.read_csv("s.csv")
    assert table.state.value_counts().to_dict() == done.json["runs"]
    assert (table.unit.nunique(), set(table.load), done.json["shortfalls"]) == (5, {-20, 0, 20}, [])
    assert table.day.nunique() == done.json["days"] >= 5
    assert max(spread(table, factor) for factor in ("unit", "day", "load")) <= 1
    assert abs(np.corrcoef(table.order, table.state == "healthy")[0, 1]) < 0.1
    assert done.json["hours"] == pytest.approx(len(table) * (5 * 60 + 10 * 5) / 3600)


def test_tighter_limits_take_more_runs_of_their_class():
    usual = workflow.plan(sheet="a.csv", units=5, faults=["leak"]).runs
    assert (
        workflow.plan(sheet="b.csv", units=5, faults=["leak"], max_fpr=0.02).runs["healthy"]
        > usual["healthy"]
    )
    assert workflow.plan(sheet="c.csv", units=5, faults=["leak"], min_tpr=0.95).runs["leak"] > usual["leak"]


def test_too_few_units_are_said_to_fall_short(rigwatch):
    assert "pilot_only at best" in " ".join(
        rigwatch("plan", "--units", "3", "--faults", "a", "--sheet", "s.csv").out.split()
    )


def test_a_sheet_is_never_replaced(tmp_path):
    sheet = tmp_path / "s.csv"
    assert workflow.plan(sheet=sheet, **SMALL) == workflow.plan(sheet=sheet, **SMALL)
    with pytest.raises(InputError, match="exists already"):
        workflow.plan(sheet=sheet, **SMALL, seed=1)
    sheet.write_text(edited := sheet.read_text().replace(",2,,", ",2,21.5,", 1))
    with pytest.raises(InputError, match="exists already"):
        workflow.plan(sheet=sheet, **SMALL)
    assert sheet.read_text() == edited


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sheet s.csv", "give --units"),
        ("--units 3", "it is for a run sheet"),
        ("--sheet s.xlsx --units 3", "written as CSV"),
        ("--sheet s.csv --units 0", "no number of machines"),
        ("--sheet s.csv --units a,A", "one name"),
        ("--sheet s.csv --units 3 --faults ok", "reads as healthy"),
        ("--sheet s.csv --units 3 --faults 1-2", "spreadsheet"),
        ("--sheet s.csv --units 3 --conditions load=20", "two or more"),
        ("--sheet s.csv --units 3 --conditions day=a,b", "another meaning"),
        ("--sheet s.csv --units 3 --faults a --tpr 0.8", "No campaign can show"),
    ],
)
def test_a_bad_request_writes_nothing(rigwatch, tmp_path, options, message):
    done = rigwatch("plan", *options.split())
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert message in " ".join(done.err.split())


@pytest.fixture
def logged(tmp_path):
    """The sheet as it was filled in, once a logger has written a file for each of its runs."""
    workflow.plan(sheet="sheet.csv", **SMALL)
    table, random = pd.read_csv("sheet.csv"), np.random.default_rng(0)
    table["temperature"] = random.normal(20, 3, len(table)).round(1)
    (tmp_path / "logged").mkdir()
    for row in table.itertuples():
        stroke = np.tile(np.r_[np.zeros(30), np.hanning(60), np.zeros(10)], 2) * (9 + (row.state == "leak"))
        samples = {"cycle": np.repeat([1, 2], 100), "pressure": stroke + random.normal(0, 0.05, 200)}
        pd.DataFrame(samples).to_csv(f"logged/{row.run}.csv", index=False)
    return table


def _as_written(table):
    table.to_csv("sheet.csv", index=False)


def _by_a_german_spreadsheet(table):
    table = table.assign(Notes="undicht, geprüft").sort_values("state")
    table.to_csv("sheet.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")


def _with_the_cells_that_were_once_used(table):
    lines = [f"{line},," for line in table.to_csv(index=False).splitlines()]
    Path("sheet.csv").write_text("\n".join([*lines, "," * lines[0].count(","), ""]))


def _as_a_workbook(table):
    table.to_excel("filled.xlsx", index=False)
    return "filled.xlsx"


@pytest.mark.parametrize(
    "save", [_as_written, _by_a_german_spreadsheet, _with_the_cells_that_were_once_used, _as_a_workbook]
)
def test_init_reads_the_sheet_as_the_side_table(logged, save):
    draft = workflow.init("logged", sheet=save(logged))
    study = tomllib.loads(Path(draft.study).read_text(encoding="utf-8"))
    assert (draft.label, draft.sensors, study["data"]["context"]) == ("state", ("pressure",), ["temperature"])
    assert study["requirement"] == {"min_tpr": 0.6, "max_fpr": 0.3}
    read = workflow.features(draft.study).to_frame().drop_duplicates("run").sort_values("run")
    for name in ("state", "unit", "day", "temperature"):
        assert read[name].tolist() == logged[name].tolist()


def test_the_held_out_runs_are_enough_for_a_verdict(logged):
    _as_written(logged)
    (classes,) = workflow.check(workflow.init("logged").study).classes
    assert min(label.held_out_runs for label in classes.labels) >= MIN_RUNS


def test_init_does_not_choose_between_two_sheets(logged):
    _as_a_workbook(logged)
    with pytest.raises(InputError, match="Name the right one"):
        workflow.init("logged")


def test_a_slip_in_the_sheet_is_named(logged, caplog):
    _as_written(logged[1:])
    with pytest.raises(InputError, match='has no run "run001"'):
        workflow.init("logged")
    _as_written(logged.assign(state=logged.state.mask(logged.order == 3)))
    with pytest.raises(InputError, match=r'"state".*is empty'):
        workflow.init("logged", sheet="sheet.csv")
    assert workflow.init("logged").label is None
    assert "This run sheet is not used" in caplog.text
