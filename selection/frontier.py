"""The operating points that nothing beats on cost, false alarms and detections together.

Every hull vertex at every budget is among them, and so is the cheapest design for any pair of rate
limits. A search can therefore forget all other points, and its memory does not grow with its size.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ..core.arrays import Bools, Ints, Masks, Singles


@dataclass(frozen=True, eq=False)
class Frontier:
    """A row per operating point, sorted by cost, fp, descending tp, mask and variant.

    Candidates of equal cost that share a point each keep their row. The points that never and
    always alarm are not listed.
    """

    mask: Masks
    variant: Ints
    cost: Ints
    """In the steps of the catalog's cost ledger."""
    threshold: Singles
    """The lowest out-of-fold score that alarms."""
    tp: Ints
    fp: Ints
    positives: int
    negatives: int

    def __len__(self) -> int:
        return len(self.mask)

    def take(self, rows: Bools | Ints) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def pruned(self) -> Self:
        """These points in order, without the corners, repeats and those that another beats."""
        corner = ((self.tp == 0) & (self.fp == 0)) | (
            (self.tp == self.positives) & (self.fp == self.negatives)
        )
        order = np.lexsort((self.variant, self.mask, -self.tp, self.fp, self.cost))
        most_tp = np.zeros(self.negatives + 1, np.int64)  # by fp, over the points kept so far
        kept: list[int] = []
        for row in order[~corner[order]]:
            same = [bool(kept) and c[row] == c[kept[-1]] for c in (self.cost, self.fp, self.tp)]
            if all(same):
                if (self.mask[row], self.variant[row]) != (self.mask[kept[-1]], self.variant[kept[-1]]):
                    kept.append(row)
            elif self.tp[row] > most_tp[self.fp[row]]:
                kept.append(row)
                np.maximum(most_tp[self.fp[row] :], self.tp[row], out=most_tp[self.fp[row] :])
        return self.take(np.array(kept, np.int64))


_COLUMNS = [column.name for column in fields(Frontier)][:-2]


def merge(frontiers: Iterable[Frontier]) -> Frontier:
    """The frontier of all their points, whatever their order. There must be at least one."""
    parts = list(frontiers)
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return replace(parts[0], **columns).pruned()
