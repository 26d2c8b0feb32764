"""`monitor.json`: the chosen design, with everything that is known about it."""

import json
from typing import Any, Self

from pydantic import Field, computed_field, model_validator

from .errors import InputError
from .features.grade import Grade
from .features.recipe import FeatureRecipe
from .features.trigger import Trigger
from .models.detector import Detector
from .models.settings import TreeSettings
from .requirement import Requirement
from .runtime import RuntimeEffect, RuntimeSettings
from .validation.advice import Advice, Decision
from .validation.alarm_events import AlarmEvents
from .validation.bands import BandModel, Share
from .validation.changes import Replaced
from .validation.evidence import Evidence
from .validation.noticeable import Noticeable
from .validation.offers import Assurance
from .workspace.files import checksum, digest
from .workspace.records import Record, Stored


class EditedError(InputError):
    """A stored monitor fails its checksum. `monitor` is what the file now says."""

    def __init__(self, origin: object, monitor: "Monitor") -> None:
        super().__init__(
            f"{origin}: was edited after the monitor was chosen, so the bands, the evidence and any firmware "
            "do not speak for it. Undo the edit, or choose again."
        )
        self.monitor = monitor


class Rule(Record):
    """Why this design was chosen."""

    name: str
    text: str


class Rates(Record):
    tpr: float
    fpr: float


class Prediction(Record):
    """The rates to expect of single cycles in service."""

    tpr: float | None
    """Null for a monitor that was designed on healthy cycles alone."""
    fpr: float
    on_new_units: bool
    """Whether they speak for units that were never recorded, or only for new runs of the recorded ones."""
    on_new_days: bool = False


class Flag(Detector):
    """Alarms on a cycle that is unlike any of the design. That changes no answer, and never means healthy.

    Its `features` begin with the monitor's, in their order, and go on with others of the same channels.
    """

    recipe: tuple[FeatureRecipe, ...] | None


class Monitor(Detector, Stored):
    fault: str | None = None
    """Its name in a study of several faults."""
    sensors: tuple[str, ...]
    cost: float
    cost_unit: str = ""
    attributes: dict[str, float]
    """Totals over the sensors: `price` and every attribute that the study gives."""
    grades: dict[str, Grade] = Field(default_factory=dict)
    """What each part that is a grade was validated at, by its name in `sensors`."""
    recipe: tuple[FeatureRecipe, ...] | None
    """One per feature; null for a ready table, whose firmware takes features only."""
    trigger: Trigger | None = None
    """How cycles are cut from a continuous stream."""
    window: int | None = None
    """Samples in a cycle, for a study that cuts windows."""
    runtime: RuntimeSettings
    config_id: str = ""
    recipe_id: str = ""
    stated_runtime: RuntimeSettings | None = None
    """The study's `[runtime]` when it was chosen, if that was no longer its snapshot's."""
    runtime_effect: RuntimeEffect = RuntimeEffect()
    settings: TreeSettings
    requirement: Requirement
    rule: Rule
    cross_validated: Rates | None
    """What the search's smaller models scored at this threshold, if it had faults. Expect `predicted`."""
    unfamiliar: Flag | None = None
    noticeable: tuple[Noticeable, ...] = ()
    """For a distance: the changes that it would notice."""
    bands: BandModel
    evidence: Evidence
    advice_details: Advice = Advice(decision="try")
    chance_of_meeting: Share | None = None
    """That the true rates are within `min_tpr` and `max_fpr`; null without either, or without runs."""
    assurance: Assurance | None = None
    alarm_events: AlarmEvents | None = None
    """Null if the study gives no order."""
    notes: tuple[str, ...] = ()
    """Caveats to show wherever the monitor is described."""
    replaces: Replaced | None = None
    simulated: bool
    snapshot_id: str
    selection_id: str
    sha256: str = ""
    """Of all the rest, for HIL results: under another requirement the same tree earns another verdict."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def predicted(self) -> Prediction:
        """The centres of `bands`: those for new units and days, if the design had enough to tell."""
        bands = self.bands
        return Prediction(
            tpr=bands.in_service.tpr.centre if bands.in_service.tpr else None,
            fpr=bands.in_service.fpr.centre,
            on_new_units=bands.speaks_for_new("units"),
            on_new_days=bands.speaks_for_new("days"),
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> Decision:
        """`buy`, `try` or `do_not_buy`; `advice_details` says why."""
        return self.advice_details.decision

    @computed_field  # type: ignore[prop-decorator]
    @property
    def checksum(self) -> str:
        """A hash of all other keys. It is written with them, so that an edit shows."""
        return checksum(json.loads(self.model_dump_json(exclude={"checksum"})))

    def __str__(self) -> str:
        advice = self.advice_details.in_words(self.sensors, self.cost, self.cost_unit)
        return f"{advice} (Monitor {self.id}{', from simulated data' * self.simulated}.)"

    __repr__ = __str__

    @property
    def is_healthy_only(self) -> bool:
        """Whether it was designed without faulty cycles, and so promises no TPR."""
        return self.bands.tpr is None

    @property
    def misses_alarm_limits(self) -> bool:
        """Whether its design cycles clearly break `max_alarms_per_month`, or a rate limit after the vote."""
        events, required = self.alarm_events, self.requirement
        if events is None:
            return False
        voted = events.delay if required.max_delay or events.votes > 1 else None
        late = voted is not None and voted.caught.high < (required.min_tpr or 0)
        stands = any(one.missed and one.key == "max_fpr_voted" for one in self.advice_details.limits)
        return late or stands or events.too_many(required.max_alarms_per_month)

    def identified(self, *earlier: "Monitor") -> Self:
        """With the hashes of its fields as `config_id`, `recipe_id` and `sha256`.

        Stored ids are never worked out again. So what it shares with an `earlier` monitor
        keeps its id, and with that its devices' latches, its baselines and its test history.
        """
        covered = {
            "id": {"features", "threshold", "tree", "forest", "distance", "compensation"},
            "config_id": {"runtime"},
            "recipe_id": {"recipe", "trigger", "window"},
        }
        covered["sha256"] = Monitor.model_fields.keys() - {*covered, "sha256", "replaces"}
        now = _hashes(self, covered)
        ids = {"config_id": now["config_id"][:8], "recipe_id": now["recipe_id"][:16], "sha256": now["sha256"]}
        for one in earlier:
            then = _hashes(one, covered)
            ids |= {name: getattr(one, name) for name in covered if then[name] == now[name]}
        return self.model_copy(update=ids)

    @classmethod
    def _of_document(cls, document: dict[str, Any], origin: object) -> Self:
        """The checksum is of the keys as they were written, so it still holds when this class has more."""
        monitor = super()._of_document(document, origin)
        if document.get("checksum") != checksum(document):
            raise EditedError(origin, monitor)
        return monitor

    @model_validator(mode="before")
    @classmethod
    def _without_computed_keys(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        return {key: value for key, value in document.items() if key not in cls.model_computed_fields}

    @model_validator(mode="after")
    def _can_decide(self) -> Self:
        lowest, highest = self.model.score_range()
        if not lowest < self.threshold <= highest:
            raise ValueError(f"the {self.model.noun} must have scores on both sides of the threshold")
        if self.recipe is not None and tuple(step.feature for step in self.recipe) != self.features:
            raise ValueError("recipe must describe the features, in their order")
        if self.unfamiliar and self.unfamiliar.features[: len(self.features)] != self.features:
            raise ValueError("unfamiliar.features must begin with the features")
        return self


def _hashes(monitor: Monitor, fields: dict[str, set[str]]) -> dict[str, str]:
    return {name: digest(monitor.model_dump(mode="json", include=keys)) for name, keys in fields.items()}
