"""How many runs a test needs: to catch a monitor that has got worse, or to show a requirement."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ..arrays import Floats
from ..text import chance_in_words
from ..workspace.records import Record
from .bands import BandModel, Grouping, RateModel, alarm_counts
from .proof import expected_to_prove, flawless_needed

MIN_RUNS = 5
"""Of each class, for a verdict."""
POWER = 0.8
"""How likely a test is to succeed, unless another chance is asked for."""
MAX_RUNS = 10_000
MAX_CYCLES = 1_000_000
STEADY = 5
"""Power saws up and down with the count. A size is given only if this many from it on are all enough."""


class Need(Record):
    """The runs of one class that one goal takes."""

    goal: Literal["detect", "show"]
    rate: Literal["TPR", "FPR"]
    target: float
    """The worsened rate to detect, or the limit to show."""
    runs: int | None
    """Null where no test will do; `why_not` then says why."""
    cycles_per_run: int
    runs_if_flawless: int | None = None
    """What shows the limit if not one cycle is answered wrongly."""
    why_not: str | None = None


@dataclass(frozen=True)
class Planner:
    """The true rate is known only as well as the `model` knows it, and `power` allows for that."""

    rate: Literal["TPR", "FPR"]
    model: RateModel
    cycles_per_run: int
    power: float

    @classmethod
    def of(cls, bands: BandModel, power: float = POWER, cycles_per_run: int | None = None) -> dict[str, Self]:
        """For each rate that is promised, on new runs of the recorded units as long as the design's."""
        test = bands.typical
        faulty, healthy = (
            (test.faulty_cycles / max(test.faulty_runs, 1), test.healthy_cycles / max(test.healthy_runs, 1))
            if test
            else (1, 1)
        )
        tpr = (
            {"tpr": cls("TPR", bands.tpr, cycles_per_run or max(round(faulty), 1), power)}
            if bands.tpr
            else {}
        )
        return tpr | {"fpr": cls("FPR", bands.fpr, cycles_per_run or max(round(healthy), 1), power)}

    def to_detect(self, drop: float, tail: float) -> Need:
        """Runs after which a monitor that is worse by `drop` leaves its band."""
        target = self.model.centre + (-drop if self.rate == "TPR" else drop)

        def is_enough(runs: int) -> bool:
            test = Grouping.even(runs, self.cycles_per_run)
            band, measured = self.model.band(test, tail), np.arange(test.cycles + 1) / test.cycles
            outside = measured < band.low if self.rate == "TPR" else measured > band.high
            return bool(self._chances(test, target)[outside].sum() >= self.power)

        if not 0 < target < 1:
            return self._need(
                "detect", min(max(target, 0), 1), None, "there is no room for so large a change"
            )
        runs = self._fewest(is_enough)
        edges = self.model.true_rate(1 - 2 * tail)
        below = self.model.chance_below(edges.low + drop if self.rate == "TPR" else edges.high - drop)
        if (below if self.rate == "TPR" else 1 - below) < self.power:
            why_not = (
                "the band stays too wide for so small a change, however long the test. Only more runs in the "
                "design can narrow it"
            )
        else:
            why_not = f"the change is too small for {self._most_runs:,} runs"
        return self._need("detect", target, runs, why_not)

    def to_show(self, limit: float, confidence: float) -> Need:
        """Runs after which a test proves the `limit` with this `confidence`, as the verdict counts proof."""
        most_errors = 1 - limit if self.rate == "TPR" else limit
        spread = 1 / self.model.effective_cycles(Grouping.even(1, self.cycles_per_run))

        def shows(errors: int, test: Grouping) -> bool:
            return expected_to_prove(most_errors, errors / test.cycles, len(test.runs), spread, confidence)

        def is_enough(runs: int) -> bool:
            test = Grouping.even(runs, self.cycles_per_run)
            too_many = bisect_left(range(test.cycles + 1), True, key=lambda errors: not shows(errors, test))
            by_errors = self._chances(test, self.model.centre)[:: -1 if self.rate == "TPR" else 1]
            return bool(by_errors[:too_many].sum() >= self.power)

        below = self.model.chance_below(limit)
        chance = 1 - below if self.rate == "TPR" else below
        meets = self.model.centre > limit if self.rate == "TPR" else self.model.centre < limit
        expected = f"the expected {self.rate}, {self.model.centre:.3f},"
        if not meets:
            why_not = f"{expected} does not meet it"
        elif chance <= self.power:
            why_not = (
                f"{expected} is so uncertain that the true one meets it with a chance of only "
                f"{chance_in_words(chance)}"
            )
        else:
            why_not = f"{expected} is too near the limit for {self._most_runs:,} runs"
        need = self._need("show", limit, self._fewest(is_enough) if chance > self.power else None, why_not)
        flawless = flawless_needed(most_errors, confidence)
        return need.model_copy(update={"runs_if_flawless": flawless and max(flawless, MIN_RUNS)})

    @property
    def _most_runs(self) -> int:
        return min(MAX_RUNS, MAX_CYCLES // self.cycles_per_run)

    def _chances(self, test: Grouping, rate: float) -> Floats:
        """Of each count of alarms, if the true rate is about `rate`, and as uncertain as the model's."""
        model = self.model
        unknown = min(model.centre * (1 - model.centre) / (model.weight + 1) / (rate * (1 - rate)), 1.0)
        return alarm_counts(test.cycles, rate, unknown + (1 - unknown) / model.effective_cycles(test))

    def _fewest(self, is_enough: Callable[[int], bool]) -> int | None:
        def is_steady(runs: int) -> bool:
            return all(map(is_enough, range(runs, runs + STEADY)))

        low = high = MIN_RUNS
        while not is_steady(high):
            if high >= self._most_runs:
                return None
            low, high = high + 1, min(2 * high, self._most_runs)
        return low + bisect_left(range(low, high), True, key=is_steady)

    def _need(self, goal: Literal["detect", "show"], target: float, runs: int | None, why_not: str) -> Need:
        return Need(
            goal=goal,
            rate=self.rate,
            target=target,
            runs=runs,
            cycles_per_run=self.cycles_per_run,
            why_not=None if runs else why_not,
        )
