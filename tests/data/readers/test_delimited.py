import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigwatch.core.errors import InputError
from rigwatch.data.readers.reading import read_chunks, read_table
from rigwatch.data.readers.table import ReadRequest
from rigwatch.data.readers.text import delimited
from rigwatch.data.study.vocabulary import FileOptions
from rigwatch.data.values import cells

CLEAN = "t,PG1,Angle,site\n0,1200.5,-3,Köln\n1,0.25,4,Linz\n2,7,5000,Köln\n"
HEADER, BODY = CLEAN.split("\n", 1)


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("inner.csv", content)
    return stream.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "    "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "decimal comma, grouped": "t;PG1;Angle;site\n0;1.200,5;-3;Köln\n1;0,25;4;Linz\n2;7;5.000;Köln\n",
    "grouped": CLEAN.replace("1200.5", '"1,200.5"').replace("5000", '"5,000"'),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "capitals": f"{HEADER.upper()}\n{BODY}",
    "units in names": CLEAN.replace("PG1", "PG1 [bar]"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}
WITH_EXTRA_ROWS = {
    "title": "Rig 4, morning shift\nExported,2024-01-31\n\n" + CLEAN,
    "units": f"{HEADER}\ns,bar,deg,\n{BODY}",
    "dashes for units": f"{HEADER}\n-,-,-,-\n{BODY}",
    "repeated header": CLEAN.replace("\n1,", f"\n{HEADER}\n1,"),
    "comment": CLEAN.replace("\n1,", "\n# valve swapped\n1,"),
    "totals": CLEAN + "\n".join(["Total,1207.75,5001,", "Average,402.58,1667,"]),
}


def content(path):
    table = read_table(path, expected=["PG1", "Angle"])
    return table.numbers("PG1").tolist(), table.numbers("Angle").tolist(), table.texts("site").tolist()


@pytest.mark.parametrize("form", [*SAVED_AS, *WITH_EXTRA_ROWS])
def test_a_file_reads_the_same_however_it_was_saved(form, save, caplog):
    found = content(save("a.csv", (SAVED_AS | WITH_EXTRA_ROWS)[form]))
    assert found == ([1200.5, 0.25, 7], [-3, 4, 5000], ["Köln", "Linz", "Köln"])
    is_told = form in WITH_EXTRA_ROWS or form == "windows-1252"
    assert bool(caplog.text) == is_told, "no row is passed over, and no code page guessed, in silence"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("t,PG1,PG2\n0,10,20,\n", [10]),
        ("t;PG1\n0;1,5\n", [1.5]),
        ("PG1\n1,5\n2,25\n", [1.5, 2.25]),
        ("PG1\n1\n2.5\n", [1, 2.5]),
        ("t,PG1\n0,1\n1,99999999999999999999\n", [1, 1e20]),
        ("grade,PG1\naverage,1\ngood,2\naverage,3\n", [1, 2, 3]),
        ('note,PG1\n"two\nlines",1\n"a ""b"", c",2\n', [1, 2]),
        ("t,PG1\n0,1\n1,NaN\n2,n/a\n3,\n4,#DIV/0!\n5,?\n", [1, *[np.nan] * 5]),
        ("PG1\n1\n\n3\n\n", [1, 3]),
    ],
)
def test_small_files(text, values, save):
    np.testing.assert_equal(read_table(save("a.csv", text), expected=["PG1"]).numbers("PG1"), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,PG1,PG1\n0,1,2\n", 'line 1, column 3: "PG1" also heads column 2'),
        ("t,PG1,PG2\n0,1,2\n1,3", 'line 3, column "PG2": the row ends after 2 of 3'),
        ("t,PG1\n0,1\n1,1\x002\n", 'line 3, column "PG1": .* is not a number'),
        ("t,PG1\n0,1\n1,2,5\n", 'line 3, column 3: "5" stands beyond'),
        ("t,PG1\n0,1\n\n1,high\n", 'line 4, column "PG1": "high" is not a number'),
        ("t,PG1\n0,1\n1,inf\n", 'line 3, column "PG1": is infinite'),
        ("t;PG1\n0;1,500\n1;2,250\n", 'line 2, column "PG1": "1,500" may be 1500 or 1.500'),
        ('t,PG1\n0,"1\n1,2\n', "line 2: a quote opens"),
        ("t,PG1\n", "has no rows"),
        ("", "is empty"),
        ("1,2\n3,4\n", "line 1: no row names the columns"),
        (b"\x7fELF\0\0\0\x01" * 9, "is binary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read it"),
        (b"\xd0\xcf\x11\xe0" + bytes(20), "is binary"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(text, message, save):
    with pytest.raises(InputError, match=rf"a\.csv: {message}"):
        read_table(save("a.csv", text), expected=["PG1"]).numbers("PG1")


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("t;PG1\n0;1,500\n", {"decimal": ","}, [1.5]),
        ("t;PG1\n0;1,500\n", {"decimal": "."}, [1500]),
        ("0,1\n1,2\n", {"columns": ["t", "PG1"]}, [1, 2]),
        ("t:PG1\n0:1\n", {"separator": ":"}, [1]),
        ("PG1,old\n9,9\nt,PG1\n0,1\n", {"header_line": 3}, [1]),
        ("t,PG1\n0,10\n0,1\n", {"data_line": 3}, [1]),
        ("t,PG1\n0,-999\n1,OVER\n2,3\n", {"missing": [-999, "over"]}, [np.nan, np.nan, 3]),
        ("圧力,PG1\n0,1\n".encode("shift_jis"), {"encoding": "shift_jis"}, [1]),
    ],
)
def test_the_study_settles_what_the_file_does_not(text, options, values, save):
    table = read_table(save("a.csv", text), FileOptions(**options), ["PG1"])
    np.testing.assert_equal(table.numbers("PG1"), values)


def test_chunks_lose_no_row_and_keep_line_numbers(save, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 64)
    path = save("a.csv", "note,PG1\n" + "".join(f'"a\nb",{n}\n' for n in range(100)))
    chunks = [(t.numbers("PG1"), t.lines) for t in read_chunks(path, ReadRequest(expected=("PG1",)))]
    assert len(chunks) > 5
    values, lines = (np.concatenate(part).tolist() for part in zip(*chunks, strict=True))
    assert (values, lines) == (list(range(100)), list(range(2, 202, 2)))


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_reads_back_exactly(number, mark):
    assert float(cells.plain_number(repr(number).replace(".", mark), mark)) == number


@given(st.lists(st.sampled_from(["PG1", "1", "2.5", ",", ";", "\t", "\n", '"', " ", "#", "-", "Total"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("t,PG1\n" + "".join(pieces), encoding="utf-8")
    try:
        table = read_table(path, expected=["PG1"])
        outcome = len(table.numbers("PG1")) == len(table.texts("PG1")) == len(table)
    except InputError as error:
        outcome = str(error).startswith(str(path))
    assert outcome


@pytest.mark.parametrize("closing", [["Average", "Std Dev"], ["Min", "Max"], ["Mean:", "Median", "Count"]])
def test_closing_statistics_are_never_samples(closing, save, caplog):
    text = CLEAN + "".join(f"{word},9,9,\n" for word in closing)
    assert content(save("a.csv", text))[0] == [1200.5, 0.25, 7]
    assert "totals or averages" in caplog.text


def test_a_setting_called_max_is_no_closing_statistic(save):
    assert len(read_table(save("a.csv", "speed,load\nmin,1\nrated,2\nmax,3\n"))) == 3
    assert len(read_table(save("a.csv", "name,cost\ntree1,1\nrms,2\n"))) == 2


def test_a_row_that_may_be_commented_out_is_pointed_out(save, caplog):
    assert read_table(save("a.csv", "run,PG1\n#1,5\n#2,6\n")).numbers("PG1").tolist() == [5, 6]
    assert not caplog.text
    read_table(save("a.csv", CLEAN.replace("\n1,", "\n#1,")))
    assert "read line 3 as data, though it starts with #" in caplog.text


def test_a_stated_decimal_mark_never_rescales_a_column_that_shows_the_other(save):
    table = read_table(save("a.csv", "t;PG1\n0;0.998\n1;1.002\n"), FileOptions(decimal=","))
    with pytest.raises(InputError, match=r'line 3, column "PG1": "1.002" may be 1002 or 1.002'):
        table.numbers("PG1")
