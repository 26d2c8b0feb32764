"""The rates of a test, each with its band, what it proves, and what it could have noticed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..arrays import Bools
from ..workspace.records import Record
from .bands import Band, BandModel, Bands, Grouping, Names, RateModel, codes_of
from .proof import lower_bound, upper_bound
from .votes import Timeline, Vote

Rate = Literal["tpr", "fpr"]
Counted = Literal["runs", "units"]


class RateResult(Record):
    """A measured rate and its band's limits; null where the test lacks the class or no band applies."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    position: Literal["inside", "worse", "better"] | None = None
    cycles: int = 0
    runs: int = 0
    bounds: Band | None = None
    """One-sided confidence bounds on the true rate, from this test."""
    counted: Counted | None = None
    """What `bounds` takes as independent."""
    predicted: float | None = None
    noticeable: float | None = None
    """A true rate that is this much worse than predicted leaves the band 4 times in 5; null if none does."""

    def proves(self, rate: Rate, limit: float) -> bool:
        """Whether the true `rate` is within its `limit`."""
        if self.bounds is None:
            return False
        return self.bounds.low >= limit if rate == "tpr" else self.bounds.high <= limit

    def disproves(self, rate: Rate, limit: float) -> float | None:
        """The best that the true `rate` can be, if that is beyond its `limit`."""
        if self.bounds is None:
            return None
        best = self.bounds.high if rate == "tpr" else self.bounds.low
        return best if (best < limit if rate == "tpr" else best > limit) else None


@dataclass(frozen=True, eq=False)
class Answered:
    """Labelled cycles with a monitor's alarms, and the `model` of its bands."""

    model: BandModel
    fault: Bools
    alarm: Bools
    run: Names
    unit: Names | None
    day: Names | None = None

    @cached_property
    def bands(self) -> Bands:
        return self.model.limits(self.fault, self.run, self.unit, self.day)

    def measure(self, rate: Rate) -> RateResult:
        """That `rate` over all cycles of its class."""
        rows = self._rows(rate)
        if not rows.any():
            return RateResult()
        models = self.model.models(rate, self.grouping(rows))
        result = self._against(rate, rows, models[0] if models else None, getattr(self.bands, rate))
        counted, group = self._independent(rate)
        least, most = self._bounds(self.alarm[rows] != self.fault[rows], group[rows])
        bounds = Band(low=1 - most, high=1 - least) if rate == "tpr" else Band(low=least, high=most)
        return result.model_copy(update={"bounds": bounds, "counted": counted})

    def voted(self, vote: Vote, max_delay: int | None) -> RateResult:
        """The share of faults in which the `vote` alarms in time. `cycles` counts those that outlast it.

        A fault that ends sooner proves nothing for the vote, and nothing against it.
        """
        if not self.fault.any():
            return RateResult()
        timeline = Timeline.of(self.fault, None if self.model.run_kind == "cycles" else self.run, self.unit)
        lost = np.isinf(timeline.delays(self.alarm, vote.window, max_delay)[vote.votes - 1])
        telling = timeline.faulty.sizes >= (max_delay or vote.window)
        counted, group = self._independent("tpr")
        group = group[timeline.faulty.first_rows]
        least = self._bounds((lost & telling)[telling | ~lost], group[telling | ~lost])[0]
        return RateResult(
            value=1 - float(lost.mean()),
            cycles=int(telling.sum()),
            runs=len(lost),
            bounds=Band(low=1 - self._bounds(lost, group)[1], high=1 - least),
            counted=counted,
        )

    def _bounds(self, wrong: Bools, group: Names) -> tuple[float, float]:
        """The least and the most that the true error rate can be, if each `group` is one draw."""
        if not len(wrong):
            return 0.0, 1.0
        errors, sizes = np.bincount(codes_of(group), wrong), np.bincount(codes_of(group))
        # Every limit must be shown, but any one violation fails the test, so those share their chance.
        doubt = (1 - self.model.level) / (2 * self.model.detectors)
        return lower_bound(errors, sizes, 1 - doubt), upper_bound(errors, sizes, self.model.level)

    def fault_types(self, label: Names | None) -> dict[str, RateResult]:
        """The TPR of each type that `label` names or that has a band; nothing if there is but one."""
        results = {name: RateResult() for name in self.model.fault_types}
        if label is None or not self.fault.any():
            return results
        faulty, names = self.grouping(self.fault), np.unique(label[self.fault])
        for name in names if results or len(names) > 1 else ():
            rows = self.fault & (label == name)
            banded = self.model.fault_type_band(str(name), faulty, self.grouping(rows))
            results[str(name)] = self._against("tpr", rows, *banded or (None, None))
        return results

    def independent(self, rate: Rate) -> tuple[Counted, int]:
        """What a proof counts in this class, and how many the test has."""
        counted, group = self._independent(rate)
        return counted, len(np.unique(group[self._rows(rate)]))

    def of_usual_units(self, rate: Rate) -> bool:
        """Whether this class's runs could come from the design's units: none is new, and none is spared."""
        rows = self._rows(rate)
        if self.unit is None or not rows.any():
            return True
        seen: RateModel | None = getattr(self.model, rate)
        test = self.grouping(rows)
        if seen is None or not seen.units or seen.unseen(test):
            return False
        runs = len(test.runs)
        drawn = {name: round(test.units.get(name, 0) * runs) for name in seen.units}
        return not self._spared(drawn, runs, seen.units)

    def scarce_types(self, label: Names | None, usual: Mapping[str, int]) -> list[str]:
        """The fault types that have under half their share of the `usual` runs, and not by chance."""
        if label is None or not self.model.fault_types:
            return []
        runs = len(np.unique(self.run[self.fault]))
        shares = {name: usual[name] / sum(usual.values()) for name in self.model.fault_types if name in usual}
        drawn = {name: len(np.unique(self.run[self.fault & (label == name)])) for name in shares}
        return [name for name in self._spared(drawn, runs, shares) if 2 * drawn[name] < runs * shares[name]]

    def _spared(self, drawn: Mapping[str, int], runs: int, shares: Mapping[str, float]) -> list[str]:
        """Those of which fewer were `drawn` in so many `runs` than chance explains, given their `shares`."""
        from scipy.special import bdtr

        doubt = (1 - self.model.level) / max(len(shares), 1)
        return [name for name, share in shares.items() if bdtr(drawn[name], runs, share) < doubt]

    def _rows(self, rate: Rate) -> Bools:
        return self.fault if rate == "tpr" else ~self.fault

    def grouping(self, rows: Bools) -> Grouping:
        unit, day = (None if names is None else names[rows] for names in (self.unit, self.day))
        return Grouping.of(self.run[rows], unit, day)

    def _against(self, rate: Rate, rows: Bools, model: RateModel | None, band: Band | None) -> RateResult:
        test, value = self.grouping(rows), int(self.alarm[rows].sum()) / int(rows.sum())
        if model is None or band is None:
            return RateResult(value=value, cycles=test.cycles, runs=len(test.runs))
        better = (value > band.high) == (rate == "tpr")
        return RateResult(
            value=value,
            low=band.low,
            high=band.high,
            position="inside" if band.low <= value <= band.high else "better" if better else "worse",
            cycles=test.cycles,
            runs=len(test.runs),
            predicted=model.centre,
            noticeable=model.noticeable(test, band, falling=rate == "tpr"),
        )

    def _independent(self, rate: Rate) -> tuple[Counted, Names]:
        """What counts as independent in this class, and which of those each cycle belongs to.

        Runs speak for the design's own units. For any others, each unit is one draw, however many runs it
        has. Blocks of one recording are no repeats of the experiment, so there too only units count. Units
        that share a run share its luck, so no more of them count than there are runs.
        """
        rows = self._rows(rate)
        test = self.grouping(rows)
        by_run = self.model.run_kind != "time_blocks" and (
            self.of_usual_units(rate) or len(test.units) > len(test.runs)
        )
        group = self.run if by_run else np.zeros(len(rows)) if self.unit is None else self.unit
        return "runs" if by_run else "units", group
