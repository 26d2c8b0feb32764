"""A user's tests and the ready suite still run with the options and fixtures of release 1."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from rigwatch import workflow

OPTIONS = "workspace board port rig baud emulator data baseline max-latency one-sided strict"


def run_pytest(*words):
    return subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)


def test_a_users_tests_and_the_ready_suite_pass(project):
    workflow.build("raw/work")
    shutil.copy(Path(__file__).with_name("users_pytest.txt"), "test_rig.py")
    options = "--rw-workspace raw/work --rw-board microbit --rw-baseline raw/work/hil/baseline.json"
    done = run_pytest("-rp", "test_rig.py", "--pyargs", "rigwatch.hil_tests", *options.split())
    assert done.returncode == 0, done.stdout + done.stderr
    passed = re.findall(r"^PASSED (\S+)", done.stdout, re.MULTILINE)
    assert sum(name.startswith("test_rig.py") for name in passed) == 5
    assert len(passed) > 10


def test_every_option_remains(project):
    assert set(OPTIONS.split()) <= set(re.findall(r"--rw-([\w-]+)", run_pytest("--help").stdout))
