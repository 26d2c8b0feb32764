import pytest

from rigwatch.core.errors import InputError

TABLE = 'files = "a.csv"\n'


def table(**columns):
    """Column `A` numbers the rows from 0. Without `state`, the last row alone is faulty."""
    size = len(next(iter(columns.values())))
    columns = {"state": ["ok"] * (size - 1) + ["leak"], "A": range(size)} | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    return {"a.csv": "".join(";".join(map(str, row)) + "\n" for row in rows)}


@pytest.mark.parametrize(
    ("states", "healthy", "faulty"),
    [
        ([3, 7], "7", [True, False]),
        (["ok", "leak"], '"ok"', [False, True]),
        ([" OK ", "Ok", "\uff4f\uff4b", "broken"], '"ok"', [False, False, False, True]),
        (["0.0", "0", "1"], "0", [False, False, True]),
        (["FALSE", "TRUE"], "false", [False, True]),
        (["none", "leak"], '"none"', [False, True]),
        (["ok", "not ok", "nok"], '"ok"', [False, True, True]),
    ],
)
def test_the_positive_class_is_the_fault(states, healthy, faulty, load, caplog):
    label = f'[label]\nfield = "state"\nhealthy = [{healthy}]'
    assert load(TABLE, table(state=states), label).cycles.fault.tolist() == faulty
    assert not caplog.text


@pytest.mark.parametrize("empty", ["", " ", "NaN", "n/a"])
def test_an_empty_label_is_never_a_fault(empty, load):
    files = table(state=["ok", empty, "leak"])
    with pytest.raises(InputError, match=r'a\.csv: line 3, column "state": .* is no label'):
        load(TABLE, files)
    assert len(load(TABLE + f'drop = {{ state = "{empty}" }}', files).cycles) == 2


@pytest.mark.parametrize("slip", ["ok.", "okk", "<b>ok</b>", "ok (retested)"])
def test_a_fault_that_resembles_healthy_is_refused(slip, load):
    with pytest.raises(InputError) as refusal:
        load(TABLE, table(state=["ok", slip, "leak"]))
    assert f'line 3, column "state": "{slip}" resembles the healthy "ok"' in str(refusal.value)


def test_listed_faults_make_any_other_label_an_error(load):
    with pytest.raises(InputError, match='"leek" is in neither healthy nor faults'):
        load(TABLE, table(state=["ok", "leek"]), '[label]\nfield = "state"\nhealthy = "ok"\nfaults = "leak"')


@pytest.mark.parametrize(
    ("states", "message"), [(["okay", "leak"], 'Closest: "okay"'), (["ok", "ok"], "every cycle is healthy")]
)
def test_a_tree_needs_both_classes(states, message, load):
    with pytest.raises(InputError, match=message):
        load(TABLE, table(state=states), '[model]\nkind = "tree"')


def test_keep_and_drop(load, caplog):
    files = table(load=[20, 40, "20.0", 20, 20], site=["a", "a", "a", "B", "a"])
    cycles = load(TABLE + 'keep = { load = 20 }\ndrop = { site = ["b", "c"] }', files).cycles
    assert cycles.origin.tolist() == ["a.csv:2", "a.csv:4", "a.csv:6"]
    assert 'data.drop.site: no cycle has "c"' in caplog.text


@pytest.mark.parametrize(
    ("rule", "runs", "kind"),
    [
        ("", [f"a.csv:{line}" for line in range(2, 8)], "cycles"),
        ('run = "load"', ["x", "x", "y", "x", "x", "x"], "declared"),
        ('run = ["rig", "load"]', ["1/x", "1/x", "1/y", "1/x", "2/x", "2/x"], "declared"),
        ('run = { change = "load" }', [f"run {n}" for n in (1, 1, 2, 3, 3, 3)], "declared"),
        (
            'run = { blocks = 2 }\nunit = "rig"',
            [f"{u}/block {b}" for u, b in ["11", "11", "12", "12", "21", "22"]],
            "time_blocks",
        ),
    ],
)
def test_runs(rule, runs, kind, load):
    dataset = load(TABLE + rule, table(rig=[1, 1, 1, 1, 2, 2], load=["x", "X", "y", "x", "x", "x"]))
    assert (dataset.cycles.run.tolist(), dataset.cycles.run_kind) == (runs, kind)
    assert any("names no runs" in note for note in dataset.notes) == (kind == "cycles")
    assert any("only for these two units" in note for note in dataset.notes) == (kind == "time_blocks")


def test_a_cycle_without_a_run_is_refused(load):
    with pytest.raises(InputError, match='line 3, column "batch": "" gives no run'):
        load(TABLE + 'run = "batch"', table(batch=[1, "", 2]))


@pytest.mark.parametrize(
    "times",
    [
        ["10", "2", "9,5"],
        ["2024-02-01", "2024-01-13", "2024-01-20"],
        ["2024-01-01T09:00:00Z", "2024-01-01T10:00:00+03:00", "2024-01-01T08:00:00Z"],
        ["01/02/2024", "13/01/2024", "20/01/2024"],
        ["02/01/2024", "01/13/2024", "01/20/2024"],
        ["1.2.2024 08:00", "13.1.2024 08:00", "20.1.2024 08:00"],
        ["2024/02/01", "2024/01/13", "2024/01/20"],
        ["1 Feb 2024", "13 Jan 2024", "Jan 20, 2024"],
        ["9-10-2019-1-05-00 PM", "9-10-2019-9-55-00 AM", "9-10-2019-10-05-00 AM"],
        ["2024-01-02_11-00", "2024-01-02_10-05", "2024-01-02_10-10"],
        ["20240102_11-00-00", "20240102_10-05-00", "20240102_10-10-00"],
        ["01 02 2024 8:00", "13 01 2024 8:00", "20 01 2024 8:00"],
        ["2024-W10-1", "2024-W02-3", "2024-W02-5"],
        ["20240201_080000", "20240113_080000", "20240120_080000"],
    ],
    ids=lambda times: times[0],
)
def test_order_follows_time_however_it_is_written(times, load):
    assert load(TABLE + 'order = "when"', table(when=times)).cycles.values.ravel().tolist() == [1, 2, 0]


def test_dates_that_sort_two_ways_need_a_format(load):
    files, data = table(when=["01/02/2024", "02/01/2024"]), TABLE + 'order = "when"\n'
    with pytest.raises(InputError, match="may have the day or the month first"):
        load(data, files)
    assert load(data + 'date_format = "%d/%m/%Y"').cycles.values.ravel().tolist() == [1, 0]
    with pytest.raises(InputError, match="does not fit date_format"):
        load(data + 'date_format = "%Y-%m-%d"')


def test_context_and_unnamed_columns_are_never_features(load):
    files = table(A_room=[20.5, 21], shift=["day", "Night"], other=[1, 2])
    cycles = load(TABLE + 'context = ["A_room", "shift"]', files).cycles
    assert cycles.features == ("A",)
    assert {k: v.tolist() for k, v in cycles.context.items()} == {
        "A_room": [20.5, 21],
        "shift": ["day", "Night"],
    }
    with pytest.raises(InputError, match=r'"A_room" is also data\.context'):
        load(TABLE + 'context = "A_room"', rest='[sensors.A]\nprice = 1\nfeatures = "A*"')


def test_context_is_never_trained_on_even_if_it_also_filters(load):
    files = {"a.csv": "state,A,load\nok,1,10\nleak,2,20\nok,3,30\n"}
    sensors = '[sensors.A]\nprice = 1\nfeatures = ["A", "load"]\n'
    assert load('files = "a.csv"\ndrop.load = 30', files, sensors).cycles.features == ("A", "load")
    with pytest.raises(InputError, match=r'"load" is also data\.context'):
        load('files = "a.csv"\ndrop.load = 30\ncontext = "load"', files, sensors)


def test_a_run_is_one_however_its_number_is_written(load):
    files = table(batch=["3", "3.0", "03", "3,0", "1.1", "1.10"], rig=["1", "01", "1.0", "1", "1", "1"])
    cycles = load(TABLE + 'run = "batch"\nunit = "rig"', files).cycles
    assert (cycles.run.tolist(), set(cycles.unit)) == (["3"] * 4 + ["1.1", "1.10"], {"1"})


def test_a_label_that_is_a_code_for_missing_is_never_a_fault(load):
    label = '[label]\nfield = "state"\nhealthy = 0'
    with pytest.raises(InputError, match='line 3, column "state": "-999" is listed in missing'):
        load(TABLE + "missing = -999", table(state=[0, -999, 1]), label)


def test_a_date_of_digits_keeps_its_leading_zero(load):
    files, data = table(when=["020224", "100224", "010224"]), 'order = "when"\ndate_format = "%d%m%y"'
    assert load(TABLE + data, files).cycles.values.ravel().tolist() == [2, 0, 1]


def test_a_short_year_that_may_come_first_needs_a_format(load):
    files, data = table(when=["24-02-01", "24-01-13", "24-01-20"]), TABLE + 'order = "when"\n'
    with pytest.raises(InputError, match="may have the year first"):
        load(data, files)
    assert load(data + 'date_format = "%y-%m-%d"').cycles.values.ravel().tolist() == [1, 2, 0]
    files = table(when=["01-02-24", "13-01-24", "20-01-24"])
    assert load(data, files).cycles.values.ravel().tolist() == [1, 2, 0]


def test_a_column_belongs_to_one_sensor_however_it_is_spelt(load):
    sensors = '[sensors]\npg1.price = 400\nX = { price = 1, features = "P*" }'
    with pytest.raises(InputError, match='"PG1" also belongs to pg1'):
        load(TABLE, table(PG1=[1, 2], P2=[1, 2]), sensors)


def test_a_column_that_misses_a_pattern_by_its_spelling_is_pointed_out(load, caplog):
    files, sensors = table(P_mean=[1, 2], p_std=[1, 2]), '[sensors]\nX = { price = 1, features = "P_*" }\n'
    load(TABLE, files, sensors + 'Y = { price = 1, features = "p_*" }')
    assert not caplog.text
    load(TABLE, files, sensors)
    assert '"p_std" is not read' in caplog.text
