"""A monitor process for Linux gateways: model.onnx behind the same serial protocol as the firmware.

    python -m rigwatch.deploy.onnx_monitor FOLDER (--port /dev/ttyS1 [--baud N] | --listen PORT | --stdio)
                                           [--modbus [HOST:]PORT]

FOLDER is what `rigwatch build W --board onnx` wrote.
"""

import argparse
import contextlib
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from ..core.defaults import DEFAULT_BAUD
from ..core.errors import DeviceError, InputError, RigwatchError
from .gateway.device import Gateway
from .gateway.files import load_gateway
from .link.client import CONNECT_SECONDS
from .link.port import Port
from .link.protocol import Frame, Splitter

_CHUNK = 4096
_LOOPBACK = "127.0.0.1"
_in_use = threading.Lock()
"""Held while the gateway answers a host or a Modbus master."""


def serve(gateway: Gateway, received: Iterable[bytes], send: Callable[[bytes], object]) -> None:
    splitter = Splitter()
    for data in received:
        requests = filter(None, map(Frame.decode, splitter.feed(data)))
        with _in_use:
            replies = [b"\0" + reply.encode() for reply in map(gateway.answer, requests) if reply]
        if replies:
            send(b"".join(replies))


def _serve_port(gateway: Gateway, url: str, baud: int) -> None:
    with contextlib.closing(Port(url, baud, None, time.monotonic() + CONNECT_SECONDS)) as port:
        _announce(url)
        serve(gateway, iter(port.read, None), port.write)


def _serve_loopback(gateway: Gateway, number: int) -> None:
    """The protocol has no authentication, so this never listens beyond the machine itself."""
    try:
        listener = socket.create_server((_LOOPBACK, number))
    except (OSError, OverflowError) as error:
        raise DeviceError(
            f"--listen {number}: cannot listen there ({error}). Give 0 for any free port."
        ) from error
    with listener:
        _announce(f"socket://{_LOOPBACK}:{listener.getsockname()[1]}")
        while True:
            host, _ = listener.accept()
            with host, contextlib.suppress(OSError):
                host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                serve(gateway, iter(partial(host.recv, _CHUNK), b""), host.sendall)


def _serve_stdio(gateway: Gateway) -> None:
    with open(0, "rb", buffering=0) as received, open(1, "wb", buffering=0) as sent:
        serve(gateway, iter(partial(received.read, _CHUNK), b""), sent.write)


@contextlib.contextmanager
def _modbus(gateway: Gateway, where: str) -> Iterator[None]:
    """Its address goes to standard error, as standard output may be the serial line."""
    if find_spec("pymodbus") is None:
        raise InputError('--modbus: pymodbus is missing. Run: pip install "rigwatch[modbus]"')
    from .gateway.modbus_tcp import serving_modbus

    host, _, port = where.rpartition(":")
    host = host.strip("[]") or _LOOPBACK
    with contextlib.ExitStack() as leaving:
        try:
            number = leaving.enter_context(serving_modbus(gateway, _in_use, host, int(port)))
        except (ValueError, OverflowError) as error:
            raise InputError(f"--modbus {where}: not PORT or HOST:PORT. Give, say, 5020.") from error
        except OSError as error:
            raise DeviceError(
                f"--modbus {where}: cannot listen there ({error.strerror}). Give an address of this computer "
                "and a free port; those below 1024, such as 502, need privileges."
            ) from error
        print(f"Modbus TCP on {host}:{number}", file=sys.stderr, flush=True)
        yield


def _announce(url: str) -> None:
    sys.stdout.write(f"{url}\n")
    sys.stdout.flush()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m rigwatch.deploy.onnx_monitor", description="Serve model.onnx."
    )
    parser.add_argument("folder", type=Path, help="what `rigwatch build W --board onnx` wrote")
    line = parser.add_mutually_exclusive_group(required=True)
    line.add_argument("--port", metavar="URL", help="a serial port")
    line.add_argument(
        "--listen", type=int, metavar="PORT", help="a TCP port on 127.0.0.1; 0 takes a free one"
    )
    line.add_argument("--stdio", action="store_true", help="standard input and output")
    parser.add_argument("--baud", type=int, default=DEFAULT_BAUD)
    parser.add_argument(
        "--modbus", metavar="[HOST:]PORT", help="also serve Modbus TCP, on 127.0.0.1 unless HOST is given"
    )
    options = parser.parse_args(argv)
    try:
        gateway = load_gateway(options.folder)
        with contextlib.nullcontext() if options.modbus is None else _modbus(gateway, options.modbus):
            if options.stdio:
                _serve_stdio(gateway)
            elif options.listen is not None:
                _serve_loopback(gateway, options.listen)
            else:
                _serve_port(gateway, options.port, options.baud)
    except RigwatchError as error:
        parser.exit(error.exit_status, f"error: {error}\n")
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
