"""Requests over an unreliable byte stream: pipelined, retried, and answered once each, in order.

A serial line keeps its order, and every transmission has a sequence number of its own. So a reply shows
that all earlier transmissions have left the device's buffer, and that the unanswered ones are lost. Most
losses are thus repaired without waiting for a timeout.
"""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import DeviceError
from .port import Port
from .protocol import REPLY, VERSION, WORD, Frame, Kind, Result, Splitter, is_step

SMALLEST_BUFFER = 32
"""Every device holds this much, so a host may send it before the handshake."""
_LOOKAHEAD = 256
_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 1.0


class SessionLostError(DeviceError):
    """The device has forgotten this host: it restarted, or another host took it over."""


class RefusedError(DeviceError):
    """The device understood a frame and would not act on it."""

    def __init__(self, message: str, result: int) -> None:
        super().__init__(message)
        self.result = result


class Request(NamedTuple):
    kind: int
    detector: int = 0
    payload: bytes = b""
    """For a step, without its number."""


@dataclass
class Counters:
    """What the link has been through. A busy host may retry on a clean link, which is harmless."""

    requests: int = 0
    retries: int = 0
    corrupt_frames: int = 0
    stale_frames: int = 0
    reboots: int = 0


@dataclass(eq=False, slots=True)
class _Job:
    request: Request
    reply: bytes | None = None
    due: bool = True
    sequence: int | None = None
    """That of its latest transmission."""


class _Transmission(NamedTuple):
    job: _Job
    end: int
    """How many bytes the link has sent once this one is out."""
    at: float


class Link:
    def __init__(self, port: Port, timeout: float) -> None:
        self.port = port
        self.timeout = timeout
        self.buffer = SMALLEST_BUFFER
        self.counters = Counters()
        self.on_data: Callable[[Frame], None] | None = None
        """Takes the frames of a stream, whether they come unasked or as replies to STREAM."""
        self._splitter = Splitter()
        self._session = self._sequence = self._step = 0
        self._in_flight: dict[int, _Transmission] = {}
        self._unsent = bytearray()
        self._sent = self._allowed_from = 0
        self._round_trip = 0.05

    @property
    def session(self) -> int:
        """Its token, which changes when the device restarts."""
        return self._session

    def new_session(self) -> None:
        """Take a new token, so that nothing from before can pass for a reply. OPEN must follow."""
        previous = self._session
        while self._session == previous:
            self._session = new_token()
        self._step = 0
        self._in_flight.clear()
        self._unsent[:] = b"\0"  # ends whatever the device has half received
        self._allowed_from = self._sent

    def ask(self, request: Request, timeout: float | None = None) -> bytes:
        (reply,) = self.exchange([request], timeout)
        return reply

    def tell(self, request: Request) -> None:
        """Send a request once, without waiting for its reply."""
        self._queue(_Job(request))
        self._write(len(self._unsent))

    def exchange(self, requests: Iterable[Request], timeout: float | None = None) -> Iterator[bytes]:
        """The payload of each reply. The link is dead if the next takes longer than `timeout` seconds."""
        timeout = self.timeout if timeout is None else timeout
        coming = map(self._job, requests)
        jobs: deque[_Job] = deque()
        self._fill(jobs, coming)
        while jobs:
            began, wait = time.monotonic(), self._first_wait()
            retry_at, corrupt = began + wait, self.counters.corrupt_frames
            while jobs[0].reply is None:
                self._collect(jobs)
                now = time.monotonic()
                if jobs[0].reply is None and now - began >= timeout:
                    raise self._dead(timeout, self.counters.corrupt_frames - corrupt)
                if jobs[0].reply is None and now >= retry_at:
                    self._probe(jobs[0])
                    wait = max(wait, min(2 * wait, _LONGEST_WAIT, timeout / 8))
                    retry_at = now + wait
                self._fill(jobs, coming)
            reply = jobs[0].reply
            jobs.popleft()
            self._fill(jobs, coming)
            yield reply

    def listen(self) -> None:
        """Wait a moment for frames that come unasked."""
        self._collect(deque())

    def _job(self, request: Request) -> _Job:
        self.counters.requests += 1
        if is_step(request.kind):
            request = request._replace(payload=WORD.pack(self._step) + request.payload)
            self._step = (self._step + 1) & 0xFFFF
        return _Job(request)

    def _first_wait(self) -> float:
        on_the_wire = (
            10 * min(self.buffer, self._sent + len(self._unsent) - self._allowed_from) / self.port.baud
        )
        return min(max(_SHORTEST_WAIT, 3 * self._round_trip), _LONGEST_WAIT) + on_the_wire

    def _fill(self, jobs: deque[_Job], coming: Iterator[_Job]) -> None:
        """Send as many bytes as the device's buffer is sure to hold, even if they end within a frame."""
        room = self._allowed_from + self.buffer - self._sent
        again = (job for job in tuple(jobs) if job.due and job.reply is None)
        while len(self._unsent) < room or not jobs:
            job = next(again, None)
            if job is None:
                if len(jobs) >= _LOOKAHEAD or (job := next(coming, None)) is None:
                    break
                jobs.append(job)
            self._queue(job)
        oldest = next(iter(self._in_flight.values()), None)
        # Nothing would make room for a frame that is longer than the buffer.
        self._write(max(room, oldest.end - self._sent) if oldest else room)

    def _queue(self, job: _Job) -> None:
        self.counters.retries += job.sequence is not None
        job.due, job.sequence = False, self._sequence
        self._sequence = (self._sequence + 1) & 0xFFFF
        kind, detector, payload = job.request
        self._unsent += Frame(kind, detector, self._session, job.sequence, payload).encode()
        self._in_flight[job.sequence] = _Transmission(job, self._sent + len(self._unsent), time.monotonic())

    def _write(self, most: int) -> None:
        if most > 0 and self._unsent:
            data = bytes(self._unsent[:most])
            del self._unsent[:most]
            self._sent += len(data)
            self.port.write(data)

    def _probe(self, job: _Job) -> None:
        """After a silence, repeat just one request: a slow device may still hold all the others."""
        self.port.note("no reply; asking again")
        self._unsent += b"\0"
        self._queue(job)
        self._write(len(self._unsent))

    def _collect(self, jobs: deque[_Job]) -> None:
        for chunk in self._splitter.feed(self.port.read()):
            frame = Frame.decode(chunk)
            if frame and self._carries_data(frame) and self.on_data:  # also a reply that a retry overtook
                (sequence,) = WORD.unpack_from(frame.payload)
                self.on_data(frame._replace(sequence=sequence, payload=frame.payload[WORD.size :]))
            if frame is None:
                self.counters.corrupt_frames += 1
                self.port.note(f"skipped {len(chunk)} bytes that are not a frame")
            elif frame.session == self._session and frame.kind == Kind.DATA | REPLY:
                if self.on_data is not None:
                    self.on_data(frame)
            elif self._is_awaited(frame):
                self._settle(frame, jobs)
            else:
                self.counters.stale_frames += 1
                self.port.note("skipped a frame that answers no open request")

    def _carries_data(self, frame: Frame) -> bool:
        is_stream = (frame.session, frame.kind) == (self._session, Kind.STREAM | REPLY)
        return is_stream and len(frame.payload) >= WORD.size

    def _is_awaited(self, frame: Frame) -> bool:
        sent = self._in_flight.get(frame.sequence)
        if sent is None or frame.session != self._session:
            return False
        return (frame.kind, frame.detector) == (sent.job.request.kind | REPLY, sent.job.request.detector)

    def _settle(self, frame: Frame, jobs: deque[_Job]) -> None:
        while (sequence := next(iter(self._in_flight))) != frame.sequence:
            lost = self._in_flight.pop(sequence).job
            lost.due |= lost.sequence == sequence
        job, self._allowed_from, sent_at = self._in_flight.pop(sequence)
        self._round_trip += (time.monotonic() - sent_at - self._round_trip) / 8
        if job not in jobs:
            return
        if frame.result == Result.DONE and frame.version == VERSION:
            job.reply = frame.payload
        elif frame.result != Result.TOO_EARLY:
            raise self._refusal(frame)
        elif job.sequence == sequence:  # a step before it was lost, so those after it are early too
            for later in tuple(jobs)[jobs.index(job) :]:
                later.due = True

    def _refusal(self, frame: Frame) -> DeviceError:
        url, kind = self.port.url, frame.kind & ~REPLY
        name = next((known.name for known in Kind if known == kind), f"{kind:#04x}")
        if frame.version != VERSION or frame.result == Result.OTHER_VERSION:
            reason = f"speaks protocol version {frame.version}, not {VERSION}. Upgrade rigwatch"
        elif frame.result == Result.NO_SESSION:
            causes = "its own code for a hang" if self.port.line.emulated else "its power and its watchdog"
            return SessionLostError(
                f"{url}: the device restarted, or another program took it over, and its state is lost. "
                f"Check {causes}, then try again."
            )
        elif frame.result == Result.UNSUPPORTED:
            reason = f"says that {name} is unsupported. Flash firmware that offers it"
        else:
            reason = f"refused {name} as malformed. Check that it runs this monitor"
        return RefusedError(f"{url}: the device {reason}.", frame.result)

    def _dead(self, timeout: float, corrupt: int) -> DeviceError:
        advice = self.port.silence(garbled=corrupt > 0)
        return DeviceError(f"{self.port.url}: no reply within {timeout:.3g} s; {advice}.")


def new_token() -> int:
    return 1 + secrets.randbelow(0xFFFF)
