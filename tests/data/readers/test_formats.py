"""Each format, on its own library's sample files and on files that the library writes here."""

import datetime
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io

from rigwatch.core.errors import InputError
from rigwatch.data.readers.reading import read_table
from rigwatch.data.study.vocabulary import FileOptions
from support.needs import public_data

SIGNALS = {"A": np.array([1.0, 2, 3, 4, 10]), "B": np.array([0.5, np.nan, 0, -1, 8])}


def write_xlsx(path):
    pd.DataFrame(SIGNALS).to_excel(path, index=False, startrow=2)


def write_tdms(path, signals=SIGNALS):
    from nptdms import ChannelObject, RootObject, TdmsWriter

    with TdmsWriter(path) as writer:
        channels = [ChannelObject("rig", *item) for item in signals.items()]
        writer.write_segment([RootObject({"operator": "night shift"}), *channels])


def write_lvm(path):
    head = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tNo\n"
    head += "***End_of_Header***\t\n\t\n"
    segment = "Channels\t2\t\t\nSamples\t5\t5\t\n***End_of_Header***\t\t\t\nX_Value\tA\tB\tComment\n"
    rows = "".join(f"\t{a}\t{b}\n" for a, b in zip(*SIGNALS.values(), strict=True))
    path.write_text(head + segment + rows.replace(".", ",").replace("nan", "NaN"), encoding="utf-8")


def write_mat73(path):
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in SIGNALS.items():
            file[name] = values[None]
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def write_mdf(path):
    from asammdf import MDF, Signal

    with MDF() as file:  # a missing value is a sample that is marked invalid
        file.append(
            [
                Signal(np.nan_to_num(values), np.arange(5.0), name=name, invalidation_bits=np.isnan(values))
                for name, values in SIGNALS.items()
            ]
        )
        file.save(path)


FORMATS = {
    "xlsx": (".xlsx", write_xlsx, "openpyxl"),
    "parquet": (".parquet", lambda path: pd.DataFrame(SIGNALS).to_parquet(path), None),
    "tdms": (".tdms", write_tdms, "nptdms"),
    "lvm": (".lvm", write_lvm, "lvm_read"),
    "mat": (".mat", write_mat73, "h5py"),
    "mdf": (".mf4", write_mdf, "asammdf"),
    "old mat": (".mat", lambda path: scipy.io.savemat(path, SIGNALS), None),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_features(kind, tmp_path, load):
    suffix, write, _ = FORMATS[kind]
    for state in ("ok", "leak"):
        write(tmp_path / f"{state}{suffix}")
    data = f'files = "{{state}}{suffix}"\ncycle = "file"\nstatistics = ["mean", "variance"]'
    cycles = load(data, rest="[sensors]\nA.price = 1\nB.price = 1").cycles
    np.testing.assert_equal(cycles.values, [[4, 12.5, np.nan, np.nan]] * 2)
    np.testing.assert_equal(read_table(tmp_path / f"ok{suffix}").numbers("B"), SIGNALS["B"])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_off_is_refused(kind, tmp_path):
    suffix, write, _ = FORMATS[kind]
    write(path := tmp_path / f"cut{suffix}")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2 if kind == "mdf" else -6])
    with pytest.raises(InputError, match=f"cut{suffix}: "):
        read_table(path).numbers("B")


@pytest.mark.parametrize("extra", [kind for kind in FORMATS if FORMATS[kind][2]])
def test_a_missing_extra_names_its_install_command(extra, tmp_path, monkeypatch):
    suffix, write, module = FORMATS[extra]
    write(path := tmp_path / f"a{suffix}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "rigwatch\[{extra}\]"'):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "column", "samples", "first"),
    [
        ("short.lvm", "Response (Trigger)", 10, 1.204792),
        ("short_new_line_end.lvm", "Excitation", 10, 0.914018),
        ("no_decimal_separator.lvm", "ay", 4, -0.028189),
        ("with_comments.lvm", "Temperatura (°C)", 9, 5.479238),
        ("long_single_header_multi_ch.lvm", "m_2", 16384, 0.24444),
    ],
)
def test_labview_text_samples(name, column, samples, first):
    values = read_table(public_data("formats") / "lvm" / name).numbers(column)
    assert (len(values), values[0]) == (samples, first)
    assert not np.isnan(values).any()


@pytest.mark.parametrize("name", ["raw1.tdms", "Digital_Input.tdms", "raw_timestamps.tdms"])
def test_tdms_samples_equal_the_scaled_channels(name):
    from nptdms import TdmsFile

    path = public_data("formats") / "tdms" / name
    for group in TdmsFile.read(path).groups():
        table = read_table(path, FileOptions(sheet=group.name))
        for channel in group.channels():
            np.testing.assert_equal(table.numbers(" ".join(channel.name.split())), channel[:])


def test_matlab_samples_have_a_column_for_each_signal():
    import h5py

    folder = public_data("formats") / "mat"
    in_rows = scipy.io.loadmat(folder / "OneHourTestData_ExampleII.mat")["OneHourTestData_ExampleII"]
    table = read_table(folder / "OneHourTestData_ExampleII.mat")
    np.testing.assert_equal(np.array(table.numbers_of(table.columns)), in_rows)
    table = read_table(folder / "actuator_data.mat")
    with h5py.File(folder / "actuator_data.mat") as file:
        stored = file["actuator_data"][()]
    assert (len(table.columns), len(table)) == (8, 1725)
    np.testing.assert_equal(table.numbers("actuator_data_2"), (stored if len(stored) == 8 else stored.T)[1])


@pytest.mark.parametrize(
    ("name", "channel"),
    [("ASAP2_Demo_V171.mf4", "ASAM.M.SCALAR.UBYTE.FORM_X_PLUS_4"), ("test_batch.mf4", "XMFJPKJRIVXIQNR")],
)
def test_mdf_samples_give_physical_values(name, channel):
    from asammdf import MDF

    path = public_data("formats") / "mdf" / name
    with MDF(path) as file:
        np.testing.assert_equal(read_table(path).numbers(channel), file.get(channel, raw=False).samples)


def test_matlab_structures_and_texts(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"rig": {"A": SIGNALS["A"], "state": "leak"}})
    table = read_table(tmp_path / "a.mat")
    assert (table.numbers("rig.A")[-1], table.texts("rig.state").tolist()) == (10, ["leak"])


def test_binary_channels_may_have_their_own_rates(tmp_path, load):
    for state in ("leak", "ok"):
        write_tdms(tmp_path / f"{state}.tdms", {"A": np.arange(40.0), "B": np.arange(4.0)})
    data = 'files = "{state}.tdms"\ncycle = { window = 20 }\nrate = 100\n'
    data += 'statistics = ["max"]\ncontext = "operator"'
    cycles = load(data, rest="[sensors]\nA.price = 1\nB = { price = 1, rate = 10 }").cycles
    assert cycles.values.tolist() == [[19, 1], [39, 3]] * 2
    assert set(cycles.context["operator"]) == {"night shift"}
    with pytest.raises(InputError, match="this sensor's own rate"):
        load(data, rest="[sensors]\nA.price = 1\nB.price = 1")


def workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    day = datetime.datetime(2024, 1, 31)
    rows = [["Rig 4"], [], ["when", "A"], [day, 1.125], [day, "2,5"], [day, "#N/A"], ["Total", 3.625]]
    table = read_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows), expected=["A"])
    np.testing.assert_equal(table.numbers("A"), [1.125, 2.5, np.nan])
    assert table.texts("when")[0] == "2024-01-31 00:00:00"


def test_a_workbook_is_refused_rather_than_guessed_at(tmp_path):
    path = workbook(tmp_path / "a.xlsx", may=[["A"], [1]], june=[["A"], [2]], sums=[["B", "C"], [1, "=1+1"]])
    with pytest.raises(InputError, match='sheets "may" and "june" could both'):
        read_table(path, expected=["A"])
    assert read_table(path, FileOptions(sheet="June")).numbers("A").tolist() == [2]
    with pytest.raises(InputError, match="row 2, column 2: holds a formula but not its result"):
        read_table(path, FileOptions(sheet="sums"))


def test_a_code_for_missing_is_found_among_32_bit_numbers(tmp_path):
    values = np.float32([1.5, -999.9, 9.9e37])
    pd.DataFrame({"A": values}).to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", FileOptions(missing=[-999.9, 9.9e37, 1e300]))
    np.testing.assert_equal(table.numbers("A"), [1.5, np.nan, np.nan])


def test_binary_fields_read_as_they_were_written(tmp_path):
    columns = {"run": [2**60 + 1, 2**60 + 2], "load": np.float32([0.1, 20])}
    pd.DataFrame(columns).to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert table.texts("run").tolist() == ["1152921504606846977", "1152921504606846978"]
    assert table.texts("load").tolist() == ["0.1", "20"]


def test_a_side_file_with_uneven_columns_is_refused(load, tmp_path):
    scipy.io.savemat(tmp_path / "log.mat", {"state": np.array(["ok", "leak"], object), "n": [1, 2, 3]})
    with pytest.raises(InputError, match='"state" has 2 values for 3 rows'):
        load('files = "a.csv"\nside = "log.mat"', {"a.csv": "A\n1\n2\n3\n"})
