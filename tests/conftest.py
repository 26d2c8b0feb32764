import json
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings

from rigwatch.cli import main, progress

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A background job starts with Ctrl-C ignored, and would pass that on to the programs under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
progress.QUIET_SECONDS = 3600  # what a command prints must not depend on how busy the machine is


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def rigwatch(capsys):
    """Runs a command in this process: `rigwatch("choose", workspace, "--json").json`."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        outcome = Outcome(status, *capsys.readouterr())
        assert "Traceback" not in outcome.err, outcome.err
        return outcome

    return run


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, exactly as given, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
