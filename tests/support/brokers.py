"""A real MQTT broker on the loopback, and what it retains."""

import contextlib
import os
import socket
import subprocess
from unittest import mock

from .needs import tool


@contextlib.contextmanager
def broker(folder, port=None, settings="allow_anonymous true"):
    if port is None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
    (folder / "broker.conf").write_text(f"listener {port} 127.0.0.1\nuser root\n{settings}\n")
    with mock.patch.dict(os.environ, PATH=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
        command = [tool("mosquitto"), "-c", folder / "broker.conf"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("running" in line for line in process.stderr)
            yield port
        finally:
            process.kill()


def retained_under(port, *options):
    """What a subscriber that comes now gets, by topic."""
    words = ["-h", "127.0.0.1", "-p", str(port), "-t", "#", "-v", "--retained-only", "-W", "1"]
    said = subprocess.run([tool("mosquitto_sub"), *words, *options], capture_output=True, text=True).stdout
    return dict(line.split(" ", 1) for line in said.splitlines())
