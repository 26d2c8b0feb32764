"""The day of each cycle, and the names of units and days."""

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.data.cycles.cases import load_cases
from rigwatch.data.cycles.snapshot import take_snapshots
from rigwatch.data.values.cells import spelling_key

NIGHTS = pd.to_datetime(
    [f"2031-01-{at}" for at in ("13 22:00", "13 23:30", "14 01:00", "14 22:00", "15 00:30", "15 02:00")]
)
TWO_NIGHTS = ["2031-01-13"] * 3 + ["2031-01-14"] * 3


def table(**columns):
    frame = pd.DataFrame(columns)
    rows = np.arange(len(frame))
    return frame.assign(state=np.where(rows % 2, "leak", "ok"), A=rows + 0.5)


@pytest.fixture
def days(load):
    """Of a table with these columns, in the order of its rows."""

    def read(data, **columns):
        cycles = load(f'files = "a.csv"\n{data}', {"a.csv": table(**columns).to_csv(index=False)}).cycles
        return None if cycles.day is None else cycles.day[np.argsort(cycles.values[:, 0])].tolist()

    return read


@pytest.fixture
def design(save):
    def take(data, frame):
        save("a.csv", frame.to_csv(index=False))
        rest = '[label]\nfield = "state"\nhealthy = "ok"\n[sensors.A]\nprice = 1\n'
        return take_snapshots(save("study.toml", f'[data]\nfiles = "a.csv"\n{data}\n{rest}'))[0]

    return take


@pytest.mark.parametrize("key", ["order", "day"])
@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%d_%H-%M-%S", "%Y%m%d_%H%M%S"),
        *("%d %b %Y %H:%M", "%Y-%m-%dT%H:%M:%S-08:00"),
    ],
)
def test_a_night_shift_is_one_day_and_is_named_by_its_start(key, layout, days):
    assert days(f'{key} = "t"', t=NIGHTS.strftime(layout)) == TWO_NIGHTS


@pytest.mark.parametrize("key", ["order", "day"])
def test_dates_may_have_a_stated_format_or_their_time_in_another_field(key, days):
    assert days(f'{key} = "t"\ndate_format = "%y%m%d%H%M"', t=NIGHTS.strftime("%y%m%d%H%M")) == TWO_NIGHTS
    apart = {"date": NIGHTS.strftime("%d/%m/%Y"), "time": NIGHTS.strftime("%H:%M")}
    assert days(f'{key} = ["date", "time"]', **apart) == TWO_NIGHTS
    assert days(f'{key} = ["date", "time"]\ndate_format = "%d/%m/%Y"', **apart) == TWO_NIGHTS


def test_numbers_that_are_timestamps_make_no_day_of_each_cycle(days):
    seconds = (NIGHTS - pd.Timestamp(0)).total_seconds().astype(int)
    for stamps in (seconds, seconds * 1000, NIGHTS.strftime("%Y%m%d%H%M%S")):
        assert days('day = "t"', t=stamps) == TWO_NIGHTS


def test_one_field_of_an_order_with_dates_is_enough(days):
    dates = ["2031-01-06", "2031-01-07", "2031-01-06", "2031-01-09"]
    assert days('order = ["date", "n"]', date=dates, n=[1, 1, 2, 1]) == dates
    assert days('unit = "u"\norder = ["u", "t"]', u=[1, 2, 3] * 2, t=NIGHTS) == TWO_NIGHTS


@pytest.mark.parametrize(
    ("data", "values"),
    [
        ("", NIGHTS),
        ('order = "position"', NIGHTS),
        ('order = "t"', [1, 100_000, 2_000_000_000]),
        ('order = "t"', ["01:00:00", "09:00:00", "23:00:00"]),
        ('order = "t"', ["1:00 AM", "9:00 AM", "11:00 PM"]),
        ('order = "t"\ndate_format = "%H%M"', ["0100", "0900", "2300"]),
        ('order = "t"', ["2031-01", "2031-02", "2031-03"]),
    ],
)
def test_without_dates_there_are_no_days(data, values, days):
    assert days(data, t=values) is None


def test_two_sittings_on_a_date_are_told_apart_by_their_times(days):
    times = [f"2031-01-{at}" for at in ("06 06:00", "06 12:00", "06 18:01", "06 19:00", "08 09:00")]
    assert days('order = "t"', t=times) == ["2031-01-06 06:00"] * 2 + ["2031-01-06 18:01"] * 2 + [
        "2031-01-08"
    ]


@pytest.mark.parametrize("step", ["1h", "8h"])
def test_logging_that_never_stops_is_cut_at_midnight(step, days):
    times = pd.date_range("2031-01-06 08:00", "2031-01-10 16:00", freq=step)
    assert days('order = "t"', t=times) == times.strftime("%Y-%m-%d").tolist()


def test_the_odd_hours_at_its_ends_are_no_days(days):
    times = pd.date_range("2031-01-06 23:00", "2031-01-09 01:00", freq="1h")
    assert days('order = "t"', t=times) == ["2031-01-06"] * 25 + ["2031-01-08"] * 26


def test_stated_days_win_over_the_order_and_keep_their_names(days):
    names = ["1.1", "1.10", "1.1", "2", "2", "2"]
    assert days('day = "d"\norder = "t"', d=names, t=NIGHTS) == names
    assert days('day = "d"', d=["01.02.2031", "02.01.2031"]) == ["01.02.2031", "02.01.2031"]
    assert days('day = "d"', d=["2031-01-06_1", "2031-01-06_2"]) == ["2031-01-06_1", "2031-01-06_2"]
    assert days('day = ["d", "s"]', d=[1, 1, 2], s=["early", "late", "late"]) == [
        "1/early",
        "1/late",
        "2/late",
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["mon", "", "tue"], 'line 3, column "d": "" gives no day'),
        (["08:00:00", "09:00:00"], "is a time of day, and gives no day"),
        (["2031-01-06 08:00", "2031-01-06 09:00", "later"], '"later" is no date like the others'),
    ],
)
def test_a_field_that_gives_no_day_is_refused(values, message, days):
    with pytest.raises(InputError, match=message):
        days('day = "d"', d=values)


def test_a_timestamp_on_each_sample_cuts_no_cycle(load):
    files = {
        f"{('ok', 'leak')[n % 2]}_{n}.csv": "stamp,A\n"
        + "".join(f"{start + pd.Timedelta(seconds=s)},{n + s % 3}\n" for s in range(8))
        for n, start in enumerate(NIGHTS)
    }
    cycles = load('files = "{state}_*.csv"\ncycle = { window = 4 }\nday = "stamp"', files).cycles
    assert sorted(cycles.day) == sorted(TWO_NIGHTS * 2)


@pytest.mark.parametrize("data", ['order = "t"', 'day = "t"'])
def test_test_data_has_the_days_of_the_design(data, design, tmp_path):
    frame = table(t=NIGHTS)
    snapshot = design(data, frame)
    for cases in (frame, tmp_path / "a.csv", snapshot.path):
        assert load_cases(snapshot, ["A"], cases).day.tolist() == TWO_NIGHTS
    assert load_cases(snapshot, ["A"], frame.drop(columns="t")).day is None


def test_a_table_without_the_stated_day_does_not_take_it_from_the_order(design):
    frame = table(t=NIGHTS, shift=list("aabbcc"))
    assert (
        load_cases(design('day = "shift"\norder = "t"', frame), ["A"], frame.drop(columns="shift")).day
        is None
    )


def test_any_part_of_a_feature_table_reads_back_with_its_days(design, tmp_path):
    snapshot = design('order = "t"', table(t=NIGHTS))
    written = workflow.features(snapshot.path, tmp_path / "f.csv").to_frame()
    assert load_cases(snapshot, ["A"], tmp_path / "f.csv").day.tolist() == TWO_NIGHTS
    assert load_cases(snapshot, ["A"], written.iloc[[2, 5]]).day.tolist() == ["2031-01-13", "2031-01-14"]


def test_spellings_of_a_unit_are_joined_with_one_warning(load, caplog):
    frame = table(u=["M1", "m1", "M 1", "M-1", "M-01", "M2", "m_2", "M3"])
    cycles = load('files = "a.csv"\nunit = "u"\nrun = "u"', {"a.csv": frame.to_csv(index=False)}).cycles
    assert cycles.unit.tolist() == ["M1"] * 5 + ["M2", "M2", "M3"]
    assert cycles.run.tolist() == ["M1", "M1", "M 1", "M-1", "M-01", "M2", "m_2", "M3"]
    (warning,) = caplog.messages
    assert 'one unit: "M1" = "m1" = "M 1" = "M-1" = "M-01"; "M2" = "m_2".' in warning


def test_which_names_are_one():
    for same in (["3", "03", "3.0"], ["M1-1", "m 01_01"], ["Pump A", "pump_a", "PumpA"], ["7b", "07-B"]):
        assert len(set(map(spelling_key, same))) == 1, same
    apart = ["M1-1", "M11", "M10", "M1", "M101", "1.1", "1.10", "1.01", "11", "1", "-1", "A", "A-", "A+", "0"]
    assert len(set(map(spelling_key, apart))) == len(apart)


def test_a_life_goes_on_under_another_spelling(load):
    text = table(u=["M1", "M1", "m-01", "m-01"]).to_csv(index=False)
    label = '[label]\nfield = "cycles_left"\nhealthy = ">= 1"\n'
    cycles = load('files = "a.csv"\nunit = "u"\norder = "position"', {"a.csv": text}, label).cycles
    assert cycles.fault.tolist() == [False, False, False, True]


def test_test_data_takes_the_designs_spelling(design):
    known = table(site=["A"] * 4, u=["M1", "M1", "M2", "M2"], d=["Day 1", "Day 2"] * 2)
    snapshot = design('unit = ["site", "u"]\nday = "d"', known)
    cases = load_cases(snapshot, ["A"], table(site=["a", "a"], u=["m-01", "m-11"], d=["day02", "day03"]))
    assert (cases.unit.tolist(), cases.day.tolist()) == (["A/M1", "a/m-11"], ["Day 2", "day03"])


def test_a_unit_is_dropped_in_all_its_spellings(design, caplog):
    frame = table(u=["M1", "m-01", "M11", "M11", "M2", "M2"])
    snapshot = design('unit = "u"\ndrop = { u = "M 1" }', frame)
    assert not caplog.text
    for cycles in (snapshot.cycles, load_cases(snapshot, ["A"], frame)):
        assert cycles.unit.tolist() == ["M11", "M11", "M2", "M2"]
