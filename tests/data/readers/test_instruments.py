"""Text as oscilloscopes, loggers and serial monitors write it. All values are made up."""

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.readers.reading import read_chunks, read_table
from rigwatch.data.readers.table import ReadRequest
from rigwatch.data.study.vocabulary import FileOptions

VALUES = [1.5, 7, 2.25, 9, 4, 3]


def rows(layout):
    return "".join(
        layout.format(n=n, x=x, comma=str(x).replace(".", ",")) + "\n" for n, x in enumerate(VALUES)
    )


LAYOUTS = {
    "headings of settings": "Index,P,Origin,Increment\nCount,Volt,0,2e-3\n" + rows("{n},{x}"),
    "settings as rows": 'Time,P\n"Gain:",20\nOffset,-5\n' + rows("0.{n},{x}"),
    "settings that name the channels": "Slot,Tag,Range,Mode\nP,inlet,10,fast\n\nNo,P,Flag\n#,bar,on/off\n"
    + rows("{n},{x},L"),
    "rows of words": "Logger,7,v2\nStamp,Rec,P,Q\nTS,RN,kPa,Deg C\n,,Max,Smp\n"
    + rows("2030-01-01 00:00:0{n},{n},{x},1"),
    "settings beside": "Length,6,,0,1.5\nSource,P,,1,7\nVertical Units,mV,,2,2.25\n,,,3,9\n,,,4,4\n,,,5,3\n",
    "decimal commas beside dates": "Tag;Uhr;P\n" + rows("01.02.2030;10:00:0{n};{comma}"),
    "status lines": "t,P\n" + rows("{n},{x}").replace("\n3,", "\nBrownout, cause 4, retrying\nready\n3,"),
    "named values": "boot ok\n" + rows("Q:0.5 P:{x}"),
    "named values with units": rows("P = {x} bar, Q = 3"),
    "a named value on each line": rows(">P:{x}\n>Q:1"),
    "time before each line": "09:00:00.000 -> n,P\n" + rows("09:00:0{n}.500 -> {n},{x}"),
    "time in brackets": rows("[2030-01-01 09:00:0{n}] P={x}"),
}


@pytest.mark.parametrize("expected", [("P",), ()], ids=["for a study", "for a draft"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_samples_and_nothing_else(layout, expected, save):
    table = next(read_chunks(save("a.csv", LAYOUTS[layout]), ReadRequest(expected=expected, headless=True)))
    assert table.numbers("P").tolist() == VALUES


@pytest.mark.parametrize(
    ("layout", "unit"),
    [
        ("headings of settings", "Volt"),
        ("settings that name the channels", "bar"),
        ("rows of words", "kPa"),
        ("settings beside", "mV"),
        ("named values with units", "bar"),
        ("status lines", ""),
    ],
)
def test_the_unit_is_found_wherever_it_stands(layout, unit, save):
    assert read_table(save("a.csv", LAYOUTS[layout]), expected=["P"]).unit("P") == unit


@pytest.mark.parametrize(
    "setting", ["Sample Interval,2e-3,s", "Sampling rate: 0.5 kHz", "Sample period [ms],2", "# dt=2ms"]
)
def test_a_preamble_may_state_the_step(setting, save):
    table = read_table(save("a.csv", f"{setting}\nn,P,Q\n" + rows("{n},{x},0")), expected=["P"])
    assert table.step("P").size == pytest.approx(0.002)


def test_lines_that_are_passed_over_are_told(save, caplog):
    read_table(save("a.csv", LAYOUTS["status lines"]), expected=["P"])
    assert "took 2 lines of words for messages, not data (first: line 5)" in caplog.text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("-- log opened --\n" + rows("{x},0"), {"columns": ["P", "Q"]}),
        ("ch1,ch2\n" + rows("{x},0"), {"columns": ["P", "Q"]}),
        ("n,ch1\n" + rows("{n},{x}"), {"columns": ["n", "P"]}),
        ("a,b\n" + rows("{n},{x}"), {"columns": ["n", "P"], "header_line": 1}),
        ("P,n\n" + rows("{x},{n}"), {"columns": ["n", "P"]}),
        ("n,P,More\n8,8,8\n" + rows("{n},{x}"), {"columns": ["n", "P"], "data_line": 3}),
        ("P\n" + rows("{x}").replace("9\n", "9\nwarn 3\n"), {"ignore_lines": "WARN*"}),
    ],
)
def test_what_the_study_states_wins(text, options, save):
    assert read_table(save("a.log", text), FileOptions(**options), ["P"]).numbers("P").tolist() == VALUES


@pytest.mark.parametrize("code", ["inf", "-Infinity", "OVER"])
def test_a_stated_missing_value_wins_even_in_the_first_row(code, save):
    table = read_table(save("a.csv", f"P\n{code}\n" + rows("{x}")), FileOptions(missing=code), ["P"])
    np.testing.assert_equal(table.numbers("P"), [np.nan, *VALUES])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,P\n0,1\n1\n2,3\n", "line 3.*data_line or ignore_lines"),
        ("state,P\nok,1\nle\nok,3\n", "line 3.*the row ends"),
        ("t,P\n0,1\n1,2\ns,mV\n2,3\n3,4\n4,5\n5,6\n6,7\n", 'line 4.*"mV" is not a number'),
        ("t,P\n0,OVER\n" + rows("1{n},{x}"), "line 2.*list it in missing"),
        ("state,P\nok,OVER\n" + rows("ok,{x}"), "line 2.*list it in missing"),
        ("t,P\n0,Off\n" + rows("1{n},{x}"), '"Off" is not a number'),
        (rows("P={x}V") + "P=3mV\n", "changes from V to mV"),
    ],
)
def test_a_row_that_may_be_data_is_never_passed_over(text, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save("a.csv", text), expected=["P"]).numbers("P")


def test_switches_read_as_zero_and_one(save):
    assert read_table(save("a.csv", "t,P\n0,On\n1,OFF\n2,true\n")).numbers("P").tolist() == [1, 0, 1]


def test_numbers_are_parsed_exactly_as_python_does(save):
    random = np.random.default_rng(0)
    written = [
        f"{x:.{random.integers(1, 20)}g}"
        for x in random.normal(size=2000) * 10.0 ** random.integers(-9, 9, 2000)
    ]
    table = read_table(save("a.csv", "P,Q\n" + "".join(f"{x},1\n" for x in written)), expected=["P"])
    assert table.numbers("P").tolist() == list(map(float, written))
