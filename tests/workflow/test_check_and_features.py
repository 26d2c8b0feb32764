import csv

from support.studies import table_study, write_study


def test_check_counts_cycles_by_class_run_and_unit(rigwatch, tmp_path):
    study = table_study(tmp_path, data="drop = { step = 7 }")
    found = rigwatch("check", study, "--json").json
    (classes,) = found["classes"]
    assert (found["cycles"], found["filtered_out"], found["prices"]) == (
        336,
        48,
        {"A": 10, "B": 40, "C": 200},
    )
    assert [tuple(tally.values()) for tally in classes["labels"]] == [
        ("ok", 168, 0, 24, 6),
        ("jam", 0, 84, 12, 3),
        ("leak", 0, 84, 12, 3),
    ]
    assert (len(classes["units"]), len(classes["runs"]), classes["giveaways"]) == (6, 48, [])
    assert "48 runs of 7 cycles" in rigwatch("check", study).out


def test_check_finds_bad_channels_and_giveaways_before_there_are_prices(rigwatch, tmp_path):
    for n in range(12):
        state, day = ("ok", 1) if n < 6 else ("leak", 2)
        rows = [
            f"{n % 3 + i},{'' if (n, i) == (0, 4) else i},{7 if n < 2 else i},"
            f"{min(i * (1 + (n < 3)), 12)},{day}"
            for i in range(10)
        ]
        (tmp_path / f"{state}_{n}.csv").write_text("\n".join(["good,gappy,stuck,clipped,day", *rows]))
    data = '[data]\nfiles = "{state}_*.csv"\ncycle = "file"\ncontext = "day"\nstatistics = ["mean"]\n'
    rest = '[label]\nfield = "state"\nhealthy = "ok"\n[sensors.node]\nchannels = ["g*", "stuck", "clipped"]'
    done = rigwatch("check", write_study(tmp_path, data + rest), "--json")
    assert {c["name"]: (c["gaps"], c["flat"], c["saturated"]) for c in done.json["channels"]} == {
        "good": (0, 0, 0),
        "gappy": (1, 0, 0),
        "stuck": (0, 2, 0),
        "clipped": (0, 0, 3),
    }
    assert done.json["classes"][0]["giveaways"] == ["day"]
    assert (done.status, "select needs a price for node" in done.err) == (0, True)


def test_features_gives_each_fault_its_columns_and_keeps_text_inert(rigwatch, tmp_path):
    study, table = table_study(tmp_path, several=True), tmp_path / "cycles.csv"
    table.write_text(table.read_text().replace("u0", "=1+1"))
    assert rigwatch("features", study, "--out", tmp_path / "f.csv", "--json").json["cycles"] == 384
    first = next(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    assert (first["unit"], first["rigwatch_fault_leak"], first["rigwatch_fault_wear"]) == ("'=1+1", "0", "0")


def test_features_never_overwrites_the_data(rigwatch, tmp_path):
    study, table = table_study(tmp_path), tmp_path / "cycles.csv"
    before = table.read_bytes()
    assert (rigwatch("features", study, "--out", table).status, table.read_bytes()) == (2, before)


def test_check_counts_the_days_or_says_how_to_state_them(rigwatch, tmp_path):
    study = table_study(tmp_path)
    stated = study.read_text()
    study.write_text(stated.replace('day = "day"', ""))
    assert 'as in day = "date"' in " ".join(rigwatch("check", study).out.split())
    assert rigwatch("check", study, "--json").json["classes"][0]["days"] == []
    study.write_text(stated.replace('day = "day"', 'day = "state"'))
    (classes,) = rigwatch("check", study, "--json").json["classes"]
    days = [(day["name"], day["healthy"], day["faulty"], day["runs"]) for day in classes["days"]]
    assert days == [("ok", 192, 0, 24), ("leak", 0, 96, 12), ("jam", 0, 96, 12)]
    assert classes["giveaways"] == ["day"]
    said = " ".join(rigwatch("check", study).out.split())
    assert "Day Healthy Faulty Runs Held out" in said
    assert "Days: not known" not in said
