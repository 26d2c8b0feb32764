"""A learned normal in compiled firmware: its bytes, and the scores that the host works out from them."""

import numpy as np
import pytest

from rigwatch.core.models.compensation import compensated
from rigwatch.core.models.distance import Cloud
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.parts import storage_files
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.link.normal import Normal, with_normal
from rigwatch.deploy.link.protocol import WORD, Kind
from rigwatch.deploy.link.requests import RefusedError, Request
from support.devices import HOST_BOARD, WARNINGS, as_distance, compile_program, connected
from support.monitors import make_monitor, random_distance, random_effects, random_tree

SENSORS = """
#include <stdio.h>
#include "rw_config.h"
#include "rw_sensors.h"
void rw_sensors_poll(void) {}
/* Feeds each row of `rows` to every detector, and adds the scores to `scores`. */
void rw_sensors_init(void)
{
    FILE *rows = fopen("rows", "rb"), *scores = fopen("scores", "wb");
    float row[RW_MAX_FEATURES];
    while (fread(row, sizeof row, 1, rows) == 1) {
        for (uint8_t detector = 0; detector < RW_DETECTORS; detector++) {
            float score;
            rw_feed(detector, row);
            score = rw_detector_score(detector);
            fwrite(&score, sizeof score, 1, scores);
        }
    }
    fclose(rows);
    fclose(scores);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 4, 9])
def test_the_host_scores_as_the_device_does_from_what_it_reads_back(tmp_path, width):
    """Of two detectors, one compensated, whose matrices are cut to the `width`."""
    monitors, learned = [], []
    rows = np.hstack([random_distance(9, 7)[1], np.random.default_rng(0).normal(size=(400, 2))]).astype("f4")
    for size, effects in ((9, random_effects(9)), (6, ())):
        designed = random_distance(size, size)[0]
        monitors.append(as_distance(make_monitor(random_tree(11, 11)), designed, compensation=effects))
        cloud = Cloud.of(compensated(rows, effects)[:, designed.feature])
        learned.append(with_normal(monitors[-1], cloud.distance(np.arange(size), width), 0.625))
    normal = Normal("00c0ffee", "assured", tuple(learned))
    files = firmware_sources(monitors, "host", sensors=True, storage=True, normal_width=width)
    files |= {name: text.decode() for name, text in storage_files(find_board("host")).items()}
    files |= {"board.c": HOST_BOARD.read_text(encoding="utf-8"), "sensors.c": SENSORS}
    program = compile_program(tmp_path, files, WARNINGS)
    rows.tofile(tmp_path / "rows")

    def assert_scored_by(detectors):
        scores = np.fromfile(tmp_path / "scores", "f4").reshape(-1, 2).T
        assert scores.tolist() == [one.scores(rows).tolist() for one in detectors]

    with connected(program) as device:
        assert_scored_by(monitors)
        size = len(device.normal())
        device.set_normal(normal.pack(size))
        device.link.ask(Request(Kind.LEARN, 0, bytes(2 + 16)))
        assert device.normal() == normal.pack(size), "a normal that has come in part must change nothing"
        with pytest.raises(RefusedError, match="malformed"):
            device.link.ask(Request(Kind.LEARN, 0, WORD.pack(size - 3) + bytes(4)))
    with connected(program) as device:
        assert Normal.unpack(device.normal(), monitors) == normal
        assert_scored_by(learned)
