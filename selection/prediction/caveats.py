"""What a buyer must be told of a design's prediction, held against the requirement."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.errors import NoDesignError
from ...core.requirement import Requirement
from ...core.runtime import RuntimeSettings
from ...core.spelling import option
from ...core.text import chance_in_words, stated_percent
from ...core.validation.alarm_events import AlarmEvents
from ...core.validation.bands import BandModel
from ...core.validation.offers import Assurance
from ...data.cycles.snapshot import Snapshot
from ..choice.rules import within_limits
from .band_fitting import MIN_UNITS
from .rates_in_service import chance_below, true_rate
from .side_by_side import Picked

NOTABLE_GAP = 0.1
"""Between a cross-validated rate and the predicted one."""


def reconciled(picked: Picked, bands: BandModel) -> Picked:
    """The design `picked`, with a chance no higher than the `bands` allow if they predict that it misses.

    The chance and the bands are estimated apart, and only the bands allow for the whole search.
    """
    requirement, model = picked.choice.requirement, bands.new_units or bands
    if picked.chance is None or _meets(requirement, model.tpr.centre, model.fpr.centre):
        return picked
    fpr_holds = 1.0 if requirement.max_fpr is None else chance_below(model.fpr, requirement.max_fpr)
    chance = min(picked.chance, fpr_holds * (1 - chance_below(model.tpr, requirement.min_tpr or 0.0)))
    compared = picked.assurance
    if compared:
        offers = {"marginal": compared.marginal, "assured": compared.assured, "nearest": compared.nearest}
        own = {
            role: offer.model_copy(update={"chance_of_meeting": chance})
            for role, offer in offers.items()
            if offer
            and (offer.threshold, offer.chance_of_meeting) == (picked.design.threshold, picked.chance)
        }
        compared = compared.model_copy(update=own)
    return replace(picked, chance=chance, assurance=compared)


def require_assured(picked: Picked, bands: BandModel, snapshot: Snapshot) -> None:
    """Raises `NoDesignError` if the design `picked` in this `snapshot` lost its assurance to the `bands`."""
    requirement, design = picked.choice.requirement, picked.design
    if design.threshold_given or picked.chance is None or picked.chance >= (requirement.assurance or 0):
        return
    raise NoDesignError(
        f"{f'{snapshot.fault}: ' if snapshot.fault else ''}{snapshot.catalog.name(design.mask)} looked "
        "assured until the whole choice was made again without some of the runs. "
        f"{_expected_miss(requirement, bands)} For a design with more room, give a higher "
        f"{option('assurance')} or other {option('sensors')}."
    )


def rate_caveats(picked: Picked, bands: BandModel, snapshot: Snapshot) -> Iterator[str]:
    """On the design `picked` from this `snapshot`, whose prediction is in its `bands`."""
    requirement, search = picked.choice.requirement, picked.design.cross_validated
    model = bands.new_units or bands
    if not _meets(requirement, model.tpr.centre, model.fpr.centre):
        yield _expected_miss(requirement, bands)
    if max(abs(search.tpr - bands.tpr.centre), abs(search.fpr - bands.fpr.centre)) > NOTABLE_GAP:
        yield (
            f"The search scored this design at TPR {search.tpr:.3f} and FPR {search.fpr:.3f}, far from its "
            "prediction. It used models grown on part of the cycles, in which the same threshold can fall "
            "between other leaves, and it picked the luckiest. Go by the prediction, which is of the final "
            "model."
        )
    compared = picked.assurance
    if compared and picked.chance is not None and picked.chance < compared.level:
        yield _doubtful(picked.chance, requirement, snapshot.catalog.cost.unit, compared)
    if not requirement.asks_assurance:
        return
    if bands.run_kind != "declared":
        taken = "blocks of one recording" if bands.run_kind == "time_blocks" else "single cycles"
        yield f"The chance of meeting the limits takes {taken} as independent, and is too high if not."
    elif snapshot.design.unit is not None and bands.new_units is None:
        yield (
            "The chance of meeting the limits speaks only for the recorded units. To speak for new ones it "
            f"needs {MIN_UNITS} units of each class."
        )


def _expected_miss(requirement: Requirement, bands: BandModel) -> str:
    model, missed = bands.new_units or bands, []
    if model.tpr.centre < (requirement.min_tpr or 0):
        missed.append(f"TPR {model.tpr.centre:.3f}, below {requirement.min_tpr:g}")
    if requirement.max_fpr is not None and model.fpr.centre > requirement.max_fpr:
        missed.append(f"FPR {model.fpr.centre:.3f}, above {requirement.max_fpr:g}")
    where = "units" if bands.new_units else "runs"
    return f"The design is predicted to miss its requirement on new {where}, with {', and '.join(missed)}."


def _doubtful(chance: float, requirement: Requirement, unit: str, compared: Assurance) -> str:
    text = (
        f"The chance that this design truly reaches {requirement.limits_in_words()} on "
        f"{'new units' if compared.on_new_units else 'new runs'} is {chance_in_words(chance)}."
    )
    if compared.nearest and compared.nearest.chance_of_meeting >= compared.level:
        return (
            f"{text} {compared.nearest.priced(unit)} would assure this fault alone, but no BOM assures all."
        )
    if compared.assured is None:
        return " ".join([text, f"None reaches {stated_percent(compared.level)}.", *compared.way_on(unit)])
    if requirement.assurance is not None:
        return text
    return (
        f"{text} {option('assurance')} {compared.level:g} takes {compared.assured.priced(unit)}, with a "
        f"chance of {chance_in_words(compared.assured.chance_of_meeting)}."
    )


def alarm_caveats(
    events: AlarmEvents | None, requirement: Requirement, bands: BandModel, stated: RuntimeSettings
) -> Iterator[str]:
    """On the `events` against the `requirement`, the single cycles' `bands` and the study's `stated` vote."""
    limit = requirement.max_alarms_per_month
    if events is None:
        if limit or requirement.max_delay:
            yield (
                "Alarm events and delays are unknown, as the study gives no order. Name the time of each "
                "cycle in data.order."
            )
        return
    if events.too_many(limit):
        remedy = (
            f"Allow a longer {option('max_delay')}, or ask for a lower {option('max_fpr')}."
            if events.vote_chosen
            else f"{option('choose_vote')} may lower it."
        )
        yield f"{events.in_words(requirement)} {remedy}"
    if events.vote_chosen and events.window == 1 and events.events and not events.limit_shown:
        yield (
            "No vote was found that lowers the false alarms without losing faults. A window can be no longer "
            f"than {option('max_delay')} or a typical run, so allow more delay, or record longer runs."
        )
    if events.vote_chosen and stated.window > 1:
        yield f"The vote was chosen, so the study's {stated.votes} of {stated.window} is not used."
    tpr = true_rate((bands.new_units or bands).tpr, bands.level)
    if requirement.max_delay and not events.vote_chosen and events.delay.caught.high < tpr.low:
        yield (
            f"The vote loses faults. {events.delay.in_words(requirement)} Ask for fewer votes, or let it be "
            "chosen."
        )


def _meets(requirement: Requirement, tpr: float, fpr: float) -> bool:
    return bool(within_limits(requirement, np.array(tpr), np.array(fpr)))
