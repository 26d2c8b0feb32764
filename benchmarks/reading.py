"""CPU time and peak memory of reading, beside plain scripts that give the same features. Needs Linux.

The recordings are simulated, with four channels. Each reading is a fresh process with an empty cache, whose
imports are not timed. The readers take turns, and each keeps its least time.
"""

import argparse
import logging
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from printing import print_table

RATE, WINDOW, AXES = 25_000, 2500, ["x", "y", "z", "current"]
STUDY = """
[data]
files = "*.csv"
cycle = {{ window = {window} }}
rate = {rate}
{keys}
[label]
field = "position"
healthy = "<= 2"
[sensors]
""" + "".join(f"{name}.price = 1\n" for name in AXES)


def write_recordings(folder, megabytes, files=1, layout="even"):
    """Even steps; steps that `jitter` by a fifth; or a `long` table, with a row for each value."""
    folder.mkdir()
    random = np.random.default_rng(0)
    pool = [[f"{x:.6f}" for x in row] for row in random.normal(size=(40 * WINDOW, 4)).tolist()]
    if layout == "long":
        lines = ["".join(f"@,{name},{x}\n" for name, x in zip(AXES, row, strict=True)) for row in pool]
    else:
        lines = [f"@,{','.join(row)}\n" for row in pool]
    for number in range(files):
        with (folder / f"{number}.csv").open("w", encoding="utf-8") as stream:
            stream.write(f"time [s],{'tag,value' if layout == 'long' else ','.join(AXES)}\n")
            rows = 0
            while stream.tell() < megabytes * 1e6 / files:
                steps = rows + np.arange(WINDOW) + random.uniform(-0.1, 0.1, WINDOW) * (layout == "jitter")
                stamps = map(f"{{:.{7 if layout == 'jitter' else 5}f}}".format, (steps / RATE).tolist())
                picked = map(lines.__getitem__, random.integers(len(lines), size=WINDOW).tolist())
                stream.write("".join(line.replace("@", at) for line, at in zip(picked, stamps, strict=True)))
                rows += WINDOW
    for name, keys in {"study": "", "resampled": 'resample = "linear"'}.items():
        text = STUDY.format(window=WINDOW, rate=RATE, keys=keys)
        (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return folder


def window_statistics(columns):
    """The seven default features of each window, in plain NumPy."""
    features = []
    for column in columns:
        x = column.reshape(-1, WINDOW)
        mean = x.mean(1)
        d = x - mean[:, None]
        squares = d * d
        m2, variance = squares.mean(1), squares.sum(1) / (WINDOW - 1)
        shape = [(squares * d).mean(1) / m2**1.5, (squares * squares).mean(1) / m2**2]
        features += [mean, variance, np.sqrt(variance), *shape, x.min(1), x.max(1)]
    return np.column_stack(features)


def with_rigwatch(folder, study="study"):
    from rigwatch.data.cycles.dataset import load_datasets

    return load_datasets(folder / f"{study}.toml")[0].cycles.values


def resampling(folder):
    return with_rigwatch(folder, "resampled")


def _of_each_file(folder, read):
    tables = map(read, sorted(folder.glob("*.csv"), key=lambda file: int(file.stem)))
    return np.vstack([window_statistics(table[name].to_numpy() for name in AXES) for table in tables])


def with_pandas(folder):
    import pandas as pd

    def read(file):
        table = pd.read_csv(file)
        return table.pivot(index="time [s]", columns="tag", values="value") if "tag" in table else table

    return _of_each_file(folder, read)


def with_pyarrow(folder):
    from pyarrow import csv

    return _of_each_file(folder, lambda file: csv.read_csv(file, csv.ReadOptions(use_threads=False)))


CASES = [
    # Its name, megabytes, files, layout, how rigwatch reads it, and what that is set beside.
    ("One recording", 200, 1, "even", with_rigwatch, {"pandas": with_pandas, "pyarrow": with_pyarrow}),
    ("500 files", 50, 500, "even", with_rigwatch, {"pandas": with_pandas, "pyarrow": with_pyarrow}),
    ("Resampled", 60, 1, "jitter", resampling, {"unresampled": with_rigwatch}),
    ("Long table", 30, 1, "long", with_rigwatch, {"pandas": with_pandas}),
]


def measure(reader, folder):
    """In this process. pandas is loaded only for the readers that would load it anyway."""
    ours, is_long = reader in (with_rigwatch, resampling), "long" in folder.name
    modules = ["pyarrow.csv", *["rigwatch.data.cycles.dataset", "xopen", "chardet"] * ours]
    for module in modules + ["pandas"] * (is_long or not ours):
        import_module(module)
    logging.disable(logging.WARNING)
    start = time.process_time()
    table = reader(folder)
    seconds = time.process_time() - start
    kibibytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))[1]
    np.savez(folder / "result.npz", seconds=seconds, megabytes=int(kibibytes) * 1024 / 1e6, table=table)


def in_fresh_process(reader, folder, python=sys.executable):
    shutil.rmtree(folder / ".rigwatch-cache", ignore_errors=True)
    code = f"import sys, reading as r; r.measure(r.{reader.__name__}, r.Path(sys.argv[1]))"
    flags = [] if python == sys.executable else ["-E"]  # or PYTHONPATH might lead it to this installation
    subprocess.run([python, *flags, "-c", code, folder], cwd=Path(__file__).parent, check=True)
    with np.load(folder / "result.npz") as result:
        return dict(result)


def compare(scratch, case, options):
    name, megabytes, files, layout, reader, others = case
    large = write_recordings(scratch / f"{layout}{files}", megabytes, files, layout)
    small = write_recordings(scratch / f"{layout}{files}-tenth", megabytes / 10, max(files // 10, 1), layout)
    turns = [(reader, large), (reader, small), *((other, large) for other in others.values())]
    rounds = [[in_fresh_process(*turn) for turn in turns] for _ in range(options.repeats)]
    ours, tenth, *theirs = (min(own, key=lambda one: one["seconds"]) for own in zip(*rounds, strict=True))
    for other in theirs if reader is with_rigwatch else ():
        np.testing.assert_allclose(ours["table"], other["table"], rtol=1e-5, atol=1e-6)
    megabytes = round(sum(file.stat().st_size for file in large.glob("*.csv")) / 1e6)
    seconds, fastest = min(zip((one["seconds"] for one in theirs), others, strict=True))
    row = [
        f"{name}, {megabytes} MB",
        f"{ours['seconds']:.2f}",
        f"{ours['seconds'] / seconds:.2f} ({fastest})",
    ]
    row += [f"{ours['seconds'] / tenth['seconds']:.1f}", f"{ours['megabytes']:.0f}"]
    if options.against:
        other = in_fresh_process(reader, large, options.against)
        row += [f"{ours[key] / other[key]:.2f}" for key in ("seconds", "megabytes")]
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON", help="an interpreter with another release installed")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", metavar="WORD", default="", help="of a case's name")
    options = parser.parse_args()
    header = ["Input", "CPU, s", "Ratio to the fastest other way", "Ratio to a tenth of the rows", "Peak, MB"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            header + ["CPU to other release", "Peak to other release"] * bool(options.against),
            [compare(Path(scratch), case, options) for case in CASES if options.only in case[0]],
        )
