import pytest

from rigwatch.core.errors import InputError

TABLE = {"a.csv": "wear,A\n1,0\n0.98,1\n0.97,2\n0.95,3\n0.9,4\n"}


def label(keys, field="wear"):
    return f'[label]\nfield = "{field}"\n{keys}\n'


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('healthy = ">= 0.98"', {0: False, 1: False, 2: True, 3: True, 4: True}),
        ('healthy = "≥0,98"\nfaults = "<= 0.95"', {0: False, 1: False, 3: True, 4: True}),
        ('healthy = [1, "> 0.9 and < 0.98"]', {0: False, 1: True, 2: False, 3: False, 4: True}),
    ],
)
def test_limits_decide_the_class_and_leave_out_what_lies_between(keys, expected, load):
    cycles = load('files = "a.csv"', TABLE, label(keys)).cycles
    assert dict(zip(cycles.values[:, 0], cycles.fault, strict=True)) == expected
    assert len(set(cycles.label[cycles.fault])) == 1, "a measured number is no type of fault"


@pytest.mark.parametrize(
    ("keys", "row", "message"),
    [
        ('healthy = "> 0.96"\nfaults = "< 0.975"', "", 'line 4.*"0.97" is both healthy and a fault'),
        ('healthy = "> 0.96"', "worn,5\n", 'line 7.*"worn" is not a number'),
        ('healthy = "> 0.96"\nfaults = "< 0.9"', ",5\n", "line 7.*is no label"),
        ('healthy = "> 96"', "", "Check the limit"),
    ],
)
def test_what_limits_cannot_judge_is_refused(keys, row, message, load):
    with pytest.raises(InputError, match=message):
        load('files = "a.csv"', {"a.csv": TABLE["a.csv"] + row}, label(keys))


def test_a_label_that_is_written_like_a_limit_is_a_word(load):
    cycles = load('files = "a.csv"', {"a.csv": "wear,A\n<5,0\n3,1\n>5,2\n"}, label('healthy = "<5"')).cycles
    assert cycles.fault.tolist() == [False, True, True]


def test_a_measured_label_may_vary_within_a_cycle(load):
    data = 'files = "a.csv"\ncycle = { window = 2 }'
    assert load(data, TABLE, label('healthy = ">= 0.98"')).cycles.fault.tolist() == [False, True]


def test_cycles_left_follow_each_units_order_and_ignore_the_filter(load):
    rows = "".join(
        f"{unit},{n},{unit * 10 + n}\n" for n in (5, 1, 3, 2, 4) for unit in (1, 2) if n < unit + 4
    )
    data = 'files = "a.csv"\nunit = "engine"\norder = "n"\ndrop = { n = ">= 5" }'
    dataset = load(
        data, {"a.csv": "engine,n,A\n" + rows}, label('healthy = ">= 3"\nfaults = "<= 1"', "cycles_left")
    )
    found = dict(zip(dataset.cycles.values[:, 0], dataset.cycles.fault, strict=True))
    assert found == {11: False, 13: True, 14: True, 21: False, 22: False, 24: True}
    assert dataset.cycles.wear_out


def test_cycles_left_need_units(load):
    with pytest.raises(InputError, match=r"cycles_left needs data\.unit"):
        load('files = "a.csv"', TABLE, label('healthy = "> 1"', "cycles_left"))


def test_units_numbered_afresh_in_each_file_are_not_merged_into_one_life_in_silence(load, caplog):
    rows = "engine,n,A\n" + "".join(f"{unit},{n},{unit + n}\n" for unit in range(4) for n in range(9))
    files, limit = {"a.csv": rows, "b.csv": rows + "3,9,1\n"}, label('healthy = ">= 3"', "cycles_left")
    load('files = "?.csv"\norder = "n"\nunit = ["file", "engine"]', files, limit)
    assert "one life" not in caplog.text
    load('files = "?.csv"\norder = "n"\nunit = "engine"', files, limit)
    assert "one life" in caplog.text


def with_a_code(place, rule, rest, load):
    """The third cycle has no reading of `wear`."""
    states, wear = ["state,A", "ok,0", "leak,1", "ok,2", "leak,3"], ["wear", "1", "2", "-999.0", "9"]
    if place == "side":
        data = 'side = { file = "b.csv", missing = [-999] }'
        files = {"a.csv": "\n".join(states) + "\n", "b.csv": "\n".join(wear) + "\n"}
    else:
        data = "missing = [-999]\n" + ("cycle = { window = 4 }" if place == "recording" else "")
        head, *rows = (f"{a},{b}\n" for a, b in zip(states, wear, strict=True))
        files = {"a.csv": head + "".join(row * (4 if place == "recording" else 1) for row in rows)}
    return load(f'files = "a.csv"\n{data}\n{rule}', files, rest).cycles


@pytest.mark.parametrize("place", ["table", "side", "recording"])
@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ('keep = { wear = "< 5" }', [0, 1]),
        ('drop = { wear = "< 0" }', [0, 1, 2, 3]),
        ("drop = { wear = [-999] }", [0, 1, 3]),
    ],
)
def test_a_missing_code_is_within_no_limit_of_a_filter(place, rule, kept, load):
    assert with_a_code(place, rule, "", load).values[:, 0].tolist() == kept


@pytest.mark.parametrize("place", ["table", "side", "recording"])
@pytest.mark.parametrize("keys", ['healthy = "< 5"', 'healthy = "> 5"\nfaults = "< 3"'])
def test_a_missing_code_is_no_measured_label(place, keys, load):
    with pytest.raises(InputError, match="is no label"):
        with_a_code(place, "drop = { wear = [2] }", label(keys), load)
