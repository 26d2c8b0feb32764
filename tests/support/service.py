"""Runs as a monitor of `raw_study` would record them in service. All their samples are made up."""

from datetime import UTC, datetime, timedelta

import numpy as np

from rigwatch.core.features.compute import compute_feature
from rigwatch.core.features.recipe import Calibration
from rigwatch.data.recordings.monitor_runs import MonitorRun, RecordedChannel

SCALE = Calibration(gain=0.01, offset=-20.0)


def service_runs(
    folder,
    runs,
    *,
    label="healthy",
    unit="u1",
    level=0.0,
    channels="C",
    cycles=6,
    first=0,
    features=(),
    **about,
):
    """`level` is 0 for a machine like the study's healthy ones, and 4 like its faulty ones, on channel C."""
    stroke = np.append(np.sin(np.linspace(0, np.pi, 30)), np.zeros(10))[:, None]
    for number in range(first, first + runs):
        random, place = np.random.default_rng([7, number]), folder / label / unit / f"run{number}"
        place.mkdir(parents=True)
        MonitorRun(
            ids=("0" * 16,),
            started=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number),
            channels={}
            if features
            else dict.fromkeys(channels, RecordedChannel(rate=100, calibration=SCALE)),
            features=features,
            **about,
        ).save(place / "run.json")
        own = level + random.normal(0, 0.3)
        for cycle in range(cycles):
            shape = stroke * (500 + 40 * (own + random.normal(0, 1, len(channels))))
            counts = np.rint(2000 + shape + random.normal(0, 8, (40, len(channels))))
            header, rows = list(channels), counts.tolist()
            if features:
                header = [one.feature for one in features]
                rows = [[float(compute_feature(counts[:, 0], one)) for one in features]]
            lines = [",".join(map(str, row)) for row in (header, *rows)]
            (place / f"{cycle + 1:06}.csv").write_text("\n".join(lines) + "\n")
    return folder
