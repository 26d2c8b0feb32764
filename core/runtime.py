"""What a device does around the stateless decision: debouncing, warm-up and sensor checks."""

from collections import deque
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .models.tree import FLOAT32_MAX
from .workspace.records import Record

State = Literal["warming", "ok", "fault", "sensor_fault"]
SensorFault = Literal["missing", "stuck", "out_of_range", "no_cycles", "too_long", "gate", "no_sensors"]
RestartCause = Literal["unknown", "power", "pin", "watchdog", "software", "brownout", "no_clock"]
Output = Literal["alarm", "healthy", "heartbeat"]
MAX_WINDOW = 32

Reading = Annotated[float, Field(ge=-FLOAT32_MAX, le=FLOAT32_MAX)]


class Limits(Record):
    """What a working sensor delivers in one cycle, in calibrated units. Null leaves a check out."""

    low: Reading | None = None
    high: Reading | None = None
    min_span: Annotated[Reading, Field(ge=0)] | None = None
    """A channel is stuck if its maximum less its minimum is below this."""
    min_samples: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """A channel with fewer is missing; it always needs 2. For a ready feature, 1 means: not NaN."""
    max_samples: Annotated[int, Field(ge=2, lt=2**31)] | None = None
    """A cycle with more of this channel's samples, within its slice or not, is too long."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("low must not be above high")
        if self.max_samples is not None and (self.min_samples or 0) > self.max_samples:
            raise ValueError("min_samples must not be above max_samples")
        return self


class RuntimeSettings(Record):
    """The `[runtime]` table of a study."""

    votes: Annotated[int, Field(ge=1)] = 1
    window: Annotated[int, Field(ge=1, le=MAX_WINDOW)] = 1
    """The state is `fault` when `votes` of the last `window` cycles alarmed."""
    warmup: Annotated[int, Field(ge=0, le=0xFFFF)] = 0
    """Cycles after a reset that do not vote."""
    latch: bool = True
    """Whether `fault` stays until it is acknowledged."""
    pin_on_sensor_fault: bool = True
    """Whether `sensor_fault` raises the alarm pin too, so that a blind monitor does not look content."""
    learn_limits: bool = True
    """Whether limits that the study leaves out are taken from the training data."""
    limits: dict[str, Limits] = Field(default_factory=dict)
    """By channel; for a ready table, by feature."""
    output: Output = "healthy"
    """`healthy`, `heartbeat`: the pin is high, or beats, while all is well. `alarm`: it is high otherwise."""
    timeout: Annotated[float, Field(gt=0, le=1e8)] | None = None
    """Seconds without a cycle after which the state is `sensor_fault`."""
    storage: bool | None = None
    """Whether the latch, the counters and the trims outlast a power cut; by default, if the board can."""
    missed_cycles: Annotated[int, Field(ge=0, le=255)] = 4
    """So many strokes in a row that the gate does not signal are a sensor fault; 0 leaves the check out."""

    @model_validator(mode="after")
    def _can_alarm(self) -> Self:
        if self.votes > self.window:
            raise ValueError(f"votes ({self.votes}) must not exceed window ({self.window})")
        return self


class VoteCounter:
    """One detector's state from cycle to cycle: the reference for `rw_monitor.c`.

    With `keeps_votes`, an acknowledgement releases only the latch, as in firmware that gives no image hash.
    """

    def __init__(self, settings: RuntimeSettings, keeps_votes: bool = False) -> None:
        self._settings, self._keeps_votes = settings, keeps_votes
        self._history: deque[bool] = deque(maxlen=settings.window)
        self._warmed = 0
        self._sensor_fault = False
        self.latched = False
        self.alarms = 0
        """How often the vote has raised `fault`."""

    def add(self, alarm: bool, sensor_fault: bool = False) -> State:
        """Count a cycle. One with a sensor fault neither votes nor counts as warm-up."""
        self._sensor_fault = sensor_fault
        if sensor_fault:
            return self.state
        if self._warmed < self._settings.warmup:
            self._warmed += 1
        else:
            was_raised = self.state == "fault"
            self._history.append(bool(alarm))
            self.latched |= self._settings.latch and self.votes >= self._settings.votes
            self.alarms += self.state == "fault" and not was_raised
        return self.state

    def time_out(self) -> State:
        """No cycle has come for too long. With a timeout, that is a sensor fault until one does."""
        self._sensor_fault |= self._settings.timeout is not None
        return self.state

    def acknowledge(self, held: bool = False) -> State:
        """Forget whatever only a cycle could clear, as the pin may keep the machine from making one.

        A button or coil that is `held` frees only the latch, or it would wipe out every alarm as it comes.
        """
        self.latched = False
        if not (held or self._keeps_votes):
            self._sensor_fault = False
            if self.votes >= self._settings.votes:
                self._history.clear()
        return self.state

    @property
    def votes(self) -> int:
        return sum(self._history)

    @property
    def state(self) -> State:
        if self.latched:
            return "fault"
        if self._sensor_fault:
            return "sensor_fault"
        if self.votes >= self._settings.votes:
            return "fault"
        return "ok" if self._history else "warming"

    @property
    def pin(self) -> bool:
        return self.state == "fault" or (self.state == "sensor_fault" and self._settings.pin_on_sensor_fault)


class VoteEffect(Record):
    """Rates of single cycles and of the vote, over the same cycles: those that end a full window."""

    votes: int
    window: int
    cycles: int
    tpr: float | None
    """Like `voted_tpr`, null for a design without faulty cycles."""
    fpr: float
    voted_tpr: float | None
    voted_fpr: float
    independent_fpr: float
    """What the vote would give if false alarms did not come in bursts."""


class SensorEffect(Record):
    """Recorded cycles that fail limits learned without their runs. Each is a false trip."""

    healthy_cycles: int
    healthy_trips: int
    fault_cycles: int
    fault_trips: int
    """Cycles of a real fault that would be reported as a sensor's instead."""
    unchecked: dict[str, tuple[SensorFault, ...]]
    """The checks that each channel or feature goes without."""


class RuntimeEffect(Record):
    """What the runtime settings do to the design cycles."""

    vote: VoteEffect | None = None
    sensors: SensorEffect | None = None
    notes: tuple[str, ...] = ()
