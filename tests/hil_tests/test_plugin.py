import subprocess
import sys
from typing import get_args

import pytest

from rigwatch.core.errors import InputError
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.hil_tests import test_monitor as suite
from rigwatch.hil_tests.bench import ensure_image
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.result import CheckName
from rigwatch.hil_tests.rig import choose_targets
from rigwatch.workflow.workspace import Workspace
from support.impostors import build_instead, built_workspace, monitor_of, root_moved_one_ulp

SUITE = ["--pyargs", "rigwatch.hil_tests"]
OWN_TESTS = """
import data

def test_own(rw_device, rw_monitor, rw_cases):
    assert data.MINE
    assert rw_device.status().state == "warming"
    alarms = [decision.alarm for decision in rw_device.decide(rw_cases.values)]
    assert alarms == rw_monitor.alarms(rw_cases.values).tolist()
"""


def run_pytest(folder, *words):
    command = [sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def write_own_tests(folder):
    (folder / "test_own.py").write_text(OWN_TESTS, encoding="utf-8")
    (folder / "data.py").write_text("MINE = True", encoding="utf-8")


def test_an_unrelated_run_imports_nothing_but_the_plugin(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test():\n"
        "    own = sorted(name for name in sys.modules if name.startswith('rigwatch.'))\n"
        "    assert own == ['rigwatch.hil_tests', 'rigwatch.hil_tests.plugin']\n"
        "    assert not {'numpy', 'pydantic', 'serial'} & set(sys.modules)\n",
        encoding="utf-8",
    )
    status, output = run_pytest(tmp_path)
    assert status == 0, output


def test_the_suite_leaves_out_no_check_that_could_fail():
    required = []
    for name in filter(lambda name: name.startswith("test_"), dir(suite)):
        getattr(suite, name)(required.append)
    assert sorted(required) == sorted(get_args(CheckName))


@pytest.mark.slow
def test_the_suite_and_a_users_tests_pass_on_a_sound_device(tmp_path):
    work = built_workspace("raw", tmp_path)
    write_own_tests(tmp_path)
    status, output = run_pytest(tmp_path, *SUITE, "test_own.py", "--rw-workspace", work, "--rw-board", "host")
    assert status == 0, output
    assert "11 passed, 16 skipped" in output
    assert "PASS: 48 cases" in output
    assert (work / "hil" / "result.json").exists()


@pytest.mark.slow
def test_a_failure_names_its_test_and_explains_itself(tmp_path):
    work = built_workspace("table", tmp_path)
    build_instead(work, tree=root_moved_one_ulp(monitor_of(work).tree))
    status, output = run_pytest(tmp_path, *SUITE, "--rw-workspace", work, "--rw-board", "host")
    assert status == 1
    assert [line.split()[1].split("::")[1] for line in output.splitlines() if line.startswith("FAILED")] == [
        "test_generated_cases"
    ]
    assert "The other turn at split 0" in output


@pytest.mark.slow
def test_a_users_test_runs_on_each_device_of_a_rig(tmp_path):
    work = built_workspace("table", tmp_path)
    write_own_tests(tmp_path)
    (tmp_path / "rig.toml").write_text('devices = {a.board = "host", b.board = "onnx"}', encoding="utf-8")
    status, output = run_pytest(tmp_path, "test_own.py", "--rw-workspace", work, "--rw-rig", "rig.toml")
    assert status == 0, output
    assert "test_own[a]" in output
    assert "test_own[b]" in output


@pytest.mark.slow
def test_a_users_test_is_not_given_a_device_with_the_faults_in_another_order(tmp_path):
    work = built_workspace("several", tmp_path)
    build_firmware(Workspace.open(work).monitors()[::-1], "host", tmp_path / "other")
    (tmp_path / "test_own.py").write_text("def test(rw_device): pass", encoding="utf-8")
    with emulate("host", tmp_path / "other") as emulator:
        status, output = run_pytest(
            tmp_path, "test_own.py", "--rw-workspace", work, "--rw-port", emulator.port
        )
    assert status == 1
    assert "not this workspace's monitor" in output


def test_no_plain_image_is_built_for_a_board_that_the_study_wants_more_of(tmp_path):
    layout = Workspace.open(built_workspace("table", tmp_path))
    with layout.snapshot().path.open("a", encoding="utf-8") as study:
        study.write("\n[device]\nmodbus = true\n")
    (target,) = choose_targets("pico", None, None, None, None)
    with pytest.raises(InputError, match=r"no image for pico yet. Run: .*build"):
        ensure_image(target, layout, layout.monitors(), layout.snapshot())


@pytest.mark.slow
def test_workers_are_told_at_once_that_they_cannot_share_a_port(tmp_path):
    pytest.importorskip("xdist")
    status, output = run_pytest(tmp_path, *SUITE, "-n", "2", "--rw-workspace", ".", "--rw-port", "loop://")
    assert (status, "cannot share one port" in output) == (pytest.ExitCode.USAGE_ERROR, True)


@pytest.mark.slow
def test_a_check_that_could_not_run_does_not_pass(tmp_path):
    work = built_workspace("table", tmp_path)
    status, output = run_pytest(
        tmp_path, *SUITE, "-k", "test_reset", "--rw-workspace", work, "--rw-port", work
    )
    assert status == 1
    assert "not a serial port" in output


@pytest.mark.slow
@pytest.mark.parametrize(("strict", "status"), [([], 0), (["--rw-strict"], 1)])
def test_inconclusive_bands_skip_unless_strict(tmp_path, strict, status):
    work = built_workspace("no holdout", tmp_path)
    outcome = run_pytest(tmp_path, *SUITE, "--rw-workspace", work, "--rw-board", "host", *strict)
    assert outcome[0] == status
    assert "INCONCLUSIVE: 0 cases" in outcome[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [([], "Give --rw-workspace"), (["--rw-workspace=absent", "--rw-board=host"], "not a workspace")],
)
def test_bad_options_are_a_usage_error(tmp_path, words, message):
    status, output = run_pytest(tmp_path, *SUITE, *words)
    assert status == pytest.ExitCode.USAGE_ERROR
    assert message in output
