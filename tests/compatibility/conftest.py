"""The archives are users' project folders, with workspaces in format 1. Never write them again.

All their data is simulated. Each study has a workspace `work` with images, HIL runs and a baseline.

- `workspaces_1.zip` (0.1.0): `raw` has recordings, and `faults` a ready table with two faults.
- `project_1.zip` (0.1.0): `table`, `raw` and `faults`. `raw` also has the board folders `mps2` and `fastbit`,
  a sensor file, and an image for every microcontroller.
- `project_b91b676.zip` (0.2.0), written by the `made_by.py` in it: `forest` reads a grade and has a trigger,
  `faults` has two on windows with Modbus, and `gated` has an assurance, a chosen vote, commissioning records
  and, in `device/`, the storage of an emulated micro:bit with a latch and a trim. All have wiring.

Serial logs and most ELF files are left out, for size.
"""

import zipfile
from pathlib import Path

import pytest

OF_0_1 = ["workspaces_1/raw", "workspaces_1/faults", "project_1/table", "project_1/raw", "project_1/faults"]
OF_0_2 = ["project_b91b676/gated", "project_b91b676/forest", "project_b91b676/faults"]


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """`unpack("project_1/raw")` unpacks that archive into the working directory, and gives `raw/work`."""

    def workspace(name):
        archive, _, study = name.partition("/")
        with zipfile.ZipFile(Path(__file__).with_name(f"{archive}.zip")) as files:
            files.extractall(tmp_path)
        monkeypatch.chdir(tmp_path)
        return Path(study, "work")

    return workspace


@pytest.fixture
def project(unpack, tmp_path):
    unpack("project_1")
    return tmp_path


@pytest.fixture(params=OF_0_1)
def work_0_1(request, unpack):
    return unpack(request.param)


@pytest.fixture(params=OF_0_2)
def work_0_2(request, unpack):
    return unpack(request.param)


@pytest.fixture(params=OF_0_1 + OF_0_2)
def work(request, unpack):
    return unpack(request.param)
