import contextlib
import json
import subprocess
import sys

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.deploy.export import onnx_model
from rigwatch.deploy.gateway.files import load_gateway
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.onnx_monitor import main
from support.benches import null_modem
from support.devices import gateway_folder
from support.monitors import make_monitor, random_tree

MONITOR = make_monitor()


@contextlib.contextmanager
def serving(folder, *options):
    command = [
        sys.executable,
        "-m",
        "rigwatch.deploy.onnx_monitor",
        gateway_folder(folder, [MONITOR]),
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def assert_agrees(url):
    rows = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    rows[::7, 0], rows[::11, 1] = np.nan, np.inf
    with connect(url, timeout=30) as device:
        assert (device.info.board, device.info.ids) == ("onnx", (MONITOR.id,))
        found = [(decision.score, decision.alarm) for decision in device.decide(rows)]
    assert found == list(zip(MONITOR.scores(rows).tolist(), MONITOR.alarms(rows).tolist(), strict=True))


def test_it_serves_one_host_after_another_on_loopback(tmp_path):
    with serving(tmp_path, "--listen", "0") as url:
        assert url.startswith("socket://127.0.0.1:")
        assert_agrees(url)
        assert_agrees(url)


def test_it_serves_a_serial_port(tmp_path):
    with null_modem() as (gateways_end, hosts_end), serving(tmp_path, "--port", gateways_end):
        assert_agrees(hosts_end)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: onnx_model(make_monitor(random_tree(seed=9))), "is not the model of"),
        (lambda: b"x", "cannot load"),
    ],
)
def test_a_swapped_or_damaged_model_is_refused(tmp_path, capsys, content, message):
    (gateway_folder(tmp_path, [MONITOR]) / "model.onnx").write_bytes(content())
    with pytest.raises(SystemExit) as stop:
        main([str(tmp_path), "--stdio"])
    assert stop.value.code == 2
    assert f"model.onnx: {message}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "edit",
    [
        lambda keys: keys.update(threshold=0.625, checksum=None),
        lambda keys: keys.update(runtime=keys["runtime"] | {"latch": False}, checksum=None),
        lambda keys: keys.update(fault="another"),
    ],
    ids=["threshold without a checksum", "runtime without a checksum", "any key"],
)
def test_an_edited_monitor_is_refused(tmp_path, edit):
    path = gateway_folder(tmp_path, [MONITOR]) / "model.json"
    keys = json.loads(path.read_bytes())
    edit(keys)
    path.write_text(json.dumps(keys), encoding="utf-8")
    with pytest.raises(InputError, match="was edited"):
        load_gateway(tmp_path)
