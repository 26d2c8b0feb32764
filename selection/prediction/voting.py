"""The forecast of a vote: its false alarm events and the faults that it loses. And which vote serves best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, comb

import numpy as np
from scipy.special import bdtr, bdtrc, betaincinv

from ...core.arrays import Bools, Floats
from ...core.requirement import Requirement
from ...core.runtime import MAX_WINDOW, VoteEffect
from ...core.validation.alarm_events import DAYS_PER_MONTH, AlarmEvents, Delay, clean_days
from ...core.validation.bands import Estimate, RateModel
from ...core.validation.votes import NO_VOTE, Timeline, Vote
from .error_rates import Cells, ErrorRate

USUAL_WINDOW = 10
"""The longest window that is tried where no `max_delay` is stated, unless more cycles pass in a minute."""
ALL_BUT_SURE = 0.995
"""A vote need not do better than this for a limit, however sure the others are."""
QUIET_ENOUGH = 1.0
"""False alarm events a month. Where no limit is stated, no delay is spent on having fewer."""
STRICTEST_UNTESTED = 0.75
"""The share of its window that a vote may ask for, where no recorded fault shows what it loses."""
_MINUTES_PER_DAY = 1440
_MUCH_LONGER = 1000
"""Times the recording."""


@dataclass(frozen=True, eq=False)
class Voted:
    """What one vote did on cycles that were left out, and so what it will do."""

    vote: Vote
    events: ErrorRate
    """In one healthy cycle."""
    lost: ErrorRate | None
    """The share of faults in which it does not alarm in time; None without any."""
    in_alarm: ErrorRate
    """The share of healthy cycles during which it is on."""
    spare: int
    """By how many votes the healthy cycles stayed short of an alarm."""
    delays: Floats

    @property
    def speed(self) -> tuple[float, ...]:
        if self.lost is None:
            return self.vote
        return float(np.median(self.delays)), float(self.lost.estimate), self.vote.window

    @property
    def noise(self) -> tuple[float, ...]:
        return float(self.events.estimate), float(self.in_alarm.estimate), -self.spare, *self.speed


@dataclass(frozen=True, eq=False)
class Voting:
    """The design cycles in their order, with a cell for each stretch of the `timeline`."""

    timeline: Timeline
    healthy: Cells
    faulty: Cells | None
    """Each counts as one fault, however long it is."""

    def votes_to_try(self, required: Requirement) -> list[Vote]:
        """Those that the recordings can speak for: no window is longer than a class's typical stretch."""
        classes = (self.timeline.healthy, self.timeline.faulty)
        typical = min(int(np.median(one.sizes)) for one in classes if len(one.rows))
        usual = max(USUAL_WINDOW, int((required.cycles_per_day or 0) / _MINUTES_PER_DAY))
        windows = range(2, min(required.max_delay or usual, MAX_WINDOW, typical) + 1)
        most = 1 if self.faulty else STRICTEST_UNTESTED
        return [NO_VOTE, *(Vote(votes, one) for one in windows for votes in range(2, ceil(most * one) + 1))]

    def tried(
        self, votes: Sequence[Vote], alarm: Bools, latent: Sequence[Floats], max_delay: int | None
    ) -> list[Voted]:
        """The `votes` on each cycle's `alarm`. `latent` is of any faulty cycles, and of the healthy."""
        timeline, windows = self.timeline, {vote.window for vote in votes}
        by_window = {
            window: (
                timeline.events(alarm, window),
                timeline.in_alarm(alarm, window),
                timeline.delays(alarm, window, max_delay),
            )
            for window in windows
        }
        events, in_alarm, delays = (
            np.array([by_window[vote.window][part][vote.votes - 1] for vote in votes]) for part in range(3)
        )
        raised = self._of_events(self.healthy.error_rate(events, latent[-1]), votes)
        standing = self.healthy.error_rate(in_alarm, latent[-1])
        lost = self.faulty.error_rate(np.isinf(delays), latent[0]) if self.faulty else None
        return [
            Voted(
                vote,
                raised[row],
                lost[row] if lost else None,
                standing[row],
                vote.votes - int(np.count_nonzero(by_window[vote.window][1].any(axis=1))),
                delays[row],
            )
            for row, vote in enumerate(votes)
        ]

    def flawless(self, votes: Sequence[Vote]) -> ErrorRate:
        """The events of these `votes`, had no healthy cycle alarmed, and were no two alike."""
        none = np.zeros((3, len(votes)))
        return self._of_events(ErrorRate(none[0], none, self.healthy.grouping), votes)

    def _of_events(self, rate: ErrorRate, votes: Sequence[Vote]) -> ErrorRate:
        """The imagined run flickers as often as sets each of the `votes` off most.

        A whole event is imagined too, so that no bound is below Poisson's.
        """

        def flickering(votes: int, window: int) -> float:
            share = votes / (window + 1)
            return comb(window - 1, votes - 1) * share**votes * (1 - share) ** (window - votes + 1)

        once_a_run = len(self.healthy.grouping.runs) / self.healthy.grouping.cycles
        worst = np.maximum([flickering(*vote) for vote in votes], once_a_run)
        return replace(rate, worst=worst, least_imagined=1)


def cycles_a_month(required: Requirement) -> float:
    return (required.cycles_per_day or 0) * DAYS_PER_MONTH


def best_vote(
    tried: Sequence[Voted],
    misses: ErrorRate | None,
    min_tpr: float | None,
    most_events: float | None,
    sure: tuple[float, float],
) -> Voted:
    """Of the votes `tried`, of which the first is none, for a design with these `misses` of single cycles.

    A vote must not lengthen the time in false alarm, nor lower the chance of `min_tpr`. It should catch as
    large a share of the faults as single cycles do. Of those that keep to `most_events` in a cycle, the
    quickest wins; if there is none, the quietest. `sure` holds the chance that suffices for each limit.
    """
    single = tried[0]
    fit = [one for one in tried if one.in_alarm.estimate <= single.in_alarm.estimate]
    if misses and single.lost:
        fit = _keeping_faults(
            {one: one.lost for one in fit if one.lost}, single, (misses, single.lost), min_tpr, sure[0]
        )
    enough = [one for one in fit if most_events and one.events.within(most_events) >= sure[1]]
    return min(enough, key=lambda one: one.speed) if enough else min(fit, key=lambda one: one.noise)


def _keeping_faults(
    lost: Mapping[Voted, ErrorRate],
    single: Voted,
    unvoted: Sequence[ErrorRate],
    min_tpr: float | None,
    sure: float,
) -> list[Voted]:
    """The votes that have `lost` no more than `unvoted` cycles and faults do, or than `min_tpr` allows."""
    fit = list(lost)
    if min_tpr is not None:
        least = min(sure, *(float(rate.within(1 - min_tpr)) for rate in unvoted))
        fit = [one for one in fit if lost[one].within(1 - min_tpr) >= least]
    keen = [one for one in fit if lost[one].estimate <= max(float(rate.estimate) for rate in unvoted)]
    # One fault too few would leave no vote at all, though the requirement has room for it.
    return keen if len(keen) > 1 or min_tpr is None or not single.in_alarm.estimate else fit


def alarm_events(
    voted: Voted, fpr: RateModel, required: Requirement, level: float, chosen: bool
) -> AlarmEvents:
    """As they are stored, with one-sided bounds at `level`. Each event takes an alarm of the `fpr`."""
    cycles, limit, pace = voted.events.grouping.cycles, required.max_alarms_per_month, required.cycles_per_day
    events, model = round(float(voted.events.estimate) * cycles), voted.events.model()
    own, alarms = (dict(one.true_rate(2 * level - 1)) for one in (model, fpr))
    rate = Estimate(**{end: min(own[end], alarms[end]) for end in own} | ({} if events else {"low": 0.0}))
    per_month = rate.times(cycles_a_month(required)) if pace else None
    times = np.array([1, _MUCH_LONGER])
    centre, weight = replace(voted.events, estimate=np.zeros(())).beta(times, times, times)
    hidden = float(np.max(betaincinv(weight * centre, weight * (1 - centre), level) * cycles * times))
    return AlarmEvents(
        votes=voted.vote.votes,
        window=voted.vote.window,
        vote_chosen=chosen,
        events=events,
        healthy_cycles=cycles,
        share_in_alarm=float(voted.in_alarm.estimate),
        days=pace and cycles / pace,
        per_month=per_month,
        limit_shown=per_month.high <= limit if per_month and limit else None,
        clean_days_needed=limit and clean_days(limit, level, hidden),
        delay=_delay(voted, level),
        per_cycle=model,
        hidden=hidden,
    )


def _delay(voted: Voted, level: float) -> Delay | None:
    if voted.lost is None:
        return None
    ordered, faults = np.append(np.sort(voted.delays), np.inf), len(voted.delays)
    share, bounds = 1 - float(voted.lost.estimate), voted.lost.model(of_misses=True).true_rate(2 * level - 1)

    def at(rank: int) -> int | None:
        return int(ordered[rank]) if np.isfinite(ordered[rank]) else None

    return Delay(
        faults=faults,
        caught=Estimate(value=share, low=min(bounds.low, share), high=max(bounds.high, share)),
        median=at(ceil(faults / 2) - 1),
        median_at_most=at(int(np.searchsorted(bdtr(np.arange(faults + 1), faults, 0.5), level))),
        nine_in_ten=at(ceil(faults * 0.9) - 1),
    )


def vote_effect(timeline: Timeline, alarm: Bools, vote: Vote) -> VoteEffect | None:
    """Over the cycles that end a full window within a stretch. None unless each recorded class has some."""
    rates: list[tuple[float, float, int]] = []
    for one in (timeline.healthy, timeline.faulty)[: 1 + bool(len(timeline.faulty.rows))]:
        if not (full := one.place >= vote.window - 1).any():
            return None
        on = one.counts(alarm, vote.window, one.place) >= vote.votes
        rates.append((float(alarm[one.rows[full]].mean()), float(on[full].mean()), int(full.sum())))
    fpr, voted_fpr, healthy = rates[0]
    tpr, voted_tpr, faulty = rates[1] if rates[1:] else (None, None, 0)
    return VoteEffect(
        votes=vote.votes,
        window=vote.window,
        cycles=faulty + healthy,
        tpr=tpr,
        fpr=fpr,
        voted_tpr=voted_tpr,
        voted_fpr=voted_fpr,
        independent_fpr=float(bdtrc(vote.votes - 1, vote.window, fpr)),
    )
