"""`hil/result.json`: what one run of the harness found."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from ..core.text import count
from ..core.validation.changes import Change, ChangedCase, RateChange
from ..core.validation.measuring import RateResult
from ..core.verdict import Judgement, Verdict, worst
from ..core.workspace.records import Record, Stored

CheckName = Literal[
    "link", "identity", "agreement", "generated", "bands", "latency", "baseline",
    "replay", "sensor_faults", "debouncing", "reset", "modbus", "sampling", "pins",
    "cut_loop", "late_loop", "cut_gate", "stuck_gate", "bounce", "pause", "wrap", "power_cut", "watchdog",
    "no_sensors", "unfamiliar", "moved",
]  # fmt: skip
CheckStatus = Verdict | Literal["SKIPPED"]


class Check(Record):
    name: CheckName
    status: CheckStatus
    detail: str


def verdict_of(checks: Iterable[Check]) -> Verdict:
    return worst(check.status for check in checks if check.status != "SKIPPED")


def flat_settings(name: str, settings: Record | None) -> dict[str, str]:
    """Each value of the `settings` as text, by its dotted key under this `name`."""
    flat, waiting = {name: "none" if settings is None else "set"}, []
    waiting += [(name, settings.model_dump(mode="json"))] if settings else []
    for place, table in waiting:
        for key, value in table.items():
            # A wiring's cycle has other keys in each of its forms, so it is one value.
            if isinstance(value, dict) and key != "cycle":
                waiting.append((f"{place}.{key}", value))
            elif isinstance(value, dict):
                flat[f"{place}.{key}"] = ", ".join(f"{own} = {one}" for own, one in value.items() if one)
            else:
                flat[f"{place}.{key}"] = "none" if value is None else json.dumps(value)
    return flat


class Answer(Record):
    score: str
    """As text, since a faulty device can send what JSON cannot hold."""
    alarm: bool


class Difference(Record):
    """A case on which the device and the host disagree."""

    case: str
    generated: bool
    values: dict[str, str]
    host: Answer
    device: Answer
    path: tuple[str, ...]
    """The host's way through the model."""
    hint: str = ""

    def lines(self) -> list[str]:
        answers = (
            f"{who} score {answer.score}, {'alarm' if answer.alarm else 'no alarm'}"
            for who, answer in (("host", self.host), ("device", self.device))
        )
        values = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        details = [values, *self.path, *([self.hint] if self.hint else [])]
        return [f"{self.case}: {'; '.join(answers)}", *(f"  {line}" for line in details)]


class Latency(Record):
    """Microseconds for one decision, by the device's own clock."""

    median: int
    worst: int
    budget: float | None = None


class BaselineComparison(Record):
    """This run beside a baseline, on the same cases."""

    run: str
    id: str
    firmware_only: bool
    """The same monitor and the same values, so the bands say nothing new and do not gate."""
    tpr: RateChange | None
    fpr: RateChange | None
    changed: int
    cases: tuple[ChangedCase, ...]
    """The first of them, the worse ones first. `cases.csv` has all, under `baseline_alarm`."""
    resources: dict[str, Change]
    """`flash`, `ram` and `stack` in bytes and `latency` in microseconds, where both runs know them."""
    new_cases: int = 0
    """Those that were recorded after the baseline, and so are not compared."""
    settings: tuple[str, ...] = ()
    """In words, each key of the runtime settings, the wiring or Modbus that has changed."""
    voted_changed: int = 0
    """The cases after which the vote gives another answer."""
    voted_tpr: RateChange | None = None
    voted_fpr: RateChange | None = None


class PinAlarms(Record):
    """What the alarm pin itself gave. It serves all detectors, and under a vote whole runs count."""

    counted: Literal["cycle", "run"]
    faulty: int
    caught: int
    healthy: int
    false: int

    def describe(self) -> str:
        """As a sentence."""
        where = "in" if self.counted == "run" else "after"
        if not self.faulty:
            healthy = count(self.healthy, f"healthy {self.counted}")
            return f"The pin gave the alarm {where} {self.false:,} of {healthy}."
        caught = f"{self.caught:,} of {count(self.faulty, f'faulty {self.counted}')}"
        return (
            f"The pin gave the alarm {where} {caught}, and {self.false:,} of {self.healthy:,} healthy ones."
        )


class PinRates(Record):
    """What came of playing the test's recordings into the inputs. TPR and FPR are of single cycles."""

    cycles: int
    seconds: float
    """Of signal."""
    tpr: RateResult
    fpr: RateResult
    not_found: int
    """Cycles on which the trigger does not fire. They count as raising no alarm."""
    unlike_recorded: int
    """Answers that are not the host's on the recordings."""
    unlike_converted: int
    """Answers that are not the host's on what was played, at any phase of the timer."""
    sensor_faults: int = 0
    """Cycles that failed a sensor check. They count as alarms if that raises the pin."""
    from_pin: bool = False
    """Whether TPR and FPR were read at the pin. If it cannot show single cycles, the link told them."""
    at_pin: PinAlarms | None = None
    """Null for a heartbeat."""
    clock_error: float = 0.0
    reference_error: float = 0.0
    """The shares that were played, with either sign."""

    def describe(self) -> str:
        """In a few lines."""
        rates = (
            f"{name} {rate.value:.3f}" + ("" if rate.low is None else f" ({rate.low:.3f} to {rate.high:.3f})")
            for name, rate in (("TPR", self.tpr), ("FPR", self.fpr))
            if rate.value is not None
        )
        missed = f" The trigger does not find {count(self.not_found, 'cycle')}." if self.not_found else ""
        missed += f" Sensor faults: {self.sensor_faults:,}." if self.sensor_faults else ""
        source = "read at the pin" if self.from_pin else "as the device reports them"
        lines = [
            self.at_pin.describe() if self.at_pin and not self.from_pin else "",
            f"Single cycles, {source}: {', '.join(rates)}.",
            f"Played: {count(self.cycles, 'cycle')} in {self.seconds:,.0f} s, with the clock "
            f"{100 * self.clock_error:.2g}% and the reference {100 * self.reference_error:.2g}% off.",
            f"Answers unlike the host's: {self.unlike_recorded:,} on the recordings, and "
            f"{self.unlike_converted:,} on what was played.{missed}",
        ]
        return "\n".join(filter(None, lines))


class DetectorResult(Judgement):
    """`verdict` covers every check; `cases` counts only labelled cases."""

    id: str
    config_id: str
    fault: str | None = None
    mismatches: int
    """Labelled and generated cases on which the device's score or alarm is not the host's."""
    generated: int
    holdout_reused: bool
    data: str | None = None
    """What `--data` named; null for the held-out runs."""
    cases_id: str
    """Names the cycles, with their labels and runs, whichever features are read of them."""
    data_sha256: str
    monitor_sha256: str
    checks: tuple[Check, ...]
    differences: tuple[Difference, ...] = ()
    latency: Latency | None = None
    baseline: BaselineComparison | None = None
    pins: PinRates | None = None
    runtime: dict[str, str] = Field(default_factory=dict)
    """The monitor's runtime settings, by their keys in a study."""
    voted_alarms: str = ""
    """A digit for each labelled case: whether the device's answers in its run reach the vote by then."""

    def check(self, name: CheckName) -> Check:
        """One that was not run is SKIPPED."""
        absent = Check(name=name, status="SKIPPED", detail="Not run.")
        return next((check for check in self.checks if check.name == name), absent)

    def evidence_for(self, check: Check) -> list[str]:
        """The lines that explain this check's differing cases."""
        own = (
            one for one in self.differences if check.name == ("generated" if one.generated else "agreement")
        )
        return [line for difference in own for line in difference.lines()]

    def explanation(self, check: Check) -> str:
        return "\n".join([check.detail, *self.evidence_for(check)])


class ImageRecord(Record):
    sha256: str
    flash: int | None = None
    ram: int | None = None
    stack: int | None = None
    id: str | None = None
    """The hash that the device reports."""
    options: dict[str, str] = Field(default_factory=dict)
    """What reads the sensors, and each key of the wiring and of Modbus."""


class DeviceRecord(Record):
    name: str | None = None
    """In a rig file."""
    board: str | None = None
    port: str | None = None
    kind: Literal["emulated", "hardware", "unknown"] = "unknown"
    emulator: str | None = None
    ids: tuple[str, ...] = ()
    """The monitors that the handshake named."""
    image: ImageRecord | None = None
    """Known if this run emulated or flashed it, or if the device reports the hash of the workspace's."""
    link: dict[str, int] = Field(default_factory=dict)

    @property
    def like(self) -> str:
        """The same for devices whose sizes and clocks can be compared."""
        return f"{self.board}/{self.emulator or 'port'}"

    def describe(self) -> str:
        board = self.board or "device"
        if self.kind == "emulated":
            return f"emulated {board}" + (f" ({self.emulator})" if self.emulator not in (None, board) else "")
        return f"{board} hardware" if self.kind == "hardware" else f"{board}, possibly emulated"


class Options(Record):
    """The switches that decide what a verdict covers."""

    full: bool = False
    pins: bool = False
    one_sided: bool = False
    strict: bool = False


class HilResult(DetectorResult, Stored):
    """With several faults or devices, the top level repeats the worst, and sums `mismatches`."""

    run: str
    """The folder under `hil/runs/`."""
    started: str
    seconds: float
    version: str = ""
    """The release of rigwatch that ran the test."""
    options: Options = Options()
    emulated: bool
    """False only where the device is known to be hardware; `device.kind` says more."""
    device: DeviceRecord
    faults: dict[str, DetectorResult] = Field(default_factory=dict)
    devices: dict[str, "HilResult"] = Field(default_factory=dict)

    def detectors(self) -> list[DetectorResult]:
        return list(self.faults.values()) or [self]

    def device_results(self) -> list["HilResult"]:
        return list(self.devices.values()) or [self]

    def detector_line(self, detector: DetectorResult) -> str:
        """The verdict on one of this device's detectors, with all that qualifies it."""
        parts = [
            Judgement.line(detector),
            f"{detector.mismatches:,} mismatch{'' if detector.mismatches == 1 else 'es'}",
            self.device.describe(),
            *self._caveats([detector]),
        ]
        return "; ".join(parts)

    def _caveats(self, detectors: Sequence[DetectorResult]) -> list[str]:
        ungated = any(
            one.baseline and one.baseline.firmware_only and one.check("bands").status == "SKIPPED"
            for one in detectors
        )
        restarts = sum(one.device.link.get("reboots", 0) for one in self.device_results())
        skipped = [one for one in detectors if one.check("pins").status == "SKIPPED"]
        path = "inconclusive" if all(one.pins for one in skipped) else "not tested"
        return [
            *([f"sensor path {path}"] if skipped else []),
            *(["firmware-only change, bands not met"] if ungated else []),
            *(["holdout reused"] if any(one.holdout_reused for one in detectors) else []),
            *([count(restarts, "unasked restart")] if restarts else []),
        ]

    def line(self) -> str:
        if not (self.devices or self.faults):
            return self.detector_line(self)
        parts = ", ".join(f"{name} {part.verdict}" for name, part in (self.devices or self.faults).items())
        kinds = ", ".join(dict.fromkeys(device.device.describe() for device in self.device_results()))
        standing = f"requirement {self.standing}; evidence {self.evidence}"
        standing += "; no TPR promised" if self.healthy_only else ""
        standing += "; simulated data" if self.simulated else ""
        caveats = self._caveats([one for device in self.device_results() for one in device.detectors()])
        return "; ".join([f"{self.verdict}: the worst of {parts}", standing, kinds, *caveats])
