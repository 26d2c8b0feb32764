"""Loggers' and historians' files, from `init` to their features. In each, one channel is 5 and a bit."""

import tomllib

import numpy as np
import pytest

from rigwatch import workflow


@pytest.fixture
def draft(save, tmp_path):
    """The drafted `[data]` and label, and each channel's means, of files with a `row` for each number."""

    def read(header, row, **options):
        for name in ("ok_1", "ok_2", "leak_1", "leak_2"):
            save(f"rec/{name}.csv", "\n".join([header, *filter(None, map(row, range(200)))]) + "\n")
        workflow.init(tmp_path / "rec", out=tmp_path / "study.toml", **options)
        study = tomllib.loads((tmp_path / "study.toml").read_text(encoding="utf-8"))
        table = workflow.features(tmp_path / "study.toml").to_frame()
        means = {name[:-5]: table[name].to_numpy() for name in table if name.endswith("_mean")}
        return study["data"] | study["label"], {n: v for n, v in means.items() if "segment" not in n}

    return read


def five(n):
    return 5 + n * 7 % 11 / 1000


def marked(good, bad):
    return lambda n: f"{five(n)},{good}" if n % 50 != 7 else f"900,{bad}"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("P,OPCQuality", marked(192, 24)),
        ("P,P_Q", marked(192, 0)),
        ("P.Value,P.Quality", marked("Good", "Bad")),
        ("P,Status", marked("Good", "Bad")),
        ("P,Güte", marked("Good", "Uncertain")),
        ("P,Questionable", marked(False, True)),
        ("P,IsGood", marked(1, 0)),
    ],
)
def test_a_mark_of_quality_is_neither_sensor_nor_label(header, cells, draft):
    study, means = draft(f"t [s],{header}", lambda n: f"{n},{cells(n)}")
    (found,) = means.values()
    assert (study["field"], np.isnan(found).sum()) == ("state", 16)
    assert np.nanmax(found) < 5.1


def test_a_quality_that_is_named_as_the_label_makes_nothing_missing(draft):
    _, means = draft(
        "t [s],P,quality", lambda n: f"{n},{five(n)},{'bad' if n > 99 else 'good'}", label="quality"
    )
    assert not np.isnan(means["P"]).any()


@pytest.mark.parametrize(
    ("header", "small", "large"),
    [
        ("P,P_unit", "{},mbar", "{},bar"),
        ("Ch1_Value,Ch1_Unit", "{},mV", "{},V"),
        ("P,Unit", "{},mV DC", "{},V DC"),
        ("Unit,P", "mV,{}", "V,{}"),
        ("Tag,Value,Unit", "P,{},mV", "P,{},V"),
    ],
)
def test_a_column_of_units_is_obeyed(header, small, large, draft):
    def row(n):
        other = f"\n{n},Q,60,K" * ("Tag" in header)
        return f"{n},{small.format(1000 * five(n)) if n % 3 == 1 else large.format(five(n))}{other}"

    (found,) = draft(f"t [s],{header}", row)[1].values()
    np.testing.assert_allclose(found, 5, atol=0.02)


@pytest.mark.parametrize(
    ("header", "row", "tags", "rate"),
    [
        ("ts,node,x", "{epoch},{tag},{value}", ("11", "12"), 1),
        ("time,tagid,value", "{epoch},{tag},{value}", ("100", "900"), 1),
        ("tagid,intvalue,floatvalue,dataintegrity,t_stamp", "{tag},,{value},192,{epoch}000", ("7", "8"), 1),
        ("t [s],who,x", "{n}.0{turn},{tag},{value}", ("P", "Q"), 1),
        ("t [s],Device,Tag,Value", "{n},{tag},P,{value}", ("east", "west"), 1),
        ("Time,Millitm,Tag,Value", "08:{minute:02}:{second:02},{ms},{tag},{value}", ("P", "Q"), 2),
    ],
)
def test_the_tags_of_a_long_table_are_never_mixed(header, row, tags, rate, draft, caplog):
    def rows(n):
        times = {"n": n, "epoch": 1_900_000_000 + n, "minute": n // 120, "second": n // 2 % 60}
        return "\n".join(
            row.format(**times, ms=n % 2 * 500, turn=turn, tag=tag, value=five(n) + 50 * turn)
            for turn, tag in enumerate(tags)
        )

    study, means = draft(header, rows)
    assert {name: round(found.mean()) for name, found in means.items()} == {tags[0]: 5, tags[1]: 55}
    assert study["rate"] == rate
    assert "mix" not in caplog.text


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("sec,nanosec", lambda n: f"{1_900_000_000 + n // 4},{n % 4 * 250_000_000}"),
        ("unix", lambda n: 1_900_000_000_000 + 250 * n),
        ("Time", lambda n: f"08:00:{n // 4:02}:{n % 4 * 250:03}"),
    ],
)
def test_a_clock_is_known_by_what_it_holds(header, time, draft):
    study, means = draft(f"{header},P", lambda n: f"{time(n)},{five(n)}")
    assert (study.get("rate"), list(means)) == (4, ["P"])


def test_lost_samples_are_resampled_but_a_pause_is_not(draft, tmp_path):
    assert draft("t [s],P", lambda n: n % 37 != 5 and f"{n},{five(n)}")[0].get("resample") == "linear"
    (tmp_path / "study.toml").unlink()
    assert "resample" not in draft("t [s],P", lambda n: f"{n + n // 50 * 900},{five(n)}")[0]


def test_the_only_sensor_is_kept_though_its_few_values_tell_the_label(save, tmp_path, caplog):
    for name, level in {"ok_1": 10, "ok_2": 12, "leak_1": 50, "leak_2": 52}.items():
        save(f"rec/{name}.csv", "t [s],P\n" + "".join(f"{n},{level + n * n % 5}\n" for n in range(50)))
    assert list(workflow.init(tmp_path / "rec").sensors) == ["P"]
    assert '"P" gives the label away' in caplog.text


def test_a_code_for_no_reading_is_drafted_as_missing(draft, tmp_path):
    study, means = draft("P", lambda n: "-9999" if n == 7 else str(five(n)))
    assert study["missing"] == [-9999]
    assert not (means["P"] < 5).any()
    assert "# CHECK: looks like a code" in (tmp_path / "study.toml").read_text(encoding="utf-8")
