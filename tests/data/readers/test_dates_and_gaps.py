"""The quick and the careful way to read a cell must agree."""

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.readers.clocks import find_clock
from rigwatch.data.readers.reading import read_table
from rigwatch.data.readers.table import ReadRequest


def steps(save, stamps, date_format=None):
    table = read_table(save("a.csv", "time,A\n" + "".join(f"{stamp},1\n" for stamp in stamps)))
    return np.diff(find_clock(table, ReadRequest(date_format=date_format)).values).tolist()


@pytest.mark.parametrize("form", ["2024-01-31-10-05-0{}", "31.01.2024_10-05-0{}", "1/31/2024 1:05:0{} PM"])
def test_a_time_column_reads_the_dates_that_an_order_does(form, save):
    assert steps(save, map(form.format, (1, 2, 4))) == [1, 2]


@pytest.mark.parametrize("form", ["0{}. 03. 2024 {}.5", "0{}_03_2024 {}.5", "2024-03-0{} {}:500"])
def test_midnight_is_one_step_however_the_parts_are_set_apart(form, save):
    stamps = [form.format(*one) for one in [(4, "23:59:58"), (4, "23:59:59"), (5, "00:00:00")]]
    assert steps(save, stamps) == [1, 1]


@pytest.mark.parametrize("date_format", ["%Q", "%d%d"])
def test_a_faulty_date_format_is_one_that_fits_nothing(date_format, save):
    assert steps(save, [f"2024-01-31 10:05:0{second}" for second in (1, 2, 4)], date_format) == [1, 2]


@pytest.mark.parametrize("word", ["-", "None", "N.A.", "nIl", "NaN"])
def test_any_word_for_a_missing_value_is_a_gap(word, save):
    table = read_table(save("a.csv", f"t,A\n0,1.5\n1,{word}\n2,3\n"))
    np.testing.assert_equal(table.numbers("A"), [1.5, np.nan, 3])


@pytest.mark.parametrize("comment", ["", "# stopped\n"])
@pytest.mark.parametrize("word", ["-", "NA"])
def test_such_a_word_beyond_the_named_columns_is_a_long_row(word, comment, save):
    rows = "".join(f"{t},1.5,{word if t == 3 else ''}\n" for t in range(30))
    with pytest.raises(InputError, match="stands beyond the 2 named columns"):
        read_table(save("a.csv", f"t,A\n{rows}{comment}30,1.5,\n"))
