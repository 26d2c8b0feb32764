"""`monitors_b91b676.zip` holds made-up monitors that set and leave out the optional keys of format 1.

Each file is named after the recipe id and the SHA-256 that commit b91b676 gave it. Never write it again.
"""

import zipfile
from pathlib import Path

from rigwatch.core.monitor import Monitor


def test_each_keeps_the_hashes_that_devices_and_hil_results_hold():
    with zipfile.ZipFile(Path(__file__).with_name("monitors_b91b676.zip")) as archive:
        monitors = {name: Monitor.parse(archive.read(name), name) for name in archive.namelist()}
    assert len(monitors) > 5
    assert [f"{one.recipe_id}_{one.sha256}.json" for one in monitors.values()] == list(monitors)
