"""`init` guesses by what a column holds, and writes each guess into the study. `check` counts every row."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from support.needs import public_data

START = 1_700_000_000_000


@pytest.fixture
def draft(rigwatch, tmp_path):
    def run(path=None):
        done = rigwatch("init", path or tmp_path / "rec", "--out", tmp_path / "study.toml")
        assert done.status == 0, done.err
        text = (tmp_path / "study.toml").read_text(encoding="utf-8")
        study = tomllib.loads(text)
        for key in {"time", "long", "quality", "order", "day", "run", "unit", "drop"} & study["data"].keys():
            assert re.search(rf"(?m)^{key} = .*# CHECK", text), key
        return study

    return run


def record(tmp_path, columns, states=("ok", "leak"), rows=400):
    """The first state is recorded last, so the files' names do not give their order."""
    (tmp_path / "rec").mkdir(exist_ok=True)
    for number, state in enumerate(reversed(states)):
        random, times = np.random.default_rng(number), START + 10**6 * number + 50 * np.arange(rows)
        pd.DataFrame(columns(random, times)).to_csv(tmp_path / "rec" / f"{state}.csv", index=False)


def noise(random, times):
    return random.normal(5, 1, len(times)).round(3)


def test_the_clock_gives_the_order_and_a_duration_does_not(draft, tmp_path, rigwatch):
    def columns(random, times):
        travel = np.repeat(random.integers(180, 260, len(times) // 200), 200)
        return {"SlideTime": travel, "Stamp": times, "P": noise(random, times), "SetP": noise(random, times)}

    record(tmp_path, columns, rows=2000)
    study = draft()
    assert [study["data"][key] for key in ("time", "order", "day")] == ["Stamp"] * 3
    assert [*study["sensors"]] == ["P"]
    assert rigwatch("check", tmp_path / "study.toml").status == 0


def test_a_temperature_called_t_is_no_order(draft, tmp_path):
    record(
        tmp_path, lambda r, t: {"T48": noise(r, t), "P": noise(r, t), "state": r.choice(["ok", "bad"], 400)}
    )
    study = draft(tmp_path / "rec/ok.csv")
    assert ("order" in study["data"], [*study["sensors"]]) == (False, ["T48", "P"])


def test_a_long_table_and_its_marks_are_written_down(draft, tmp_path, rigwatch):
    def columns(random, times):
        marks = np.where(np.arange(len(times)) == 40, "Stale", "Fine")
        tags = np.tile(["P", "Q"], len(times) // 2)
        return {"time": times // 100 * 100, "Messstelle": tags, "Ist": noise(random, times), "Quality": marks}

    record(tmp_path, columns)
    study = draft()
    assert study["data"]["long"] == {"channel": "Messstelle", "value": "Ist"}
    assert study["data"]["quality"] == {"column": "Quality", "good": ["Fine"]}
    channels = rigwatch("check", tmp_path / "study.toml", "--json").json["channels"]
    assert {one["name"]: one["gaps"] for one in channels} == {"P": 2, "Q": 0}


def test_what_qualifies_or_marks_the_samples_is_no_sensor(draft, tmp_path):
    def columns(random, times):
        return {
            "Time": pd.to_datetime(times // 1000, unit="s"),
            "Millitm": times % 1000,
            "P": noise(random, times),
            "P_quality": np.where(random.random(len(times)) < 0.05, 0, 192),
            "Channel 1 axis [s]": ((times - times[0]) / 1e4).round(2),
            "marker": (np.arange(len(times)) == 77).astype(int),
        }

    record(tmp_path, columns)
    assert [*draft()["sensors"]] == ["P"]


def test_a_stray_file_is_dropped_and_check_counts_the_rest(draft, tmp_path, rigwatch):
    record(tmp_path, lambda random, times: {"time": times, "P": noise(random, times)}, rows=410)
    (tmp_path / "rec/spare.csv").write_text("x,y\n1,2\n")
    assert draft()["data"]["drop"] == {"file": ["rec/spare.csv"]}
    checked = rigwatch("check", tmp_path / "study.toml", "--json").json
    assert (checked["rows_used"], sorted(checked["rows_passed"].values())) == (800, [2, 20])
    told = rigwatch("check", tmp_path / "study.toml").out
    assert all(part in told for part in ("Of 822 rows, 800", "do not fill a window: 20", "drop: 1 file"))


def test_check_counts_the_samples_that_were_filled_in(save, rigwatch):
    save("a.csv", "time [s],P\n" + "".join(f"{n},{n % 7}\n" for n in range(40) if n not in (5, 17, 18)))
    keys = 'files = "a.csv"\ncycle = { window = 4 }\nrate = 1\nresample = "linear"'
    assert "filled in: 3 of P." in rigwatch("check", save("s.toml", f"[data]\n{keys}\n[sensors.P]\n")).out


def test_a_test_plans_settings_are_no_sensors_and_a_legend_names_the_columns(draft, tmp_path, save):
    speed, wear = np.meshgrid([3, 6, 9], np.arange(20) / 100)
    table = np.column_stack([np.tile(speed.ravel(), 7), np.tile(wear.ravel(), 7), np.zeros((420, 2))])
    table[:, 2:] = np.random.default_rng(0).normal(size=(420, 2))
    save("rec/names.txt", "1 - Speed [rpm]\n2 - Wear [ ]\n3 - Torque [N m]\n4 - Flow.\n")
    np.savetxt(tmp_path / "rec/data.txt", table)
    study = draft()
    assert (study["data"]["context"], [*study["sensors"]]) == (["Speed [rpm]", "Wear"], ["Torque", "Flow"])
    assert 'Wear holds 0 to 0.19 (a limit such as ">= 0.18"' in (tmp_path / "study.toml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sensors", "edit", "doubt"),
    [
        ("skab", 8, ("", ""), "unseen_days"),
        ("genesis", 4, ("", ""), "order"),
        (
            "naval",
            12,
            ("# healthy = []", 'healthy = [">= 0.995"]\nfaults = ["<= 0.98"]'),
            "unseen_conditions",
        ),
    ],
)
def test_public_sets_need_prices_and_at_most_one_edit(name, sensors, edit, doubt, draft, rigwatch, tmp_path):
    """Each has a known flaw, which the drafted study must let the evidence find."""
    assert len(draft(public_data(name))["sensors"]) == sensors
    study, work = tmp_path / "study.toml", tmp_path / "work"
    study.write_text(study.read_text().replace("# price =", "price = 10").replace(*edit))
    assert rigwatch("select", study, "--out", work, "--max-sensors", 2).status == 0
    checks = rigwatch("choose", work, "--json").json["evidence"]["checks"]
    assert doubt in [check["name"] for check in checks if check["status"] == "failed"]
    if name == "skab":  # its days differ so much that a limit cannot be kept on a new one
        refused = rigwatch("choose", work, "--max-fpr", 0.2)
        assert "on days that were not recorded" in refused.out + refused.err
