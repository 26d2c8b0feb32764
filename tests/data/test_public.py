"""`rigwatch dataset`, on the real public sets and on archives and downloads made here."""

import gzip
import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data import public
from rigwatch.data.cycles.dataset import load_datasets
from rigwatch.data.values import limits
from support.needs import public_data

CONTENT = b"state,A\nok,1\nleak,2\n"


@pytest.fixture
def fetch(rigwatch, tmp_path):
    def run(name, source=None):
        done = rigwatch("dataset", name, "--from", source or public_data(name), "--out", tmp_path / name)
        assert done.status == 0, done.err
        return load_datasets(tmp_path / name / "study.toml")

    return run


def census(dataset):
    cycles = dataset.cycles
    return len(cycles), int(cycles.fault.sum()), len(dataset.catalog.sensors), len(set(cycles.run))


@pytest.mark.parametrize(
    ("name", "expected", "all_tests"),
    [("pima", (768, 268, 8, 768), 44.29), ("hepatitis", (155, 32, 19, 155), 42.98)],
)
def test_the_medical_sets_follow_the_thesis(name, expected, all_tests, fetch):
    (dataset,) = fetch(name)
    assert census(dataset) == expected
    assert dataset.catalog.cost_of(dataset.catalog.everything) == all_tests
    assert (dataset.study.model.preset, dataset.study.validation.holdout) == ("thesis", 0)


def test_each_hepatitis_test_costs_what_turney_lists(fetch):
    catalog = fetch("hepatitis")[0].catalog
    listed = (public_data("hepatitis") / "costs" / "hepatitis.cost").read_text(encoding="utf-8").split()
    assert [catalog.cost_of(1 << bit) for bit in range(19)] == [float(cost) for cost in listed[1::2]]


def test_blood(fetch):
    assert census(fetch("blood")[0]) == (748, 178, 4, 748)


def test_both_forms_of_german_hold_the_same_values(fetch):
    a, b = (fetch("german", public_data("german") / n)[0] for n in ("german.numer", "german.data-numeric"))
    assert census(a) == (1000, 300, 24, 1000)
    np.testing.assert_equal(
        [a.cycles.values, a.cycles.fault[:, None] * a.cycles.values],
        [b.cycles.values, b.cycles.fault[:, None] * b.cycles.values],
    )


@pytest.mark.slow
def test_cranfield(fetch):
    assert census(fetch("cranfield")[0]) == (1945, 1795, 2, 389)


@pytest.mark.slow
def test_gearbox(fetch, tmp_path):
    assert census(fetch("gearbox")[0]) == (7894, 3926, 4, 20)
    assert "a2_frequency_band4" in load_datasets(tmp_path / "gearbox" / "frequency_bands.toml")[0].recipes


@pytest.mark.slow
def test_skab_is_taken_as_published_or_gzipped_though_its_folders_repeat_names(fetch, tmp_path):
    (gzipped,) = fetch("skab")
    assert census(gzipped) == (37401, 13067, 8, 34)
    for path in public_data("skab").glob("*/*.gz"):
        (tmp_path / "plain" / path.parent.name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "plain" / path.parent.name / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    (plain,) = fetch("skab", tmp_path / "plain")
    assert plain.study.data.files != gzipped.study.data.files
    assert np.array_equal(plain.cycles.values, gzipped.cycles.values)
    assert census(load_datasets(tmp_path / "skab" / "healthy.toml")[0]) == (24334, 0, 8, 34)


def test_cmapss(fetch):
    (dataset,) = fetch("cmapss")
    assert census(dataset) == (20631 - 100 * 29, 100 * 31, 10, 100)
    assert dataset.study.simulated
    assert dataset.cycles.wear_out
    assert "label is derived" in " ".join(dataset.notes)


@pytest.mark.slow
def test_actuators(fetch, tmp_path):
    (dataset,) = fetch("actuators")
    cycles = dataset.cycles
    assert census(dataset) == (598, 206, 6, 72)
    assert "only for these six units" in dataset.notes[0]
    angle = np.loadtxt(tmp_path / "actuators" / cycles.origin[100], skiprows=1, usecols=4)
    assert cycles.columns(["Angle_variance"])[100, 0] == np.float32(angle[:500].var(ddof=1))
    counters = [int(name.split("_")[-2]) for name in cycles.origin[cycles.unit == "Act_1"]]
    assert counters == sorted(counters), "the rig's own stroke counter agrees with the times"


def test_hydraulic_with_one_second_means(fetch, tmp_path):
    datasets = fetch("hydraulic")
    faulty = {"cooler": 1464, "valve": 1080, "pump": 984, "accumulator": 1606}
    assert {d.fault: census(d) for d in datasets} == {f: (2205, n, 14, 194) for f, n in faulty.items()}
    for fault in faulty:
        (single,) = load_datasets(tmp_path / "hydraulic" / f"{fault}.toml")
        assert census(single) == (2205, faulty[fault], 14, 194)


@pytest.mark.slow
def test_hydraulic_as_its_publisher_lays_it_out(fetch, tmp_path):
    """The fast channels are stand-ins of the published shape: each second's mean, rounded and repeated."""
    source, means = shutil.copytree(public_data("hydraulic") / "raw", tmp_path / "uci"), {}
    for file in (public_data("hydraulic") / "downsampled_1hz").iterdir():
        name = file.name.partition("_")[0]
        means[name], rate = np.loadtxt(file).round().astype(int), 10 if name.startswith("FS") else 100
        rows = ("".join(f"{value}\t" * rate for value in row)[:-1] for row in means[name].tolist())
        (source / f"{name}.txt").write_text("\n".join(rows) + "\n", encoding="utf-8")
    dataset = fetch("hydraulic", source)[0]
    assert census(dataset) == (2205, 1464, 14, 194)
    assert [dataset.recipes[f"{name}_mean"].rate for name in ("PS1", "FS1", "TS1")] == [100, 10, 1]
    for name, values in means.items():
        np.testing.assert_allclose(dataset.cycles.columns([f"{name}_mean"])[:, 0], values.mean(axis=1), 1e-6)


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks a made-up set of one file, and returns what arrives."""
    members = {"data/rig.csv": hashlib.sha256(CONTENT).hexdigest()}
    monkeypatch.setattr(public.PublicSet, "members", lambda *_: members)

    def run(source, url=None):
        made_up = public.PublicSet(name="rig", credit="", licence="", url=url, layouts=[{"checksums": []}])
        public.unpack(made_up, source and str(source), tmp_path / "out")
        return {p.name: p.read_bytes() for p in (tmp_path / "out").rglob("[!.]*") if p.is_file()}

    return run


def as_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def as_tar(members, **attributes):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            archive.addfile(member(name, len(content), attributes), io.BytesIO(content))
    return stream.getvalue()


def member(name, size, attributes):
    info = tarfile.TarInfo(name)
    for key, value in (attributes | {"size": size}).items():
        setattr(info, key, value)
    return info


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rig.csv", CONTENT),
        ("a.zip", as_zip({"deep/er/rig.csv": CONTENT, "README": b"x"})),
        ("a.tar.gz", as_tar({"rig.csv": CONTENT})),
        ("a.zip", as_zip({"main/Data.tgz": as_tar({"rig.csv": CONTENT})})),
    ],
    ids=["file", "zip", "tar", "nested"],
)
def test_only_the_sets_own_files_are_taken(name, content, save, unpack):
    assert unpack(save(f"in/{name}", content).parent) == {"rig.csv": CONTENT}


def test_line_ends_that_git_rewrote_still_pass(save, unpack):
    assert unpack(save("rig.csv", CONTENT.replace(b"\n", b"\r\n")))["rig.csv"].count(b"\r\n") == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", as_zip({"../rig.csv": CONTENT}), "points outside the archive"),
        ("a.zip", as_zip({"..\\rig.csv": CONTENT}), "points outside the archive"),
        ("a.tgz", as_tar({"rig.csv": b""}, type=tarfile.SYMTYPE, linkname="../rig.csv"), 'lacks "rig.csv"'),
        ("a.zip", as_zip({"rig.csv": CONTENT})[:-9], "damaged"),
        ("a.tgz", as_tar({"rig.csv": CONTENT})[:60], "damaged"),
        ("a.zip", as_zip({"rig.csv": CONTENT + b"ok,3\n"}), "checksum differs"),
        ("a.zip", as_zip({"rig.csv": bytes(2**21)}), "far more than this data set"),
    ],
    ids=["dots", "windows dots", "link", "cut zip", "cut tar", "changed", "huge"],
)
def test_an_unsound_archive_leaves_nothing(name, content, message, save, unpack, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        unpack(save(name, content))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.fixture
def server(monkeypatch):
    """The address of a loopback server. It claims a wrong length for `cut.zip` and `huge.zip`."""
    body = as_zip({"rig.csv": CONTENT})
    lengths = {"/the+set.zip": len(body), "/cut.zip": len(body) + 9, "/huge.zip": 2**40}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in lengths:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(lengths[self.path]))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_without_a_source_the_sets_url_is_downloaded(server, unpack):
    assert unpack(None, url=f"{server}/the+set.zip") == {"rig.csv": CONTENT}


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "404.*--from"), ("cut", "broke off"), ("huge", "larger")]
)
def test_a_failed_download_leaves_nothing(name, message, server, unpack, tmp_path):
    with pytest.raises(InputError, match=message):
        unpack(f"{server}/{name}.zip")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["actuator"], 'Closest: "actuators"'),
        (["pima"], "has no download"),
        (["pima", "--from", "absent"], "no such file or folder"),
        (["pima", "--seed", "1"], "for the simulated rig"),
        (["simulated", "--seed", "-1"], "--seed from 0"),
    ],
)
def test_bad_arguments(words, message, rigwatch, tmp_path):
    done = rigwatch("dataset", *words, "--out", tmp_path / "out")
    assert (done.status, message in done.err, (tmp_path / "out").exists()) == (2, True, False)


def test_an_edited_study_is_kept(fetch, save, tmp_path):
    save("blood/study.toml", "# my work")
    fetch("blood")
    assert (tmp_path / "blood" / "study.toml.bak").read_text(encoding="utf-8") == "# my work"


def test_edited_data_is_kept(fetch, tmp_path):
    fetch("blood")
    file = next((tmp_path / "blood/data").iterdir())
    file.write_text("corrected")
    fetch("blood")
    assert file.with_name(f"{file.name}.bak").read_text() == "corrected"
