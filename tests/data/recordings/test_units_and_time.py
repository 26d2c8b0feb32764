import os
import re
import sys

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.readers.text import delimited
from rigwatch.data.values.units import conversion

DATA = 'files = "{state}.csv"\ncycle = "file"\nstatistics = ["mean", "slope"]\n'


def recording(times, header="time [s],A", values=None):
    values = [2 * t for t in times] if values is None else values
    return header + "\n" + "".join(f"{t},{x}\n" for t, x in zip(times, values, strict=True))


def with_even(text, header="time [s],A"):
    return {"leak.csv": text, "ok.csv": recording(range(9), header)}


@pytest.mark.parametrize(
    ("source", "target", "value"),
    [
        ("mV", "Volts", 0.01),
        ("Deg F", "°C", -12.2222),
        ("C", "K", 283.15),
        ("g", "m/s2", 98.0665),
        ("mg", "g", 0.01),
        ("psi", "bar", 0.689476),
        ("lpm", "m³/h", 0.6),
        ("kNm", "Nm", 10_000),
        ("counts", "COUNTS", 10),
    ],
)
def test_units_convert_as_engineers_mean_them(source, target, value):
    gain, offset = conversion(source, target)
    assert gain * 10 + offset == pytest.approx(value, 1e-5)


@pytest.mark.parametrize(
    ("source", "target"),
    [("V", "bar"), ("barg", "bar"), ("dBm", "W"), ("9**9**9", "V"), ("%", "counts"), ("rpm", "Hz")],
)
def test_units_that_do_not_convert(source, target):
    assert conversion(source, target) is None


@pytest.mark.parametrize("header", ["t,A [{}]", "t,A\n(s),({})"], ids=["in the name", "in a row"])
def test_units_that_differ_are_refused_or_converted(header, load):
    files = {
        "leak.csv": recording([0, 1], header.format("mV"), [400, 600]),
        "ok.csv": recording([0, 1], header.format("V"), [0.4, 0.6]),
    }
    with pytest.raises(InputError, match=r"ok\.csv: .* is in V, but in mV in .*leak\.csv.*unit = "):
        load(DATA, files)
    dataset = load(DATA, files, '[sensors.A]\nprice = 1\nunit = "V"')
    assert (dataset.cycles.features[0], dataset.units) == ("A_mean", {"A": "V"})
    np.testing.assert_allclose(dataset.cycles.values, [[0.5, 0.2]] * 2)
    with pytest.raises(InputError, match="is in mV, which cannot be converted to bar"):
        load(DATA, files, '[sensors.A]\nprice = 1\nunit = "bar"')


def test_ready_tables_have_units_too(load):
    with pytest.raises(InputError, match="is in psi, but in bar"):
        load('files = "{state}.csv"', {"leak.csv": "A [bar]\n1\n", "ok.csv": "A [psi]\n15\n"})


@pytest.mark.parametrize("code", ["-9999", "-999.25", "999.9", "3.4e+38"])
def test_a_code_for_no_reading_is_refused_until_the_study_says_what_it_is(code, load):
    data, files = DATA.replace(', "slope"', ""), with_even(recording(range(5), values=[1, 3, code, 2, 4]))
    with pytest.raises(InputError, match=rf'line 4, column "A".* missing = \[{re.escape(code)}\]'):
        load(data, files)
    assert np.isnan(load(data + f"missing = [{code}]", files).cycles.values[0, 0])
    assert load(data + "missing = []", files).cycles.values[0, 0] == pytest.approx((10 + float(code)) / 5)


@pytest.mark.parametrize("count", ["32767", "999"])
def test_a_code_that_a_converter_can_give_is_only_pointed_out(count, load, caplog):
    load(DATA.replace(', "slope"', ""), with_even(recording(range(5), values=[1, 3, count, 2, 4])))
    assert "list it in data.missing" in caplog.text


def test_a_reading_that_happens_to_be_nines_is_none(load, caplog):
    load(DATA, with_even(recording(range(5), values=[800, 999, 870, 910, 600])))
    assert not caplog.text


@pytest.mark.parametrize(
    "stamp", ["{}", "2030-01-01 00:00:0{}", "31.01.2030 00:00:0{}", "1/31/2030 1:00:0{} PM", "23:59:5{}"]
)
def test_newest_first_rows_are_read_from_the_end(stamp, load, caplog, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 60)
    steps = range(8, -1, -1)
    text = recording(map(stamp.format, steps), "time,A", [2 * n for n in steps])
    assert load(DATA + "rate = 1", with_even(text)).cycles.values.tolist() == [[8, 2]] * 2
    assert "newest row first" in caplog.text


def test_a_falling_temperature_is_no_time(load):
    text = recording(range(8, -1, -1), "T,A")
    assert load(DATA, with_even(text, "T,A")).cycles.values[0, 1] == -2


@pytest.mark.parametrize(
    ("times", "problem"),
    [
        ([0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14], "samples are missing"),
        ([0, 0.1, 0.2, 0.3, 2, 4, 4.5, 8], "unevenly spaced"),
        ([0, 1, 2, 3, 4, 0, 1, 2, 3], "time goes back"),
    ],
)
def test_time_that_does_not_step_evenly_is_pointed_out(times, problem, load, caplog):
    load(DATA, with_even(recording(times)))
    assert problem in caplog.text
    caplog.clear()
    load(DATA + "time = false", with_even(recording(times)))
    assert not caplog.text


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        ([round(n / 0.7) / 1000 for n in range(200)], 700),
        ([n // 10 for n in range(3, 200)], 10),
        ([n / 100 + (n * 7 % 5) / 2000 for n in range(200)], 100),
        (["23:59:58", "23:59:59", "00:00:00", "00:00:01"], 1),
    ],
    ids=["rounded", "coarse", "jitter", "midnight"],
)
def test_an_even_recording_with_a_rough_clock_raises_nothing(times, rate, load, caplog):
    files = {f"{state}.csv": recording(times, values=[len(state)] * len(times)) for state in ("ok", "leak")}
    load(DATA + f"rate = {rate}", files)
    assert not caplog.text


def test_time_may_start_afresh_with_each_cycle(load, caplog):
    rows = "".join(f"{n // 5},{('ok', 'leak')[n // 10]},{n % 5 * 10},{n}\n" for n in range(20))
    data = 'files = "a.csv"\ncycle = { column = "stroke" }\nrate = 100\nstatistics = ["mean"]\n'
    for more in ("", 'resample = "linear"'):
        cycles = load(data + more, {"a.csv": "stroke,state,time_ms,A\n" + rows}).cycles
        assert (cycles.values.ravel().tolist(), len(set(cycles.origin))) == ([2, 7, 12, 17], 4)
    assert not caplog.text


def test_a_time_without_a_unit_is_still_compared(load, caplog):
    with pytest.raises(InputError, match="a step of 1, against a step of 2"):
        load(DATA, with_even(recording(range(0, 18, 2), "t,A"), "t,A"))
    files = {
        f"{state}.csv": recording(range(0, 18, 2), "Uhr,A", [len(state)] * 9) for state in ("ok", "leak")
    }
    load(DATA + 'time = "Uhr"\nrate = 500', files)
    assert not caplog.text
    load(DATA + 'time = "Uhr"\nrate = 300', files)
    assert "in no usual unit" in caplog.text
    with pytest.raises(InputError, match="500 samples a second, but the study says 300"):
        load(DATA + 'time = "Uhr"\ntime_unit = "ms"\nrate = 300', files)


@pytest.mark.parametrize(
    ("method", "times", "values", "expected"),
    [
        ("linear", [0, 0.1, 0.2, 0.3, 2, 4, 4.5, 8], None, [8, 2]),
        ("linear", np.arange(33) / 4, None, [8, 2]),
        ("hold", [0, 6, 8], [0, 3, 3], [1, 0.45]),
        ("mean", np.arange(18) / 2, [1, -1] * 9, [0, 0]),
        ("linear", [0, 1, 2, 3, 30, 31], None, [np.nan, np.nan]),
    ],
    ids=["uneven", "faster", "logged on change", "averaged", "long silence"],
)
def test_resampling(method, times, values, expected, load):
    dataset = load(DATA + f'rate = 1\nresample = "{method}"', with_even(recording(times, values=values)))
    np.testing.assert_allclose(dataset.cycles.values[0], expected, atol=1e-6)


def test_resampling_needs_times(load):
    with pytest.raises(InputError, match=r"Name the time column in data\.time"):
        load(DATA + 'rate = 1\nresample = "linear"', with_even(recording(range(9), "x,A")))


def test_a_missing_column_names_the_file_that_lacks_it(load):
    files = {"a1.csv": "A\n1\n", "a2.csv": "state,A\nok,1\n"}
    with pytest.raises(InputError, match=r'a1\.csv has no column "state"'):
        load('files = "a*.csv"', files)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(rigwatch, save, tmp_path):
    folder = os.fsdecode(b"pr\xfcfung")
    for n in range(40):
        save(
            f"{folder}/{folder}/{('ok', 'leak')[n % 2]}_{n}.csv",
            recording(range(9), values=np.sin(np.arange(9) + n) + n % 2 * 3),
        )
    drafted = rigwatch("init", tmp_path / folder, "--json")
    assert drafted.status == 0, drafted.err
    study = tmp_path / folder / "study.toml"
    study.write_text(study.read_text(encoding="utf-8").replace("# price =", "price = 1"), encoding="utf-8")
    for words in (
        ("check", study, "--json"),
        ("select", study, "--out", tmp_path / "w", "--jobs", "1"),
        ("choose", tmp_path / "w"),
    ):
        done = rigwatch(*words)
        assert (done.status, "gone" in done.err) == (0, False), done.err + done.out
    save(f"{folder}/{folder}/ok_0.csv", "time [s],A\n0,1\n")
    assert "has changed" in rigwatch("choose", tmp_path / "w").err


def test_resampling_says_when_it_takes_bare_times_for_seconds(load, caplog):
    files, data = with_even(recording(range(10), "time,A"), "time,A"), DATA + 'rate = 1\nresample = "linear"'
    load(data + '\ntime_unit = "s"', files)
    assert "time_unit" not in caplog.text
    load(data, files)
    assert "resampled as seconds; state data.time_unit" in caplog.text


@pytest.mark.parametrize("name", ["Date", "created_at", "Local Time", ""])
def test_dates_with_times_of_day_are_a_clock_under_other_names(name, load):
    stamps = [f"2030-01-01 08:00:0{second}" for second in range(9)]
    newest_first = recording(stamps[::-1], f"{name},A", range(16, -1, -2))
    np.testing.assert_allclose(load(DATA, with_even(newest_first)).cycles.values, [[8, 2]] * 2)


def test_readings_once_a_day_are_not_turned_round_by_their_times_of_day(load):
    stamps = [f"2030-01-1{day},08:0{9 - day}:00" for day in range(9)]
    text = recording(stamps, "Date,Time,A", range(0, 18, 2))
    np.testing.assert_allclose(load(DATA, {"ok.csv": text, "leak.csv": text}).cycles.values, [[8, 2]] * 2)


def test_a_row_of_units_counts_whole_if_only_some_are_usual(load):
    files = {"leak.csv": recording(range(9), "t,A\ns,inH2O"), "ok.csv": recording(range(9), "t,A\ns,mmHg")}
    with pytest.raises(InputError, match="is in mmHg, but in inH2O"):
        load(DATA, files)


def test_a_pattern_joins_columns_in_silence_only_if_they_differ_by_a_number(load, caplog):
    def under(leak, ok):
        files = {"leak.csv": recording(range(9), f"t,{leak}"), "ok.csv": recording(range(9), f"t,{ok}")}
        load(DATA, files, '[sensors.P]\nprice = 1\nchannels = "P*"')

    under("P_97", "P_105")
    assert "was read for it" not in caplog.text
    under("P_inlet", "P_outlet")
    assert 'has no column "P_inlet", so "P_outlet" was read for it' in caplog.text
    with pytest.raises(InputError, match='has no column "P_mV"'):
        under("P_mV", "P_V")


@pytest.mark.parametrize("start", [8 * 60 + 45, 23 * 60 + 55], ids=["morning", "midnight"])
def test_times_without_seconds_tell_that_the_newest_row_is_first(start, load, caplog, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 60)
    stamps = [f"{minute // 60 % 24:02}:{minute % 60:02}" for minute in range(start, start + 9)]
    files = {
        "ok.csv": recording(stamps, "Time,A", range(0, 18, 2)),
        "leak.csv": recording(stamps[::-1], "Time,A", range(16, -1, -2)),
    }
    np.testing.assert_allclose(load(DATA, files).cycles.values, [[8, 2]] * 2)
    assert ["newest row first" in message for message in caplog.messages] == [True]
    load(DATA + "rate = 1", files)  # they may as well be minutes and seconds
    load(DATA + 'rate = 1\ntime = "Time"\ntime_unit = "s"', files)
    with pytest.raises(InputError, match="rate"):
        load(DATA + 'rate = 1\ntime_unit = "min"', files)


def test_daily_readings_without_seconds_are_ordered_by_their_dates(load):
    stamps = [f"2030-01-1{day},08:0{9 - day}" for day in range(9)]
    files = {
        "ok.csv": recording(stamps, "Date,Time,A", range(0, 18, 2)),
        "leak.csv": recording(stamps[::-1], "Date,Time,A", range(16, -1, -2)),
    }
    np.testing.assert_allclose(load(DATA, files).cycles.values, [[8, 2]] * 2)
