"""Files as loggers and historians write them: qualified values, odd clocks, and what resampling may do."""

import struct

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.data.readers.text import delimited
from rigwatch.data.values import limits

DATA = 'files = "{state}.csv"\ncycle = "file"\nstatistics = ["mean"]\n'
WINDOWS = DATA.replace('"file"', "{ window = 10 }") + "rate = 1\n"


def both(header, rows):
    text = "\n".join([header, *map(str, rows)]) + "\n"
    return {"ok.csv": text, "leak.csv": text + "\n"}


def means(dataset):
    return dataset.cycles.values[0].tolist()


@pytest.mark.parametrize("method", ["linear", "hold", "mean"])
def test_a_channel_that_stops_early_shortens_no_other(method, load):
    files = both("t [s],A,B", (f"{n},{n},{1 if n < 5 else ''}" for n in range(41)))
    a, b = means(
        load(DATA + f'rate = 1\nresample = "{method}"', files, "[sensors]\nA.price = 1\nB.price = 1")
    )
    assert a == 20
    assert b == 1 if method == "hold" else np.isnan(b)


@pytest.mark.parametrize("method", ["linear", "hold", "mean"])
@pytest.mark.parametrize(
    ("header", "row"),
    [("t [s],A,Quality", "{},5,{}"), ("t [s],tag,value,Status", "{},A,5,{}")],
    ids=["wide", "long"],
)
def test_a_bad_sample_is_never_filled_in(method, header, row, load):
    files = both(header, (row.format(n, "Bad" if n == 14 else "Good") for n in range(30)))
    data = WINDOWS + f'resample = "{method}"'
    np.testing.assert_equal(load(data, files).cycles.values[:3, 0], [5, np.nan, 5])


@pytest.mark.parametrize("method", ["linear", "hold"])
@pytest.mark.parametrize("jump", [50_000, -17], ids=["on", "back"])
def test_no_window_is_made_up_or_spans_a_jump(method, jump, load, caplog):
    files = both("t [s],A", (f"{n + jump * (n >= 25)},{int(n >= 25)}" for n in range(50)))
    data = WINDOWS + f'resample = "{method}"'
    assert load(data, files).cycles.values[:, 0].tolist() == [0, 0, 1, 1] * 2
    assert f"jumps by {jump + 1} seconds at line 27" in caplog.text


@pytest.mark.parametrize("row", [0, 12, 29])
def test_one_stray_time_costs_no_cycle(row, load):
    files = both("t [s],A", (f"{n + 9000 * (n == row)},{n}" for n in range(30)))
    data = (
        'files = "{state}.csv"\ncycle = { window = 10 }\nstatistics = ["mean"]\nrate = 1\nresample = "linear"'
    )
    assert load(data, files).cycles.values[:, 0].tolist() == [4.5, 14.5, 24.5] * 2


@pytest.mark.parametrize(
    ("header", "times", "rate"),
    [
        ("Time", [f"{(3598 + n / 5) // 60 % 60:02.0f}:{(58 + n / 5) % 60:04.1f}" for n in range(20)], 5),
        ("Time,frac", [f"08:00:{n // 8:02},{n % 8 * 125}" for n in range(3, 23)], 8),
        ("Time,us", [f"08:00:00,{n * 40}" for n in range(20)], 25_000),
        *(("time", [(1_900_000_000 + 2 * n) * 10**zeros for n in range(20)], 0.5) for zeros in (0, 3, 6, 9)),
        ("time [ms]", [(65_500 + 4 * n) % 2**16 for n in range(20)], 250),
        ("micros", [(2**32 - 900 + 100 * n) % 2**32 for n in range(20)], 10_000),
        ("seen", [f"2030-10-27 02:{(50 + n) % 60:02}:00" for n in range(20)], 1 / 60),
        ("seen", [f"2030-03-10 {1 + 2 * (n >= 10):02}:{(50 + n) % 60:02}:00" for n in range(20)], 1 / 60),
    ],
    ids=["minutes", "fraction", "us", "s", "ms", "epoch us", "ns", "16 bits", "32 bits", "autumn", "spring"],
)
@pytest.mark.parametrize("layout", ["wide", "long", "newest first"])
def test_clocks_give_their_true_rate(header, times, rate, layout, load):
    rows = [f"{time},{'A,' * (layout == 'long')}{n * n}" for n, time in enumerate(times)]
    files = both(
        f"{header},{'tag,value' if layout == 'long' else 'A'}", rows[:: -1 if "first" in layout else 1]
    )
    assert means(load(DATA + f'rate = {rate}\nresample = "hold"', files)) == [123.5]
    with pytest.raises(InputError, match="but the study says"):
        load(DATA + f"rate = {3 * rate}", files)


def test_an_hour_that_is_lost_at_noon_is_an_outage(load, caplog):
    rows = (f"2030-03-12 {11 + 2 * (n >= 10):02}:{(50 + n) % 60:02}:00,1" for n in range(20))
    assert np.isnan(means(load(DATA + f'rate = {1 / 60}\nresample = "linear"', both("Time,A", rows))))
    assert "jumps by 3660 seconds" in caplog.text


def test_only_shuffled_rows_are_told_to_be_sorted(load, caplog):
    load(DATA, both("t [s],A", (f"{n - 7 * (n > 20)},1" for n in range(40))))
    assert "time goes back" in caplog.text
    assert "sort" not in caplog.text
    load(DATA, both("t [s],A", (f"{n * 7 % 40},1" for n in range(40))))
    assert "sort the rows" in caplog.text


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("t,A,Unit", ["0,2,kPa", "1,4000,Pa", "2,0.06,bar"]),
        ("t,A", ["0,2 kPa", "1,4000Pa", "2,0.06 bar"]),
        ("t;A [kPa]", ["0;+ 2", "1;4000 Pa", "2;6,0"]),
    ],
)
def test_a_unit_may_change_by_row(header, rows, load):
    dataset = load(DATA, both(header, rows))
    assert (means(dataset), list(dataset.units.values())) == ([4], ["kPa"])


@pytest.mark.parametrize("rows", [["0,2 V", "1,2 bar"], ["0,2 V", "1,2 MV"], ["0,2 V", "1,2 mV", "2,2"]])
def test_units_in_a_column_that_cannot_be_joined_are_refused(rows, load):
    with pytest.raises(InputError, match=r'line \d, column "A": is in .* cannot be converted to V'):
        load(DATA, both("t,A", rows))


def test_an_unknown_mark_must_be_stated(load):
    files = both("t,A,A_quality,air_quality", ["0,1,fine,7", "1,9,stale,8"])
    with pytest.raises(InputError, match=r'line 2, column "A_quality": "fine" may mark.*quality = '):
        load(DATA, files)
    assert np.isnan(means(load(DATA + 'quality = { column = "A_quality", good = "fine" }', files)))
    assert means(load(DATA + "quality = false", files)) == [5]


def test_a_quality_that_is_the_label_marks_nothing(load):
    label = '[label]\nfield = "quality"\nhealthy = "good"\n'
    files = {"a.csv": "quality,A\ngood,1\ngood,3\n", "b.csv": "quality,A\nbad,5\nbad,7\n"}
    assert load(DATA.replace("{state}", "*"), files, label).cycles.values.tolist() == [[2], [6]]


@pytest.mark.parametrize("time", ["{}", "2030-01-01 08:00:0{}"])
def test_tags_may_be_numbers_have_words_or_differ_in_case(time, load):
    samples = [(7, "{}"), (8, "50"), ("A", "1{}"), ("a", "900"), ("Mode", "RUN")]
    rows = [f"{time.format(n)},{tag},{value.format(n)}" for n in range(9) for tag, value in samples]
    sensors = '[sensors]\nA.price = 1\nB = { price = 1, channels = "7" }'
    assert means(load(DATA, both("time,tagid,value", rows), sensors)) == [14, 4]


def test_a_long_table_is_known_by_its_structure(load):
    rows = [
        f"{tag},{base + n},2030-01-01T08:00:{n:02}.{base:03}Z"
        for tag, base in (("A", 1), ("B", 50))
        for n in range(9)
    ]
    assert means(load(DATA, both("what,now,when", rows))) == [5]
    with pytest.raises(InputError, match="is a long table"):
        load(DATA, both("what,now,when", rows), "[sensors.now]\nprice = 1")


def test_settings_between_the_names_and_the_data_are_passed_over(load):
    settings = ["s;bar", "1.2.2030;1.2.2030", "3;3", "on;range 5", "-;filter 2", ""]
    assert means(load(DATA, both("t;A", [*settings, *(f"{n};{n}" for n in range(21))]))) == [10]


def test_a_healthy_label_that_never_occurs_makes_no_faults(load):
    files, data = {"a.csv": "state,A\nok,1\nfine,1\nleak,2\n"}, 'files = "a.csv"'
    label = '[label]\nfield = "state"\nhealthy = ["ok", "good"]\n'
    with pytest.raises(InputError, match=r'no cycle has "good".*"fine"'):
        load(data, files, label)
    assert load(data, files, label + 'faults = ["fine", "leak"]\n').cycles.fault.sum() == 2


def test_a_switch_that_changes_within_a_cycle_is_judged_by_its_mean(load):
    files = {"a.csv": "worn,A\nfalse,1\nfalse,1\nTrue,1\n", "b.csv": "worn,A\nfalse,1\ntrue,1\ntrue,2\n"}
    data, label = DATA.replace("{state}", "*"), '[label]\nfield = "worn"\nhealthy = "{}"\n'
    with pytest.raises(InputError, match=r'healthy = "< 0\.5"'):
        load(data, files, label.format("false"))
    assert load(data, files, label.format("< 0.5")).cycles.fault.tolist() == [False, True]


def test_a_dropped_file_is_not_opened(load, caplog):
    files = both("A", [1, 2]) | {"spare.csv": b"\0" * 99}
    assert len(load(DATA + 'drop = { state = "spare" }', files).cycles) == 2
    assert not caplog.text


def test_a_name_is_the_same_for_one_file_as_for_many(load):
    sensor = '[sensors.A]\nprice = 1\nchannels = "*_vib"'
    one = load(DATA, {"ok.csv": "N041_vib\n1\n2\n"}, sensor).cycles.features
    assert one == load(DATA, {"leak.csv": "N052_vib\n1\n2\n"}, sensor).cycles.features == ("vib_mean",)


def test_predict_takes_a_study_and_a_guarded_name_reads_back(save, tmp_path):
    rows = "".join(f"{('ok', 'leak')[n % 2]},{n % 2 * 3 + n % 7 / 7:.2f}\n" for n in range(80))
    save("a.csv", "state,-B1\n" + rows)
    label = '[label]\nfield = "state"\nhealthy = "ok"\n[sensors."-B1"]\nprice = 1\n'
    study, work = save("study.toml", '[data]\nfiles = "a.csv"\n' + label), tmp_path / "work"
    workflow.select(study, work, jobs=1)
    workflow.choose(work)
    workflow.features(study, out=tmp_path / "f.csv")
    assert (
        workflow.predict(work, tmp_path / "f.csv").alarm
        == workflow.predict(work, study).alarm
        == (False, True) * 40
    )


def test_hdf5_is_scaled_and_only_what_is_asked_for_is_loaded(load, tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    for name, samples in {"ok": [10, 30], "leak": [10, -99]}.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset("A", data=np.int16(samples)).attrs.update(
                scale_factor=0.5, add_offset=1, _FillValue=-99
            )
            file.create_dataset("huge", (10**11,), "f8", chunks=(1000,))
    data = DATA.replace(".csv", ".h5")
    np.testing.assert_equal(load(data).cycles.values[:, 0], [np.nan, 11])
    with pytest.raises(InputError, match='with "huge", it unpacks to over 1 GiB'):
        load(data, rest="[sensors.huge]\nprice = 1")


def test_a_rate_in_a_variable_is_held_against_the_study(load, tmp_path):
    for name in ("ok", "leak"):
        np.savez(tmp_path / name, A=np.arange(9.0) + len(name), Fs=2000)
    load(DATA.replace(".csv", ".npz") + "rate = 2000")
    with pytest.raises(InputError, match="2000 samples a second, but the study says 500"):
        load(DATA.replace(".csv", ".npz") + "rate = 500")


def wav(stated, tail):
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 100, 200, 2, 16)
    samples = struct.pack("<4sI8h", b"data", stated, *range(8))
    return b"RIFF" + struct.pack("<I", 36 + stated + len(tail)) + b"WAVE" + form + samples + tail


def test_binary_files_are_held_against_their_stated_lengths(load, tmp_path):
    data = DATA.replace(".csv", ".wav")
    assert means(load(data, {"ok.wav": wav(16, b"LIST\4\0\0\0INFO")})) == [3.5]
    with pytest.raises(InputError, match="10 of its 60 bytes lie beyond"):
        load(data, {"ok.wav": wav(6, b"")})
    with pytest.raises(InputError, match="not a readable WAV"):
        load(data, {"ok.wav": wav(40, b"")})
    np.save(tmp_path / "ok.npy", np.arange(4.0))
    with pytest.raises(InputError, match=r"16 of its .* bytes lie beyond"):
        load(DATA.replace(".csv", ".npy"), {"ok.npy": (tmp_path / "ok.npy").read_bytes() + bytes(16)})


def test_too_much_json_is_refused_before_it_is_parsed(load, monkeypatch):
    monkeypatch.setattr(limits, "JSON_CHARACTERS", 2**20)
    with pytest.raises(InputError, match="over 1 MiB of JSON"):
        load(DATA.replace(".csv", ".json"), {"ok.json": "[" * (2**20 + 1)})


def test_good_and_bad_under_any_heading_must_be_stated(load):
    files = both("t,A,State of link", ["0,1,Good", "1,9,Bad"])
    with pytest.raises(InputError, match=r'"Bad" may mark.*column = "State of link", good = \["good"\]'):
        load(DATA, files)
    assert means(load(DATA + "quality = false", files)) == [5]


def test_a_binary_file_has_marks_fill_values_steps_and_scales_too(load, tmp_path, caplog):
    h5py = pytest.importorskip("h5py")
    for name in ("ok", "leak"):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset("A", (30,), "f8", fillvalue=-1).attrs.update(gain=0.5, dt=2.0)
            file["A"][:20], file["quality"] = 3, np.where(np.arange(30) == 4, 24, 192)
    data = WINDOWS.replace(".csv", ".h5")
    np.testing.assert_equal(load(data).cycles.values[:3, 0], [np.nan, 3, np.nan])
    assert '"A" has the attribute gain = 0.5, which was not applied' in caplog.text
    load(data.replace("rate = 1", "rate = 5"))
    assert "a step of 2, which is the study's rate in no usual unit" in caplog.text


def test_a_minus_after_a_number_is_no_unit(load):
    with pytest.raises(InputError, match=r'line 3, column "A": "2\.5-" is not a number'):
        load(DATA, both("t,A", ["0,1.5", "1,2.5-"]))


def test_a_spreadsheet_s_times_count_days(load):
    files = both("Time,A", (f"{47_000.375 + n / 86_400:.9f},{n}" for n in range(30)))
    data = WINDOWS + 'time_unit = "d"\nresample = "linear"'
    np.testing.assert_allclose(load(data, files).cycles.values[:3, 0], [4.5, 14.5, 24.5], atol=1e-3)


def test_a_tag_that_first_comes_late_in_a_long_table_is_found(load, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 200)
    rows = [f"2030-01-01T08:00:{n:02}+02:00,{tag},{n}" for tag in ("A1", "A2") for n in range(21)]
    sensor = '[sensors.A]\nprice = 1\nchannels = "A*"'
    assert means(load(DATA + "rate = 1", both("seen,tag,value", rows), sensor)) == [10, 10]
    with pytest.raises(InputError, match="1 samples a second, but the study says 3"):
        load(DATA + "rate = 3", rest=sensor.replace("A*", "A1"))


def test_units_are_obeyed_though_they_are_kept_as_context(load):
    assert means(load(DATA + 'context = "Unit"', both("t,A,Unit", ["0,2,V", "1,4000,mV"]))) == [3]


@pytest.mark.parametrize("code", ["9.9E+37", "-9.9e37", "9.91e37"])
@pytest.mark.parametrize("keys", ["", 'resample = "linear"'])
def test_an_instrument_s_code_for_overload_is_missing(code, keys, load, caplog):
    files = both("t [s],A", (f"{n},{code if n == 14 else 5}" for n in range(30)))
    np.testing.assert_equal(load(WINDOWS + keys, files).cycles.values[:3, 0], [5, np.nan, 5])
    assert '"A" has gaps in 2 cycles' in caplog.text


def test_a_slip_for_the_healthy_label_must_be_listed(load):
    files, data = {"a.csv": "state,A\nhealthy,1\nhelthy,1\nleak,2\n"}, 'files = "a.csv"'
    label = '[label]\nfield = "state"\nhealthy = "healthy"\n'
    with pytest.raises(InputError, match=r'line 3, column "state": "helthy" resembles.*faults = \['):
        load(data, files, label)
    assert load(data, files, label + 'faults = ["helthy", "leak"]\n').cycles.fault.sum() == 2
    numbered = {"a.csv": "state,A\nclass1,1\nclass2,2\n"}
    assert load(data, numbered, label.replace('"healthy"', '"class1"')).cycles.fault.sum() == 1


def test_many_lost_samples_must_be_resampled(load):
    files = both("t [s],A", (f"{n},{n}" for n in range(101) if n < 50 or n % 2 == 0))
    with pytest.raises(InputError, match=r'lacks 25% .*resample = "linear".*time = false'):
        load(DATA, files)
    assert means(load(DATA + 'rate = 1\nresample = "linear"', files)) == [50]
    assert means(load(DATA + "time = false", files)) == [pytest.approx(41.78, abs=0.01)]
    paused = both("t [s],A", (f"{n + 900 * (n > 50)},1" for n in range(101)))
    assert means(load(DATA, paused)) == [1]


def test_a_slope_allows_fewer_lost_samples_than_a_mean(load):
    files = both("t [s],A", (f"{n},1" for n in range(200) if n % 10 != 5))
    assert means(load(DATA, files)) == [1]
    with pytest.raises(InputError, match="lacks 10%"):
        load(DATA.replace('"mean"', '"slope"'))


def test_scales_that_differ_between_files_are_applied_or_set_aside_as_the_study_says(load, tmp_path):
    h5py = pytest.importorskip("h5py")
    for name, gain in (("leak", 0.25), ("ok", 0.5)):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset("A", data=np.full(30, 4 / gain)).attrs["Gain"] = gain
    data = DATA.replace(".csv", ".h5")
    for _ in ("read", "remembered"):
        with pytest.raises(InputError, match=r'gain = 0.5, but gain = 0.25 in .*leak.h5.*scale = "gain"'):
            load(data)
    assert load(data + 'scale = "gain"').cycles.values.tolist() == [[4], [4]]
    assert load(data + "scale = false").cycles.values.tolist() == [[16], [8]]
    with pytest.raises(InputError, match=r'"A" has no attribute "gian"'):
        load(data + 'scale = "gian"')


def test_a_stated_scale_does_not_excuse_offsets_that_differ(load, tmp_path):
    h5py = pytest.importorskip("h5py")
    for name, offset in (("leak", 1.0), ("ok", 2.0)):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset("A", data=np.ones(30)).attrs.update(gain=0.5, offset=offset)
    with pytest.raises(InputError, match=r"offset = 2, but offset = 1 .*add_offset") as refusal:
        load(DATA.replace(".csv", ".h5") + 'scale = "gain"')
    assert 'scale = "offset"' not in str(refusal.value)
