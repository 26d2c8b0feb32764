"""What a search works on: the design cycles, their folds, the sensors, and which sets are allowed."""

import hashlib
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ...core.arrays import Bools, Ints, Masks, Singles
from ...core.errors import InputError, closest
from ...core.models.compensation import Effect, fit_effects
from ...core.models.settings import TreeSettings
from ...core.workspace.files import text_digest
from ...data.study.catalog import Catalog, Ledger
from ...data.study.plan import SearchPlan
from ..rocchc.frontier import Frontier

_SOURCES = ("selection/**/*.py", "core/models/*.py", "data/study/catalog.py")
"""The engine and the searches, the settings and votes that they follow, and the sums of costs."""


@dataclass(frozen=True)
class SetLimits:
    required: int = 0
    forbidden: int = 0
    max_sensors: int | None = None
    ceilings: tuple[tuple[Ledger, int], ...] = ()
    """Pairs of a ledger and the most steps that a set may total in it."""
    rivals: tuple[int, ...] = ()
    """Masks of the parts for one place, of which a set holds at most one."""
    trigger: int = 0
    """The sensor that starts cycles. It is among the `required`, even where the sensors are named."""
    among: tuple[int, ...] = ()
    """If any are given, rising: the only sets that a search tries. All are within the other limits."""
    unrecorded: int = 0
    """The sensors that a monitor's run lacks. They are among the `forbidden`, and cannot be named."""

    @classmethod
    def of(
        cls, plan: SearchPlan, catalog: Catalog, trigger_sensor: str | None = None, unrecorded: int = 0
    ) -> Self:
        """What the `plan` allows of the `catalog`, in a study whose cycles `trigger_sensor` starts."""
        trigger = catalog.mask([trigger_sensor] if trigger_sensor else [])
        if trigger & catalog.mask(plan.forbid, "search.forbid"):
            raise InputError(
                f"search.forbid: {trigger_sensor} starts the cycles, so every monitor needs it. Allow it, or "
                "give data.cycle another trigger."
            )
        required = _one_part_each(catalog.mask(plan.require, "search.require"), catalog, "search.require")
        unrecorded &= ~trigger
        _require_recorded(required & unrecorded, catalog, "search.require")
        for name in plan.limits:
            if name not in catalog.ledgers:
                raise InputError(
                    f'search.limits: the sensors have no attribute "{name}". {closest(name, catalog.ledgers)}'
                )
        ledgers = [(catalog.ledgers[name], most) for name, most in plan.limits.items()]
        limits = cls(
            required=required | trigger,
            forbidden=catalog.mask(plan.forbid, "search.forbid") | unrecorded,
            unrecorded=unrecorded,
            max_sensors=plan.max_sensors,
            ceilings=tuple((ledger, ledger.steps_within(most)) for ledger, most in ledgers),
            rivals=catalog.rivals(),
            trigger=trigger,
        )
        smallest = [limits.required | 1 << bit for bit in range(len(catalog.sensors))]
        if not limits.allow(np.array(smallest, np.uint64)).any():
            raise InputError(
                "search: no sensor set satisfies require, forbid, max_sensors and the limits together. "
                "Loosen one of them."
            )
        return limits

    def only(self, mask: int, catalog: Catalog, where: str) -> Self:
        """Limits that allow just the set `mask` of the `catalog`, with the trigger's sensor if there is one.

        `where` says who named the set. The result's `required` is the set.
        """
        _require_recorded(mask & self.unrecorded, catalog, where)
        named = _one_part_each(mask, catalog, where) | self.trigger
        return type(self)(named, catalog.everything & ~named, rivals=self.rivals, trigger=self.trigger)

    def allow(self, masks: Masks) -> Bools:
        required, forbidden = np.uint64(self.required), np.uint64(self.forbidden)
        allowed: Bools = (masks != 0) & (masks & required == required) & (masks & forbidden == 0)
        if self.max_sensors is not None:
            allowed &= np.bitwise_count(masks) <= self.max_sensors
        for ledger, most in self.ceilings:
            allowed &= ledger.totals(masks) <= most
        for parts in self.rivals:
            allowed &= np.bitwise_count(masks & np.uint64(parts)) <= 1
        return allowed


def _require_recorded(lacking: int, catalog: Catalog, where: str) -> None:
    if lacking:
        raise InputError(
            f"{where}: the monitors' runs lack {catalog.name(lacking)}. Leave it out, or select again "
            "without data.from_monitors."
        )


def _one_part_each(mask: int, catalog: Catalog, where: str) -> int:
    for parts in catalog.rivals():
        if (mask & parts).bit_count() > 1:
            names = " and ".join(catalog.names(mask & parts))
            raise InputError(f"{where}: {names} are parts for the same place. Name one of them.")
    return mask


@dataclass(frozen=True, eq=False)
class Problem:
    """A candidate is an allowed sensor set together with one of the `variants`."""

    values: Singles
    """A column for each of the catalog's features."""
    fault: Bools
    run: Ints
    fold: Ints
    """From 0; a run lies in one fold."""
    catalog: Catalog
    variants: tuple[TreeSettings, ...] = (TreeSettings(),)
    limits: SetLimits = SetLimits()
    conditions: tuple[int, ...] = ()
    """The columns whose effect a variant that compensates takes off the other sensors' features."""
    blank: tuple[int, ...] = ()
    """The columns that the study leaves out. They hold 0, so that no tree splits them."""

    @cached_property
    def owners(self) -> Ints:
        """The sensor of each column."""
        return self.catalog.owners()

    @cached_property
    def gaps(self) -> Bools:
        """Which columns some healthy cycle lacks. Every fold must treat a gap as the final distance will."""
        return np.asarray(np.isnan(self.values[~self.fault]).any(axis=0))

    @cached_property
    def condition_sensors(self) -> int:
        return self.catalog.owning(self.conditions)

    @property
    def has_named_sensors(self) -> bool:
        """Whether the limits leave one set, which the sensors of conditions may join."""
        fixed = self.limits.required | self.limits.forbidden | self.condition_sensors
        return bool(self.limits.required) and fixed == self.catalog.everything

    def can_compensate(self, masks: Masks) -> Bools:
        """Which sets hold the sensor of every condition, and another. The rest are never compensated."""
        sensors = np.uint64(self.condition_sensors)
        return np.asarray((masks & sensors == sensors) & (masks != sensors) & bool(sensors))

    def effects(self, rows: Bools) -> tuple[Effect, ...]:
        """Of the conditions, on the healthy cycles among these `rows`."""
        others = self.catalog.columns(~self.condition_sensors).tolist()
        return fit_effects(self.values[rows & ~self.fault], self.conditions, others)

    @cached_property
    def fingerprint(self) -> str:
        """The key of whatever is kept of this problem's results: a hash of every field, and of the code.

        NumPy's version counts too, as it may change the draws of a forest or a genetic search.
        """
        digest = hashlib.sha256(repr((code_digest(), np.__version__)).encode())
        for value in (getattr(self, field.name) for field in fields(self)):
            if isinstance(value, np.ndarray):
                digest.update(repr((value.dtype, value.shape)).encode())
                digest.update(np.ascontiguousarray(value).data)
            else:
                digest.update(repr(value).encode())
        return digest.hexdigest()

    def empty_frontier(self) -> Frontier:
        """The frontier of no sets."""
        masks, counts, scores = np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.float32)
        positives = int(np.count_nonzero(self.fault))
        return Frontier(masks, counts, counts, scores, counts, counts, positives, len(self.fault) - positives)


@cache
def code_digest() -> str:
    """Differs between any two versions of rigwatch that might give a problem different results."""
    root = Path(__file__).parents[2]
    return text_digest(path for pattern in _SOURCES for path in root.glob(pattern))
