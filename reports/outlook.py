"""The figures of the first screen: each as the forecast has it, beside its limit and its chance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..core.advising import how_sure, is_in_doubt
from ..core.monitor import Monitor
from ..core.requirement import USUAL_ASSURANCE
from ..core.text import percent, rough
from ..core.validation.advice import LimitKey, LimitOutlook
from ..core.validation.bands import Estimate
from ..core.verdict import Judgement

_TITLES: dict[LimitKey, str] = {
    "min_tpr": "Caught (TPR)",
    "min_tpr_voted": "Caught after the vote",
    "max_fpr": "False alarms (FPR)",
    "max_fpr_voted": "In alarm after the vote",
    "max_alarms_per_month": "False alarms a month",
}
_BROKEN: dict[LimitKey, str] = {
    "min_tpr": "TPR too low",
    "min_tpr_voted": "too few faults raise the alarm",
    "max_fpr": "FPR too high",
    "max_fpr_voted": "too long in false alarm",
    "max_alarms_per_month": "too many alarms",
}
_SCALES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


@dataclass(frozen=True)
class Readout:
    """One figure of a monitor. `key` names it by the limit that could be set on it."""

    key: LimitKey
    value: float | None
    """None where the recordings cannot tell."""
    spread: Estimate | None
    limit: LimitOutlook | None

    @property
    def title(self) -> str:
        return _TITLES[self.key]

    @property
    def figure(self) -> str:
        if self.value is None:
            return "unknown"
        if self.spread and _only_a_bound(self.key, self.spread):
            return f"0 to {rough(self.spread.high)}"
        return rough(self.value) if self.key == "max_alarms_per_month" else percent(self.value)

    @property
    def range(self) -> str:
        if self.spread is None:
            return ""
        if _only_a_bound(self.key, self.spread):
            return "none was recorded"
        if self.key == "max_alarms_per_month":
            return f"up to {rough(self.spread.high)}"
        return f"likely {percent(self.spread.low)} to {percent(self.spread.high)}"

    def misses(self, value: float | None) -> bool:
        if self.spread and _only_a_bound(self.key, self.spread):
            return False
        return self.limit is not None and value is not None and beyond(self.limit, value)


def _only_a_bound(key: LimitKey, expected: Estimate) -> bool:
    """With no event recorded, the expected number says how short the recording was, and no more."""
    return key == "max_alarms_per_month" and not expected.low


def beyond(limit: LimitOutlook, value: float) -> bool:
    """Whether the `value` is on the wrong side of the `limit`."""
    return value < limit.limit if limit.key.startswith("min") else value > limit.limit


def breaks(limits: Iterable[LimitOutlook]) -> list[str]:
    """A few words on each of the `limits` that the expected figure lies beyond."""
    return [
        _BROKEN[one.key]
        for one in limits
        if one.expected and not _only_a_bound(one.key, one.expected) and beyond(one, one.expected.value)
    ]


def stated_limits(monitor: Monitor) -> dict[LimitKey, LimitOutlook]:
    """Those of its advice. A monitor that was stored without them still has its requirement's."""
    required = monitor.requirement
    stated: dict[LimitKey, float | None] = {
        "min_tpr": required.min_tpr,
        "min_tpr_voted": required.min_tpr if monitor.runtime.votes > 1 or required.max_delay else None,
        "max_fpr": required.max_fpr,
        "max_alarms_per_month": required.max_alarms_per_month,
    }
    bare = {key: LimitOutlook(key=key, limit=limit) for key, limit in stated.items() if limit is not None}
    return bare | {one.key: one for one in monitor.advice_details.limits}


def readings(monitor: Monitor) -> dict[LimitKey, Readout]:
    """TPR and FPR; what the vote catches, if there is one; and the false alarms a month, at a known pace."""
    limits, service, events = stated_limits(monitor), monitor.evidence.service, monitor.alarm_events

    def counted(key: LimitKey, recorded: Estimate | None) -> Readout:
        limit = limits.get(key)
        spread = (limit and limit.expected) or recorded
        return Readout(key, spread.value if spread else None, spread, limit)

    predicted = monitor.predicted
    found = [Readout("min_tpr", predicted.tpr, service.tpr if service else None, limits.get("min_tpr"))]
    votes = monitor.runtime.window > 1 or monitor.requirement.max_delay or "min_tpr_voted" in limits
    if votes and not monitor.is_healthy_only:
        found.append(counted("min_tpr_voted", events.delay.caught if events and events.delay else None))
    found.append(Readout("max_fpr", predicted.fpr, service.fpr if service else None, limits.get("max_fpr")))
    if "max_fpr_voted" in limits:
        found.append(counted("max_fpr_voted", None))
    monthly = (events and events.per_month) or (service and service.false_alarms_per_month) or None
    if monthly or "max_alarms_per_month" in limits:
        found.append(counted("max_alarms_per_month", monthly))
    if monitor.bands.run_kind == "cycles":  # nothing says how far a share can be off
        found = [one if one.key == "max_alarms_per_month" else replace(one, spread=None) for one in found]
    return {one.key: one for one in found}


def columns_of(monitors: Sequence[Monitor]) -> dict[LimitKey, str]:
    """The titles of the readings that any of the `monitors` has."""
    keys = {key for one in monitors for key in readings(one)}
    return {key: title for key, title in _TITLES.items() if key in keys}


def belied(chance: float, monitors: Sequence[Monitor]) -> bool:
    """Whether a failed check belies this `chance`: a high one, or any if `how_sure` is silent."""
    return is_in_doubt(monitors) and (chance >= USUAL_ASSURANCE or how_sure(monitors) is None)


def at_best(monitors: Sequence[Monitor]) -> bool:
    """Whether a check showed that the forecast does not carry over to other recordings."""
    return any(one.evidence.holds_at_best for one in monitors)


@dataclass(frozen=True)
class Gauge:
    """A share on a scale: its forecast within its range, beside its limit and what a test measured."""

    reading: Readout
    measured: float | None

    @property
    def marks(self) -> dict[str, float]:
        limit = self.reading.limit
        marks = {
            "required": limit.limit if limit else None,
            "predicted": self.reading.value,
            "measured": self.measured,
        }
        return {kind: rate for kind, rate in marks.items() if rate is not None}

    @property
    def ends(self) -> tuple[float, float]:
        """The scale starts at the perfect rate, and is just long enough for all that it shows."""
        spread, higher_is_better = self.reading.spread, self.reading.key.startswith("min")
        shown = [*self.marks.values(), *((spread.low, spread.high) if spread else ())]
        furthest = 1 - min(shown) if higher_is_better else max(shown)
        length = next(scale for scale in _SCALES if scale >= min(1.1 * furthest, 1))
        return (1 - length, 1.0) if higher_is_better else (0.0, length)

    def place(self, rate: float) -> str:
        """Along the scale, as a CSS length."""
        low, high = self.ends
        return f"{(rate - low) / (high - low):.1%}"


def gauge(reading: Readout, test: Judgement | None) -> Gauge | None:
    """For TPR and FPR, with their values in this `test`."""
    if reading.key not in ("min_tpr", "max_fpr") or reading.value is None:
        return None
    return Gauge(reading, (test.tpr if reading.key == "min_tpr" else test.fpr).value if test else None)
