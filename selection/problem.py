"""What a search works on: the design cycles, their folds, the sensors, and which sets are allowed."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Bools, Ints, Masks, Singles
from ..core.settings import TreeSettings
from ..data.catalog import Catalog, Ledger


@dataclass(frozen=True)
class Limits:
    required: int = 0
    forbidden: int = 0
    max_sensors: int | None = None
    ceilings: tuple[tuple[Ledger, int], ...] = ()
    """Pairs of a ledger and the most steps that a set may total in it."""

    def allow(self, masks: Masks) -> Bools:
        required, forbidden = np.uint64(self.required), np.uint64(self.forbidden)
        allowed: Bools = (masks != 0) & (masks & required == required) & (masks & forbidden == 0)
        if self.max_sensors is not None:
            allowed &= np.bitwise_count(masks) <= self.max_sensors
        for ledger, most in self.ceilings:
            allowed &= ledger.totals(masks) <= most
        return allowed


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
    limits: Limits = Limits()
