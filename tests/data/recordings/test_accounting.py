"""Every row of a file is used or counted with its reason, and every sample was measured or is counted."""

from collections import Counter

import numpy as np
import pytest

from rigwatch.data.readers.text import delimited
from rigwatch.data.recordings.gathering import gather
from rigwatch.data.recordings.health import channel_health
from rigwatch.data.study.study import load_study

WINDOW = 10


def layout(random):
    """A recording's lines, what each is, the study's keys, and how many samples resampling must make up."""
    is_long, resample = random.random() < 0.4, random.choice(["", "linear", "hold", "mean"])
    steps, separator = int(random.integers(40, 90)), random.choice([",", ";", "\t"])
    whole = steps // WINDOW * WINDOW
    lost = set(random.choice(np.arange(2, steps - 2, 3), 4).tolist()) if resample else set()
    header = ["time [s]", "tag", "value"] if is_long else ["time [s]", "A", "B"]
    lines = [("Pump trial", "heading"), ("", "heading")] * int(random.integers(2))
    lines.append((separator.join(header), "heading"))
    for step in sorted(set(range(steps)) - lost):
        kind, values = "used" if step < whole else "window", random.integers(100, 200, 2)
        if is_long:
            lines += [
                (separator.join(map(str, [step, *pair])), kind) for pair in zip("AB", values, strict=True)
            ]
            lines += [(separator.join([str(step), "Mode", "RUN"]), "tags")] * (random.random() < 0.2)
        else:
            lines.append((separator.join(map(str, [step, *values])), kind))
        if step > 15 and random.random() < 0.1:
            litter = [("", "blank"), ("WARN 7, 8", "blank"), ("# oil", "comments"), ("link up", "comments")]
            lines.append([*litter, (separator.join(header), "heading")][random.integers(5)])
    if not is_long and random.random() < 0.3:
        lines.append((separator.join(["Total", "1", "2"]), "totals"))
    keys = f'resample = "{resample}"' * bool(resample)
    return lines, keys, sum(step < whole for step in lost)


@pytest.mark.parametrize("seed", range(60))
def test_every_row_and_sample_is_accounted_for(seed, save, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", int(random.choice([400, 10**6])))
    lines, keys, filled = layout(random)
    for name in ("kept", "dropped"):
        save(f"{name}.csv", "\n".join(text for text, _ in lines) + "\n" * (seed % 2 or not lines[-1][0]))
    data = f'files = "*.csv"\ncycle = {{ window = {WINDOW} }}\nrate = 1\nignore_lines = "WARN*"\n{keys}'
    path = save(
        "study.toml", f'[data]\n{data}\ndrop = {{ file = "dropped.csv" }}\n[sensors.A]\n[sensors.B]\n'
    )
    expected = Counter(kind for _, kind in lines)
    for _ in ("read", "cached"):
        gathered = gather(load_study(path), path)
        found = {
            next(word for word in expected if word in why): rows for why, rows in gathered.passed.items()
        }
        assert found | {"used": gathered.rows} == expected
        assert [one.filled for one in channel_health(gathered)] == [filled] * 2
        assert gathered.unopened == 1


def test_rows_between_strokes_and_those_of_dropped_cycles_are_counted(save):
    rows = [f"{state},{int(10 <= n % 25 < 15)}" for state in ("ok", "leak", "spare") for n in range(50)]
    save("a.csv", "state,A\n" + "\n".join(rows))
    cycle = 'cycle = { trigger = "A", above = 0.5, samples = 8 }\ndrop = { state = "spare" }'
    path = save("study.toml", f'[data]\nfiles = "a.csv"\n{cycle}\n[sensors.A]\n')
    gathered = gather(load_study(path), path)
    assert (gathered.rows, sorted(gathered.passed.values())) == (32, [1, 16, 102])
