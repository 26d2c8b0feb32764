import os
import subprocess
import sys

import pytest

from rigwatch.core.aside import aside, second_process


def test_work_is_done_in_one_other_process_that_ends_with_the_block():
    with second_process(["fractions"]):
        other = aside(os.getpid)
        assert aside(print, "this is no answer") is None
        assert aside(os.getpid) == other != os.getpid()
        assert aside(eval, "'fractions' in __import__('sys').modules")
    assert aside(os.getpid) == os.getpid()
    if os.name == "posix":
        with pytest.raises(ProcessLookupError):
            os.kill(other, 0)


def test_an_error_comes_up_here_and_later_work_is_still_done():
    with second_process([]):
        with pytest.raises(ValueError, match="invalid literal"):
            aside(int, "x")
        assert aside(int, "11", base=2) == 3


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\nfrom rigwatch.core.aside import aside, second_process\n"
        "open('log', 'a').write('x')\nwith second_process([]):\n    assert aside(os.getpid) != os.getpid()\n"
    )
    (tmp_path / "pickle.py").write_text("")  # a user's file beside the work must not stand in for a library
    subprocess.run([sys.executable, "-P", script], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "x"
