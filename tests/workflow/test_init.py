"""Every draft is also read by `check`: it must be a study that works."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
import scipy.io

from rigwatch.data.readers.text import delimited
from support.needs import public_data
from support.studies import raw_study, table_study


@pytest.fixture
def draft(rigwatch, tmp_path):
    """What `init` reports, the study that it writes, and what `check` makes of that."""

    def run(path, *options):
        study = tmp_path / "drafts" / "draft.toml"
        done = rigwatch("init", path, "--out", study, "--json", *options)
        assert done.status == 0, done.err
        checked = rigwatch("check", study, "--json")
        assert checked.status == 0, checked.err
        return done.json, tomllib.loads(study.read_text(encoding="utf-8")), checked.json

    return run


def signals(rows, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).normal(size=(rows, 2)).round(4), columns=["P [bar]", "Flow"]
    )


def test_a_ready_table(draft, tmp_path):
    table_study(tmp_path)
    told, study, checked = draft(tmp_path / "cycles.csv")
    assert study["sensors"] == {name: {"features": [f"{name}_mean", f"{name}_std"]} for name in "ABC"}
    assert study["label"] == {"field": "state", "healthy": ["ok"], "faults": ["jam", "leak"]}
    assert [study["data"][key] for key in ("run", "unit", "context")] == ["run_id", "unit", ["ambient"]]
    assert checked["prices"] == dict.fromkeys("ABC"), "no price is invented"
    assert "price" in told["to_do"][0]


@pytest.mark.parametrize(
    ("name", "layout", "day", "days"),
    [
        ("Day", "{}", "Day", 4),
        ("shift_no", "{}", "shift_no", 4),
        ("session", "s{}", "session", 4),
        ("test_date", "0{}/02/2031", "test_date", 4),
        ("date", "2031010{}", "date", 4),
        ("when", "day{}", "when", 4),
        ("date", "2031-01-0{}", None, 4),
        ("phase_shift", "{}", None, 0),
        ("shift", "{}.5", None, 0),
    ],
)
def test_a_column_that_names_days_unless_the_order_does(name, layout, day, days, draft, tmp_path):
    table_study(tmp_path)
    table = pd.read_csv(tmp_path / "cycles.csv").drop(columns="day")
    table[name] = [layout.format(row // 96 + 1) for row in table.index]
    table.to_csv(tmp_path / "cycles.csv", index=False)
    _, study, checked = draft(tmp_path / "cycles.csv")
    assert (study["data"].get("day"), len(checked["classes"][0]["days"])) == (day, days)


@pytest.mark.parametrize("folder", ["day{}", "Session {}", "2031010{}", "2031-01-0{}"])
def test_a_folder_for_each_day(folder, draft, tmp_path):
    for n in range(24):
        file = tmp_path / "raw" / folder.format(n // 8 + 1) / f"{('ok', 'leak')[n % 2]}_run{n}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        signals(50, n).to_csv(file, index=False)
    assert len(draft(tmp_path / "raw")[2]["classes"][0]["days"]) == 3


def test_from_a_folder_and_a_price_list_to_a_pareto_set(rigwatch, tmp_path):
    raw_study(tmp_path, runs=24, cycles=2).unlink()
    pd.DataFrame({"Part": list("ABC"), "Unit price": [10, 40, 200]}).to_excel(
        tmp_path / "quote.xlsx", index=False
    )
    assert rigwatch("init", tmp_path, "--json").json["to_do"] == []
    checked = rigwatch("check", tmp_path / "study.toml", "--json").json
    assert (checked["cycles"], len(checked["classes"][0]["runs"]), len(checked["classes"][0]["units"])) == (
        48,
        24,
        6,
    )
    selected = rigwatch("select", tmp_path / "study.toml", "--out", tmp_path / "work")
    assert selected.status == 0, selected.err


def test_sensors_that_the_price_list_lacks_are_named(rigwatch, tmp_path):
    table_study(tmp_path).unlink()
    (tmp_path / "p.csv").write_text("sensor,price\na,1\nC,3\n")
    told = rigwatch("init", tmp_path / "cycles.csv", "--prices", tmp_path / "p.csv", "--json").json
    assert told["to_do"] == ["The price list lacks B: give each a price or a part."]


def test_columns_that_give_the_label_away_are_no_sensors(draft, tmp_path):
    faulty = np.arange(60) % 2
    signals(60).assign(
        fault=faulty, severity=faulty * (1 + np.arange(60) % 3), leak_rate=np.where(faulty, 0.5, np.nan)
    ).to_csv(tmp_path / "a.csv")
    told, study, _ = draft(tmp_path / "a.csv")
    assert (told["giveaways"], list(study["sensors"])) == (["severity", "leak_rate"], ["P", "Flow"])


def test_a_doubtful_label_and_an_unused_column_are_pointed_out(rigwatch, tmp_path):
    signals(21).assign(state=["ok", "leak"] * 10 + ["ok."], spare=0).to_csv(tmp_path / "a.csv", index=False)
    told = rigwatch("init", tmp_path).out
    assert "healthy or faults: ok." in told
    assert "Left out: spare (never changes)" in told
    assert '"ok." is in neither healthy nor faults' in rigwatch("check", tmp_path / "study.toml").err


def test_a_long_log_whose_fault_comes_late(draft, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 2**14)
    n = np.arange(4000)
    log = signals(4000).assign(Time=n / 500, Stroke=n // 40, Status=np.where(n < 3000, "Normal", "Worn"))
    log.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    _, study, checked = draft(tmp_path / "log.csv")
    assert (study["data"]["cycle"], list(study["sensors"])) == ({"column": "Stroke"}, ["P", "Flow"])
    assert [(t["healthy"], t["faulty"]) for t in checked["classes"][0]["labels"]] == [(75, 0), (0, 25)]


def test_a_few_long_recordings_are_cut_into_windows(draft, tmp_path):
    for seed, name in enumerate(["healthy", "inner race", "outer race"]):
        signals(2000, seed).assign(t=np.arange(2000) / 1000).to_csv(tmp_path / f"{name}.csv", index=False)
    _, study, checked = draft(tmp_path)
    assert (study["data"]["cycle"], checked["cycles"]) == ({"window": 100}, 60)
    assert study["label"]["faults"] == ["inner race", "outer race"]


def test_a_folder_for_each_class(draft, tmp_path):
    for n in range(20):
        (folder := tmp_path / ("Good", "Bearing fault")[n % 2]).mkdir(exist_ok=True)
        signals(30, n).to_csv(folder / f"2024-03-{n + 1:02} 10-00-00.csv.gz", index=False)
    _, study, checked = draft(tmp_path)
    assert (study["data"]["files"], checked["cycles"]) == ("../{state}/{order}.csv.gz", 20)


def test_numbered_matlab_files_with_a_setting_in_each(draft, tmp_path):
    for n in range(40):
        variables = {"vibration": signals(30, n)["Flow"].to_numpy(), "load": n % 3}
        scipy.io.savemat(tmp_path / f"Test {n // 4} {('healthy', 'worn')[n % 2]}{n}.mat", variables)
    told, study, _ = draft(tmp_path)
    assert (study["data"]["files"], study["data"]["context"]) == ("../Test {run} {state}*.mat", ["load"])
    assert (told["healthy"], told["sensors"]) == (["healthy"], ["vibration"])


def test_labels_in_a_list_of_the_files(draft, tmp_path):
    names = [f"m{n:03}.csv" for n in range(12)]
    for n, name in enumerate(names):
        signals(30, n).to_csv(tmp_path / name, index=False)
    pd.DataFrame({"File": names, "Result": ["pass", "fail"] * 6}).to_csv(tmp_path / "log.csv", index=False)
    _, study, checked = draft(tmp_path)
    assert (study["data"]["side"], checked["cycles"]) == ({"file": "../log.csv", "key": "File"}, 12)


def test_awkward_names_stay_text(draft, tmp_path):
    table = signals(20).set_axis(['a"]\\b', "x, y"], axis=1).assign(state=["ok", 'le"ak'] * 10)
    table.to_csv(tmp_path / "a {1}.csv", index=False)
    assert [c["name"] for c in draft(tmp_path / "a {1}.csv")[2]["channels"]] == ['a"]\\b', "x, y"]


def test_an_unknown_label_is_asked_for(rigwatch, draft, tmp_path):
    signals(40).assign(grade=[1, 2] * 20).to_csv(tmp_path / "a.csv", index=False, header=False)
    assert rigwatch("init", tmp_path, "--json").json["label"] is None
    assert "# column3 holds 1, 2" in (tmp_path / "study.toml").read_text(encoding="utf-8")
    checked = draft(tmp_path, "--label", "column3", "--healthy", "1")[2]
    assert (checked["cycles"], checked["features"]) == (40, 2)


def test_a_column_of_zeros_and_ones_is_the_label(draft):
    told, _, checked = draft(public_data("pima") / "pima-indians-diabetes.data")
    assert (told["label"], told["healthy"], checked["features"]) == ("column9", ["0"], 8)


@pytest.mark.slow
def test_the_hydraulic_rig(draft):
    told, _, checked = draft(public_data("hydraulic"), "--label", "column2", "--healthy", "100")
    assert (len(told["sensors"]), told["sensors"][0], checked["cycles"]) == (17, "EPS1", 2205)


@pytest.mark.slow
def test_the_cranfield_actuator(draft):
    told, study, checked = draft(public_data("cranfield"))
    assert [study["data"][key] for key in ("cycle", "rate", "segments")] == [{"column": "group"}, 25, 8]
    assert (told["sensors"], told["giveaways"]) == (["position_error", "current"], ["fault_type"])
    assert (told["healthy"], checked["cycles"]) == (["normal"], 1945)


@pytest.mark.slow
def test_the_rotary_actuators(draft, tmp_path):
    shutil.unpack_archive(public_data("actuators") / "Data.tar.xz", tmp_path / "rig", filter="data")
    told, study, checked = draft(tmp_path / "rig")
    assert 474 < study["data"]["slice"][1] < 750, "motion ends by sample 474"
    assert study["data"]["segments"] == 8
    assert (told["healthy"], told["giveaways"]) == (["Base"], ["unit", "Internal_Temp"])
    assert {"Angle", "PG_1", "Accel_3"} <= set(told["sensors"])
    assert not {"Time", "Prediction", "F_Values", "Internal_Temp"} & set(told["sensors"])
    assert (checked["cycles"], len(checked["classes"][0]["units"])) == (598, 6)


@pytest.mark.slow
def test_the_gearbox(draft):
    told, study, checked = draft(public_data("gearbox"))
    assert study["data"]["files"].endswith("/{state}30hz{load}.csv.gz")
    assert [study["data"][key] for key in ("cycle", "frequency_bands")] == [{"window": 256}, 4]
    assert (told["healthy"], len(checked["classes"][0]["runs"])) == (["h"], 20)


def test_the_turbofans(draft):
    _, study, checked = draft(public_data("cmapss") / "train_FD001.txt.gz")
    assert study["label"] == {"field": "cycles_left", "healthy": [">= 60"], "faults": ["<= 30"]}
    assert [t["faulty"] for t in checked["classes"][0]["units"]] == [31] * 100


def save_classes(folder, make, files=4, name="{state}_{n}.csv"):
    for n in range(files):
        make(n).to_csv(folder / name.format(state=("ok", "leak")[n % 2], n=n), index=False)


def test_a_trial_column_is_the_cycle_and_the_time_column_gives_the_rate(draft, tmp_path):
    n = np.arange(600)
    ramp = {"Trial": n // 100, "Time [ms]": n % 100 * 0.4, "Travel": n % 100 / 7}
    save_classes(tmp_path, lambda seed: signals(600, seed).assign(**ramp).eval("Travel = Travel + Flow"))
    _, study, checked = draft(tmp_path)
    assert [study["data"][key] for key in ("cycle", "rate", "segments")] == [{"column": "Trial"}, 2500, 8]
    assert (checked["cycles"], "model" in study, study["requirement"]) == (24, False, {})  # the defaults


def test_a_long_vibration_recording_gets_windows_and_frequency_bands(draft, tmp_path):
    def make(seed):
        return signals(12_000, seed).assign(Oil=40 + np.sqrt(np.arange(12_000)) / 100)

    for load in (0, 25, 50, 75, 100):
        for state in "hb":
            make(load + ord(state)).to_csv(tmp_path / f"{state}20hz{load}.csv", index=False)
    told, study, _ = draft(tmp_path)
    assert (study["data"]["files"], told["healthy"]) == ("../{state}20hz{load}.csv", ["h"])
    assert [study["data"][key] for key in ("cycle", "frequency_bands")] == [{"window": 256}, 4]
    assert study["sensors"]["Oil"]["frequency_bands"] == 0


@pytest.mark.parametrize(("kind", "key"), [("to and fro", "moves_by"), ("pulses", "above"), ("pin", "edge")])
def test_repeated_strokes_get_a_trigger(kind, key, draft, tmp_path):
    def make(seed):
        random, parts, rest = np.random.default_rng(seed), [], 0.0
        for stroke in range(9):
            pause, way = np.full(random.integers(150, 300), rest), np.linspace(0, 1, 80)
            move = rest + 900 * (-1) ** stroke * way if kind == "to and fro" else 900 * np.sin(np.pi * way)
            parts, rest = [*parts, pause, move], move[-1]
        course = np.concatenate([*parts, np.full(200, rest)])
        lead = (
            (course > 1).astype(int)
            if kind == "pin"
            else (course + random.normal(0, 1, len(course))).round(2)
        )
        return signals(len(course), seed).assign(Lead=lead)

    save_classes(tmp_path, make)
    _, study, checked = draft(tmp_path)
    assert (study["data"]["cycle"]["trigger"], key in study["data"]["cycle"]) == ("Lead", True)
    assert (checked["cycles"], "Lead" in study["sensors"]) == (36, kind != "pin")


def test_flags_that_together_are_the_label_are_no_sensors(draft, tmp_path):
    cause = np.arange(200) % 10
    flags = {name: (cause == n).astype(int) for n, name in enumerate(["WORN", "HOT", "SLIP"])}
    signals(200).assign(stopped=(cause < 3).astype(int), **flags).to_csv(tmp_path / "a.csv", index=False)
    told, _, _ = draft(tmp_path)
    assert (told["label"], told["giveaways"], told["sensors"]) == ("stopped", list(flags), ["P", "Flow"])


def test_a_label_before_a_dot(draft, tmp_path):
    save_classes(tmp_path, lambda seed: signals(30, seed), 12, "{state}.3f{n}a.csv")
    assert draft(tmp_path)[1]["label"]["faults"] == ["leak"]


def test_files_whose_units_and_rates_differ_are_evened(draft, tmp_path):
    def make(n):
        table = signals(60, n).assign(**{"t [s]": np.arange(60) / (20 if n == 1 else 10)})
        return table.rename(columns={"P [bar]": "P [psi]"}) if n == 3 else table

    save_classes(tmp_path, make)
    _, study, checked = draft(tmp_path)
    assert (study["data"]["rate"], study["data"]["resample"], study["sensors"]["P"]["unit"]) == (
        10,
        "linear",
        "bar",
    )
    assert checked["channels"][0]["samples"] == [30, 60]


def test_variables_that_carry_their_files_number(draft, tmp_path):
    for n in range(4):
        variables = {
            f"X{n:03}_{end}_time": signals(50, n)["Flow"].to_numpy() for end in ("DE", "FE")[: n % 2 + 1]
        }
        scipy.io.savemat(tmp_path / f"{('ok', 'leak')[n // 2]}_{n}.mat", variables)
    _, study, checked = draft(tmp_path)
    assert (study["sensors"], checked["cycles"]) == ({"DE_time": {"channels": ["*_DE_time"]}}, 4)


def test_a_limit_for_healthy(draft, tmp_path):
    signals(40).assign(wear=np.linspace(0.9, 1, 40)).to_csv(tmp_path / "a.csv", index=False)
    labels = draft(tmp_path, "--label", "wear", "--healthy", ">= 0.98")[2]["classes"][0]["labels"]
    assert [(t["healthy"], t["faulty"]) for t in labels] == [(8, 0), (0, 32)]


def test_a_format_without_a_reader_is_named(rigwatch, tmp_path):
    (tmp_path / "a.uff").write_text("    -1\n    58\n")
    assert "is a Universal File, a format that is not supported" in rigwatch("init", tmp_path).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cycles.csv"], "exists already"),
        (["absent", "--out", "s.toml"], "no such file or folder"),
        (["empty", "--out", "s.toml"], "holds no data files"),
        (["cycles.csv", "--out", "s.toml", "--label", "stat"], 'Closest: "state"'),
        (["cycles.csv", "--out", "s.toml", "--healthy", "fine"], 'is never "fine"'),
    ],
)
def test_bad_input_writes_nothing(words, message, rigwatch, tmp_path, monkeypatch):
    before = table_study(tmp_path).read_bytes()
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    done = rigwatch("init", *words)
    assert (done.status, message in done.err) == (2, True), done.err
    assert [path.read_bytes() for path in tmp_path.glob("*.toml")] == [before]
