"""A watcher's news as retained MQTT messages: each detector's state, and whether those are live."""

import contextlib
import logging
import os
import re
import threading
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ...core.errors import DeviceError, InputError
from ...core.spelling import option
from .watcher import Contact, News

PASSWORD_VARIABLE = "RIGWATCH_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 15
_WAIT_SECONDS = 10
_LONGEST_RETRY_SECONDS = 10
_log = logging.getLogger(__name__)


class Broker(NamedTuple):
    """Where to publish, and as whom."""

    host: str
    port: int
    topic: str
    encrypted: bool
    user: str | None
    password: str | None


def parse_broker(url: str) -> Broker:
    """Read `mqtt[s]://[USER@]HOST[:PORT]/TOPIC`. No message repeats the `url`, which may hold a password."""
    try:
        parts = urlsplit(url)
        port, topic = parts.port or _PORTS.get(parts.scheme), unquote(parts.path).strip("/")
    except ValueError:
        port = None
    if port is None or parts.scheme not in _PORTS or not parts.hostname or not topic:
        raise InputError(
            f"{option('mqtt')}: not of the form mqtt://HOST/TOPIC, with a topic of this monitor's own. Give, "
            "say, mqtt://localhost/plant/press1."
        )
    if "#" in url or parts.query or re.search(r"[+#\x00-\x1f]|^\$", topic):
        raise InputError(f"{option('mqtt')}: a topic cannot hold +, # or ?, or start with $. Choose another.")
    password = unquote(parts.password) if parts.password else os.environ.get(PASSWORD_VARIABLE)
    user = unquote(parts.username) if parts.username else None
    return Broker(parts.hostname, port, topic, parts.scheme == "mqtts", user, password)


class Publisher:
    """Keeps the retained messages of a `broker` up to date, across losses of its connection.

    Nothing is queued while the broker is away, where it could later overwrite a newer state. The latest
    message of each topic is sent again on connecting.
    """

    def __init__(self, broker: Broker) -> None:
        if find_spec("paho") is None:
            raise InputError(f'{option("mqtt")}: paho-mqtt is missing. Run: pip install "rigwatch[mqtt]"')
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self._broker, self._name = broker, f"The MQTT broker {broker.host}:{broker.port}"
        self._status = f"{broker.topic}/status"
        self._latest: dict[str, str] = {}
        self._lock = threading.Lock()
        self._answered, self._closing = threading.Event(), False
        self._refusal: str | None = "it does not answer"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._on_connect(
            str(reason) if reason.is_failure else None
        )
        client.on_disconnect = lambda *_: self._on_disconnect()
        client.on_message = lambda _client, _data, message: self._delete_if_left_over(message.topic)
        client.will_set(self._status, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.encrypted:
            client.tls_set()

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """A broker that cannot be used at the start is an error; later it is waited for."""
        try:
            self._client.connect(self._broker.host, self._broker.port, _KEEPALIVE_SECONDS)
        except (OSError, UnicodeError) as error:
            raise DeviceError(f"{self._name} cannot be reached ({error}). Check its address.") from error
        self._client.loop_start()
        try:
            self._answered.wait(_WAIT_SECONDS)
            if self._refusal is not None:
                raise DeviceError(
                    f"{self._name} takes no connection: {self._refusal}. Check the port, the user and "
                    f"{PASSWORD_VARIABLE}."
                )
            yield
        finally:
            self._closing = True
            self._publish({self._status: "offline"})
            self._client.disconnect()
            self._client.loop_stop()

    def tell(self, news: News) -> None:
        """Publish the `news`. The status turns to online only after the states that it vouches for."""
        if isinstance(news, Contact):
            if news.event == "lost":
                self._publish({self._status: "offline"})
            return
        # By number, since a topic named after the monitor would outlive it and go on saying "ok".
        under = f"{self._broker.topic}/detectors"
        messages = {f"{under}/{number}": one.model_dump_json() for number, one in news.items()}
        if self._latest.get(self._status) == "online":
            self._publish(messages)
            return
        # The first look at a device, which may have been flashed meanwhile. An empty message deletes.
        gone = dict.fromkeys(self._latest.keys() - {self._status}, "")
        self._publish(gone | messages | {self._status: "online"})
        self._client.subscribe(f"{under}/+")  # for just long enough to get what earlier runs left
        self._client.unsubscribe(f"{under}/+")

    def _delete_if_left_over(self, topic: str) -> None:
        if topic not in self._latest and topic.rpartition("/")[2].isdecimal():
            self._publish({topic: ""})

    def _publish(self, messages: dict[str, str]) -> None:
        with self._lock:
            for topic, payload in messages.items():
                self._latest[topic] = payload
                self._client.publish(topic, payload, retain=True)

    def _on_connect(self, refusal: str | None) -> None:
        self._refusal = refusal
        with self._lock:
            for topic in sorted(self._latest) if refusal is None else ():  # the status comes last
                self._client.publish(topic, self._latest[topic], retain=True)
        self._answered.set()

    def _on_disconnect(self) -> None:
        if self._refusal is None and not self._closing:
            _log.warning("%s was lost. It will get the latest state when it is back.", self._name)
        self._answered.set()
