"""The device's side of the protocol in Python, deciding with onnxruntime."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Singles
from ...core.errors import InputError
from ...core.features.compute import compute_feature
from ...core.models.detector import Detector
from ...core.models.tree import singles
from ...core.monitor import Monitor
from ...core.runtime import VoteCounter
from ...core.workspace.files import digest
from ..link.protocol import (
    NO_SUSPECT,
    OF_THE_FLAG,
    REPLY,
    VERSION,
    WORD,
    Capability,
    Decision,
    Encoding,
    FlagIdentity,
    Frame,
    Identity,
    Kind,
    Remarks,
    Result,
    Status,
    is_step,
)
from ..runtime.sensor_limits import FailedInput, as_on_device, check_features, check_samples
from ..runtime.streams import device_channels, further_recipes
from ..runtime.tables import has_remarks

BOARD = "onnx"
FLAG_SUFFIX = ".unfamiliar.onnx"
BUFFER = 2048
"""Half of what Linux keeps for a serial port."""
MOST_SAMPLES = 1 << 24
"""Per channel and cycle: samples are kept until the cycle ends, which a faulty host may never say."""
_FEATURES_PER_REPLY = 16
_NO_CYCLE_YET = Status("warming", False, False, False, False, 0, (), 0, 0, 0.0, 0, 0)


def gateway_hash(monitors: Sequence[Monitor]) -> str:
    """What a gateway reports as its image's hash. Nothing but its `monitors` goes into it."""
    flags = [one.unfamiliar.id for one in monitors if one.unfamiliar]
    return digest([BOARD, [[one.id, one.config_id, one.recipe_id] for one in monitors], *flags])[:16]


def _load(detector: Detector, model: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"{model}: cannot load it ({error}). Build for the onnx board again.") from error
    stamp = session.get_modelmeta().custom_metadata_map
    if (stamp.get("id"), json.loads(stamp.get("features", "[]"))) != (detector.id, list(detector.features)):
        raise InputError(
            f"{model}: is not the model of monitor {detector.id}. Build for the onnx board again."
        )
    return session


class OnnxDetector:
    """One model and its state."""

    def __init__(self, monitor: Monitor, model: Path) -> None:
        flag = monitor.unfamiliar
        self._model = _load(monitor, model)
        self._flag = flag and _load(flag, model.with_suffix(FLAG_SUFFIX))
        self.flag_features = len(flag.features) if flag else 0
        self.monitor = monitor
        self.features = np.full(len((flag or monitor).features), np.nan, np.float32)
        self.clear()

    def clear(self) -> None:
        self.tally, self.last = VoteCounter(self.monitor.runtime), _NO_CYCLE_YET
        self.fed_at, self.remarks = time.monotonic(), Remarks()

    def acknowledge(self, held: bool = False) -> None:
        self.tally.acknowledge(held)
        if held:
            return
        if self.last.sensor_faults or self.tally.state == "warming":  # time for the machine to start again
            self.fed_at = time.monotonic()
        self.last = replace(self.last, sensor_faults=())

    def mind_timeout(self) -> None:
        """Report a sensor fault if no cycle has come for too long."""
        timeout = self.monitor.runtime.timeout
        if timeout and time.monotonic() - self.fed_at > timeout and not self.last.sensor_faults:
            self.tally.time_out()
            self.last = replace(self.last, sensor_faults=("no_cycles",), suspect=NO_SUSPECT)

    def decide(self, row: Singles) -> Decision:
        began = time.perf_counter_ns()
        score, alarm = self._model.run(["score", "alarm"], {"features": row[None]})
        return Decision(int(score.view(np.uint32)[0]), bool(alarm[0]), _micros_since(began))

    def conclude(self, row: Singles, finding: FailedInput | None, names: Sequence[str], began: int) -> None:
        """The `row` may go on with the flag's further features."""
        own, raised = row[: len(self.monitor.features)], self.tally.alarms
        decision = self.decide(own)
        self.tally.add(decision.alarm, finding is not None)
        self.fed_at = time.monotonic()
        self.last = replace(
            self.last,
            alarm=decision.alarm,
            score=decision.score,
            sensor_faults=finding.faults if finding else (),
            suspect=names.index(finding.name) if finding else self.last.suspect,
            cycles=(self.last.cycles + 1) & 0xFFFFFFFF,
            micros=_micros_since(began),
        )
        unfamiliar, (_, cycles, moved) = None, self.remarks
        if self._flag and len(row) == self.flag_features and finding is None:
            unfamiliar = bool(self._flag.run(["alarm"], {"features": row[None]})[0][0])
        if self.tally.alarms != raised:
            (moves,) = self.monitor.moved([own])
            moved = tuple((self.monitor.features.index(name), size) for name, size in moves)
        self.remarks = Remarks(unfamiliar, (cycles + bool(unfamiliar)) & 0xFFFFFFFF, moved)


class Gateway:
    def __init__(self, detectors: Sequence[OnnxDetector]) -> None:
        self._detectors = detectors
        self._channels = device_channels([detector.monitor for detector in detectors])
        most_features = max(len(detector.features) for detector in detectors)
        self._max_payload = max(240, WORD.size + 4 * most_features)
        self._restart()

    def _restart(self) -> None:
        self._session = self._next_step = 0
        self._fed = False
        self._clear()

    def _clear(self) -> None:
        self._samples: list[bytearray] | None = None
        for detector in self._detectors:
            detector.clear()

    @property
    def monitors(self) -> list[Monitor]:
        """By detector."""
        return [detector.monitor for detector in self._detectors]

    def statuses(self) -> list[Status]:
        """Each detector's, for the bus. A gateway's sensors are the host that feeds it, once one does."""
        statuses = [Status.unpack(self._status(detector)) for detector in self._detectors]
        return statuses if self._fed else [status.without_sensors() for status in statuses]

    def alarms(self) -> list[int]:
        """How often each detector's vote has raised `fault`."""
        return [detector.tally.alarms for detector in self._detectors]

    def acknowledge(self, detector: int, held: bool = False) -> None:
        """Release one `detector`, or only its latch if its coil is `held`."""
        self._detectors[detector].acknowledge(held)

    def answer(self, request: Frame) -> Frame | None:
        """The reply to an intact frame, if it gets one."""
        if request.kind & REPLY or len(request.payload) > self._max_payload:
            return None
        outcome = self._handle(request)
        if outcome is None:
            return None
        result, payload = (outcome, b"") if isinstance(outcome, Result) else (Result.DONE, outcome)
        return request._replace(kind=request.kind | REPLY, result=result, payload=payload, version=VERSION)

    def _handle(self, request: Frame) -> Result | bytes | None:
        if request.version != VERSION:
            return Result.OTHER_VERSION
        if request.kind == Kind.OPEN and request.session != self._session:
            self._session, self._next_step = request.session, 0
        if request.session == 0 or request.session != self._session:
            return Result.NO_SESSION
        if request.kind == Kind.RESET:
            self._restart()
            return None
        if request.kind == Kind.CLOSE:
            self._session = 0
        if request.kind in (Kind.OPEN, Kind.CLOSE):
            return Result.DONE
        if request.kind == Kind.IMAGE:
            return bytes.fromhex(gateway_hash(self.monitors))
        if (result := self._examine(request)) != Result.DONE:
            return result
        return self._answer_step(request) if is_step(request.kind) else self._answer_question(request)

    def _examine(self, request: Frame) -> Result:
        in_range, payload = request.detector < len(self._detectors), request.payload
        row = 4 * len(self._detectors[request.detector].monitor.features) if in_range else 0
        lengths: dict[int, int] = {Kind.IDENTIFY: 0, Kind.STATUS: 0, Kind.DECIDE: row, Kind.FEED: 2 + row}
        lengths[Kind.RECIPE] = 0
        if in_range and len(payload) == 2 + 4 * len(self._detectors[request.detector].features):
            lengths[Kind.FEED] = len(payload)
        lengths |= dict.fromkeys([Kind.CLEAR, Kind.ACKNOWLEDGE], 2)
        if self._channels:
            lengths |= dict.fromkeys([Kind.FEATURES, Kind.CYCLE_START, Kind.CYCLE_END], 2)
        if self._channels and request.kind == Kind.SAMPLES:
            sound = len(payload) >= 4 and payload[2] < len(self._channels) and payload[3] <= Encoding.INT16
            sound = sound and len(payload) % Encoding(payload[3]).size == 0
        elif request.kind in lengths:
            sound = len(payload) == lengths[request.kind]
        else:
            return Result.UNSUPPORTED
        return Result.DONE if sound and in_range else Result.MALFORMED

    def _answer_question(self, request: Frame) -> bytes:
        detector = self._detectors[request.detector]
        if request.kind == Kind.DECIDE:
            return detector.decide(np.frombuffer(request.payload, "<f4")).pack()
        if request.kind == Kind.FEATURES:
            (first,) = WORD.unpack(request.payload)
            count = detector.flag_features if first >= OF_THE_FLAG else len(detector.monitor.features)
            return (
                detector.features[first % OF_THE_FLAG : count][:_FEATURES_PER_REPLY].astype("<f4").tobytes()
            )
        if request.kind == Kind.RECIPE:
            flag = detector.monitor.unfamiliar
            further = FlagIdentity(flag.id, len(flag.features)).pack() if flag else b""
            return bytes.fromhex(detector.monitor.recipe_id) + further
        if request.kind == Kind.STATUS:
            return self._status(detector)
        return Identity(
            id=detector.monitor.id,
            config_id=detector.monitor.config_id,
            features=len(detector.monitor.features),
            buffer=BUFFER,
            max_payload=self._max_payload,
            capabilities=Capability.DECIDE
            | Capability.STATE
            | (Capability.SAMPLES if self._channels else 0)
            | (Capability.REMARKS if has_remarks(self.monitors) else 0),
            detectors=len(self._detectors),
            channels=len(self._channels),
            board=BOARD,
        ).pack()

    def _answer_step(self, request: Frame) -> Result | bytes:
        detector = self._detectors[request.detector]
        ahead = (WORD.unpack_from(request.payload)[0] - self._next_step) & 0xFFFF
        if ahead == 0:
            self._next_step = (self._next_step + 1) & 0xFFFF
            self._take_step(request.kind, detector, request.payload[WORD.size :])
        elif ahead < 0x8000:
            return Result.TOO_EARLY
        return b"" if request.kind == Kind.SAMPLES else self._status(detector)

    def _take_step(self, kind: int, detector: OnnxDetector, payload: bytes) -> None:
        self._fed |= kind != Kind.ACKNOWLEDGE
        if kind == Kind.ACKNOWLEDGE:
            detector.acknowledge()
        elif kind == Kind.CLEAR:
            self._clear()
        elif kind == Kind.FEED:
            monitor, row, began = detector.monitor, np.frombuffer(payload, "<f4"), time.perf_counter_ns()
            own = row[: len(monitor.features)]
            finding = None if monitor.recipe else check_features(monitor.runtime, monitor.features, own)
            detector.conclude(row, finding, monitor.features, began)
        elif kind == Kind.CYCLE_START:
            self._samples = [bytearray() for _ in self._channels]
        elif self._samples is not None and kind == Kind.SAMPLES:
            kept = self._samples[payload[0]]
            kept += singles(np.frombuffer(payload[2:], Encoding(payload[1]).dtype)).tobytes()
            if len(kept) > 4 * MOST_SAMPLES:
                kept[4 * MOST_SAMPLES - 4 :] = singles(np.nan).tobytes()  # so that it reads as missing
        elif self._samples is not None:
            self._end_cycle(self._samples)
            self._samples = None

    def _end_cycle(self, kept: Sequence[bytearray]) -> None:
        began = time.perf_counter_ns()
        samples = {
            name: as_on_device(np.frombuffer(data, np.float32))
            for name, data in zip(self._channels, kept, strict=True)
        }
        for detector in self._detectors:
            recipes = detector.monitor.recipe or ()
            every = (*recipes, *further_recipes(detector.monitor))
            detector.features = singles([compute_feature(samples[one.channel], one) for one in every])
            finding = check_samples(detector.monitor.runtime, recipes, samples)
            detector.conclude(detector.features, finding, self._channels, began)

    def _status(self, detector: OnnxDetector) -> bytes:
        for other in self._detectors:
            other.mind_timeout()
        tally, pin = detector.tally, any(other.tally.pin for other in self._detectors)
        remarks = (
            detector.remarks._replace(unfamiliar=None) if detector.last.sensor_faults else detector.remarks
        )
        return replace(
            detector.last,
            state=tally.state,
            latched=tally.latched,
            votes=tally.votes,
            pin=pin,
            fed_by_host=self._fed,
            remarks=remarks if has_remarks(self.monitors) else None,
        ).pack()


def _micros_since(began: int) -> int:
    return min((time.perf_counter_ns() - began) // 1000, 0xFFFFFFFF)
