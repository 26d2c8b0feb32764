import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.readers.text import delimited

MEANS = 'statistics = ["mean"]\n'
BY_FILE = MEANS + 'files = "{state}.csv"\ncycle = "file"\n'
BY_ROW = MEANS + 'files = "{channel}.txt"\ncycle = "row"\nside = { file = "log.txt", columns = ["state"] }\n'
TWO_SENSORS = "[sensors]\nA.price = 1\nB.price = 2\n"


def both(text):
    return {"leak.csv": text, "ok.csv": text}


def test_names_of_folders_and_files_are_fields(load):
    names = ["d/rig 2/OK_r10.CSV", "d/rig 2/ok_r2.csv", "d/rig 1/deep/leak_r1.csv", "d/rig 1/~$ok_r1.csv"]
    files = {name: f"A\n{n}\n{n + 2}\n" for n, name in enumerate(names)}
    data = 'files = "d/{rig}/**/{state}_{run}.csv"\ncycle = "file"\nrun = "run"\nunit = "rig"'
    cycles = load(MEANS + data, files).cycles
    assert cycles.values.tolist() == [[3], [2], [1]]
    assert cycles.unit.tolist() == ["rig 1", "rig 2", "rig 2"]
    assert (cycles.run.tolist(), cycles.fault.tolist()) == (["r1", "r2", "r10"], [True, False, False])


@pytest.mark.parametrize("pattern", ["{state}{n}.csv", "{state}*.csv"])
def test_touching_wildcards_part_words_from_digits(pattern, load):
    cycles = load(
        f'files = "{pattern}"\ncycle = "file"', {"ok1.csv": "A\n1\n", "leak12.csv": "A\n2\n"}
    ).cycles
    assert cycles.label.tolist() == ["leak", "ok"]


def test_a_recording_that_misses_the_pattern_is_pointed_out(load, caplog):
    files = {"ok_1.csv": "A\n1\n", "leak_2.csv": "A\n2\n", "leak3.csv": "A\n3\n", "notes.txt": ""}
    assert len(load('files = "{state}_{run}.csv"\ncycle = "file"', files).cycles) == 2
    assert "leak3.csv: is not read, as its name does not fit data.files." in caplog.text


def test_slice_idle_and_calibration(load):
    sensor = '[sensors.A]\nprice = 1\ncalibration = { gain = 2, offset = 1 }\nstatistics = ["max", "slope"]'
    dataset = load(BY_FILE + "rate = 10\nslice = [1, 3]\nidle = [3]", both("A\n9\n1\n2\n5\n5\n"), sensor)
    assert (dataset.cycles.values[0].tolist(), dataset.cycles.idle[0].tolist()) == ([5, 20], [11, 0])
    assert (dataset.recipes["A_max"].slice, dataset.recipes["A_max"].rate) == ((1, 3), 10)


def test_one_part_may_have_several_channels(load):
    sensor = '[sensors.IMU]\nprice = 9\nchannels = ["acc_*", "Gyro"]'
    dataset = load(BY_FILE, both("acc_x,acc_y,gyro,t\n1,2,3,0\n1,2,3,1\n"), sensor)
    assert dataset.catalog.sensors[0].features == ("acc_x_mean", "acc_y_mean", "Gyro_mean")
    assert dataset.cycles.values[0].tolist() == [1, 2, 3]


def test_columns_may_stand_in_another_order_in_each_file(load):
    files = {"leak.csv": "A,B\n1,2\n", "ok.csv": "b;a\n2;1\n"}
    assert load(BY_FILE, files, TWO_SENSORS).cycles.values.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize("chunk", [50, 2**22])
@pytest.mark.parametrize("cut", ['{ column = "stroke" }', "{ window = 7 }"])
def test_a_long_recording_is_cut_the_same_in_any_chunks(cut, chunk, load, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", chunk)
    rows = "".join(f"{n // 7 % 2},{'leak' if n >= 35 else 'ok'},{n},{n // 7}.5\n" for n in range(70))
    data = f'files = "a.csv"\ncycle = {cut}\ncontext = "oil"'
    cycles = load(MEANS + data, {"a.csv": "stroke,state,A,oil\n" + rows}).cycles
    assert cycles.values.ravel().tolist() == list(range(3, 70, 7))
    assert cycles.fault.tolist() == [False] * 5 + [True] * 5
    assert cycles.context["oil"].tolist() == [n + 0.5 for n in range(10)]
    assert cycles.origin[1] == "a.csv:9"


def test_a_window_never_spans_two_labels(load, caplog):
    files = {"a.csv": "state,A\n" + "ok,1\n" * 5 + "leak,3\n" * 4}
    cycles = load(MEANS + 'files = "a.csv"\ncycle = { window = 4 }', files).cycles
    assert cycles.values.tolist() == [[1], [3]]
    assert "left out samples that do not fill a window of 4" in caplog.text


def test_a_file_per_channel_with_a_row_per_cycle(load):
    files = {"A.txt": "1\t3\n5\t7\n", "B.txt": "0 2 9 9\n4 6 9 9\n", "log.txt": "ok\nleak\n"}
    sensors = "[sensors]\nA.price = 1\nB = { price = 1, rate = 2 }"
    cycles = load(BY_ROW + "rate = 1\nslice = [0, 1]", files, sensors).cycles
    assert (cycles.values.tolist(), cycles.fault.tolist()) == ([[1, 1], [5, 5]], [False, True])


def test_a_slower_channel_may_leave_cells_empty(load):
    sensors = "[sensors]\nA.price = 1\nB = { price = 1, rate = 5 }"
    cycles = load(BY_FILE + "rate = 10", both("A,B\n1,10\n2,\n3,20\n4,\n"), sensors).cycles
    assert cycles.values[0].tolist() == [2.5, 15]


@pytest.mark.parametrize("listed", ["{}.csv", "{}", "d\\{}.csv"])
def test_a_side_file_may_list_the_files_in_any_order(listed, load):
    log = f"File,state\n{listed.format('y')},leak\n{listed.format('x')},ok\n"
    data = 'files = "d/*.csv"\ncycle = "file"\nside = { file = "log.csv", key = "File" }'
    cycles = load(data, {"d/x.csv": "A\n1\n", "d/y.csv": "A\n2\n", "log.csv": log}).cycles
    assert cycles.label.tolist() == ["ok", "leak"]


def test_a_side_file_may_be_keyed_by_a_field(load):
    files = {"a.csv": "batch,A\n2,1\n1,2\n2,3\n", "log.csv": "batch,state\n1,ok\n2,leak\n"}
    data = 'files = "a.csv"\nside = { file = "log.csv", key = "batch" }'
    assert load(data, files).cycles.fault.tolist() == [True, False, True]
    with pytest.raises(InputError, match=r'line 3, column "batch": "3" is not in column "batch" of'):
        load(data, {"a.csv": "batch,A\n2,1\n3,2\n"})


def test_gaps_short_cycles_and_copies_are_pointed_out(load, caplog):
    files = {"leak.csv": "t,A\n0,1\n1,\n2,3\n", "ok.csv": "t,A\n0,1\n1,2\n", "worn.csv": "t,A\n0,1\n1,2\n"}
    np.testing.assert_equal(load(BY_FILE + "slice = [0, 3]", files).cycles.values.ravel(), [np.nan, 1.5, 1.5])
    for warning in ('"A" has gaps in 1 cycle', "before the slice does in 2 cycles", "worn.csv: is a copy"):
        assert warning in caplog.text


@pytest.mark.parametrize(
    ("data", "files", "message"),
    [
        (BY_FILE, {}, r'no file matches "\{state\}\.csv"'),
        (BY_FILE, {"leak.csv": "A\n1\n", "ok.csv": "B\n1\n"}, r'ok\.csv: has no column "A"'),
        (BY_FILE + "slice = [5]", both("A\n1\n"), "slice: holds no samples"),
        (BY_FILE + "missing = []", both("A\n1e300\n1e300\n"), "too large for a 32-bit number"),
        ('files = "a.csv"\ncycle = "file"', {"a.csv": "state,A\nok,1\nleak,2\n"}, "line 3.* within a cycle"),
        ('files = "a.csv"\ncycle = { window = 9 }', {"a.csv": "state,A\nok,1\n"}, "shorter than one cycle"),
        ('files = "a.csv"\ncycle = { column = "t" }', {"a.csv": "t,state,A\n0,ok,1\n1,ok,2\n"}, "one sample"),
        (BY_ROW, {"A.txt": "1 2\n3 4\n", "log.txt": "ok\n"}, "has 1 row for 2 cycles"),
    ],
)
def test_what_cannot_be_read_as_stated_is_refused(data, files, message, load):
    with pytest.raises(InputError, match=message):
        load(data, files)


def test_channel_files_must_have_equally_many_rows(load):
    with pytest.raises(InputError, match=r"B\.txt: ends after row 1"):
        load(BY_ROW, {"A.txt": "1 2\n3 4\n", "B.txt": "1 2\n", "log.txt": "ok\nleak\n"}, TWO_SENSORS)


@pytest.mark.parametrize("stray", ["d/rig2/leak-2.csv", "d/spare/leak_2.csv"])
def test_a_whole_folder_that_misses_the_pattern_is_pointed_out(stray, load, caplog):
    files = {"d/rig1/ok_1.csv": "A\n1\n", "d/rig1/leak_1.csv": "A\n2\n", stray: "A\n3\n"}
    load('files = "d/rig{unit}/{state}_{run}.csv"\ncycle = "file"', files)
    assert f"{stray.rpartition('/')[2]}: is not read, as its name does not fit data.files." in caplog.text


def test_files_of_one_name_never_share_a_row_of_the_side_file(load):
    files = {"d/a/1.csv": "A\n1\n", "d/a/2.csv": "A\n2\n", "d/b/1.csv": "A\n3\n"}
    data = 'files = "d/*/*.csv"\ncycle = "file"\nside = { file = "d/log.csv", key = "File" }'
    with pytest.raises(InputError, match=r'line 2, column "File": "1.csv" may be d/a/1.csv or d/b/1.csv'):
        load(data, files | {"d/log.csv": "File,state\n1.csv,ok\n2.csv,leak\n"})
    log = {"d/log.csv": "File,state\nb/1.csv,leak\na/1.csv,ok\na\\2,ok\n"}
    assert load(data, log).cycles.label.tolist() == ["ok", "ok", "leak"]


def test_a_side_file_that_contradicts_the_recordings_is_pointed_out(load, caplog):
    data = BY_FILE + 'side = { file = "log.txt", key = "File" }'
    files = {"ok.csv": "A\n1\n", "leak.csv": "A\n2\n", "worn.csv": "A\n3\n"}
    load(data, files | {"log.txt": "File,state\nok,OK\nleak,leak\nworn,\n"})
    assert not caplog.text
    load(data, {"log.txt": "File,state\nok,OK\nleak,leak\nworn,ok\n"})
    assert 'line 4, column "state": "ok" is not used' in caplog.text


def test_a_channel_that_stops_before_the_others_has_a_gap(load, caplog):
    files = {
        "A.txt": "1,2,3\n4,6,\n7,8,9\n",
        "B.txt": "1,2,3\n4,6,\n7,NaN,NaN\n",
        "log.txt": "ok\nok\nleak\n",
    }
    np.testing.assert_equal(load(BY_ROW, files, TWO_SENSORS).cycles.values, [[2, 2], [5, 5], [8, np.nan]])
    assert '"B" has gaps in 1 cycle' in caplog.text


def test_a_column_of_cycle_numbers_is_never_a_sample(load):
    files = {"A.txt": "s1,s2,s3\n1,2,3\n4,5,6\n", "log.txt": "ok\nleak\n"}
    assert load(BY_ROW, files).cycles.values.tolist() == [[2], [5]]
    with pytest.raises(InputError, match='column "cycle": is not headed like the samples'):
        load(BY_ROW, {"A.txt": "cycle,s1,s2,s3\n1,1,2,3\n2,4,5,6\n"})
