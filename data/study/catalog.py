"""The sensors on offer, their features, and what any set of them costs."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Self

import numpy as np

from ...core.arrays import Ints, Masks
from ...core.errors import InputError, closest
from ...core.features.grade import Grade
from ...core.workspace.records import Record

MAX_SENSORS = 62


class Ledger(Record):
    """An additive quantity, such as price, in whole steps so that equal totals compare equal."""

    own: tuple[int, ...]
    shared: tuple[tuple[int, int], ...] = ()
    """Pairs of a sensor mask and the steps paid once if any of those sensors is in the set."""
    places: int = 0
    """A step is 10 ** -places."""
    unit: str = ""

    @classmethod
    def of(cls, own: Sequence[Decimal], shared: Sequence[tuple[int, Decimal]] = (), unit: str = "") -> Self:
        amounts = [*own, *(amount for _, amount in shared)]
        places = max([0, *(-int(amount.normalize().as_tuple().exponent) for amount in amounts)])
        if sum(amounts, Decimal(0)).scaleb(places) >= 2**53:
            raise InputError(
                f"Amounts with {places} decimal places that total {sum(amounts):g} cannot be added "
                "exactly. Round them to fewer digits."
            )
        return cls(
            own=tuple(int(amount.scaleb(places)) for amount in own),
            shared=tuple((mask, int(amount.scaleb(places))) for mask, amount in shared),
            places=places,
            unit=unit,
        )

    def _parts(self) -> list[tuple[int, int]]:
        return [*((1 << sensor, steps) for sensor, steps in enumerate(self.own)), *self.shared]

    def total(self, mask: int) -> int:
        return sum(steps for users, steps in self._parts() if users & mask)

    def totals(self, masks: Masks) -> Ints:
        result = np.zeros(len(masks), np.int64)
        for users, steps in self._parts():
            result += steps * ((masks & np.uint64(users)) != 0)
        return result

    def amount(self, steps: int) -> float:
        return float(Decimal(int(steps)).scaleb(-self.places))

    def steps_within(self, amount: float) -> int:
        """The largest total that does not exceed `amount`."""
        return min(int(Decimal(str(amount)).scaleb(self.places)), 2**62)


class Tolerance(Record):
    """How far a replacement or drifted part may read from this one, either way."""

    offset: float = 0.0
    """In the channel's calibrated units."""
    gain: float = 0.0
    """As a share: 0.01 is 1%."""


class Sensor(Record):
    name: str
    features: tuple[str, ...]
    tolerance: Tolerance | None = None
    grade: Grade | None = None
    """Set for a part that stands in another sensor's place."""


class Catalog(Record):
    """A sensor set is an integer mask: bit i stands for `sensors[i]`."""

    sensors: tuple[Sensor, ...]
    ledgers: Mapping[str, Ledger]
    """`price`, and one for each further attribute."""
    objective: str = "price"
    """The ledger that orders the hulls. "Cost" means this one throughout."""

    @property
    def cost(self) -> Ledger:
        return self.ledgers[self.objective]

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature for sensor in self.sensors for feature in sensor.features)

    @property
    def everything(self) -> int:
        return (1 << len(self.sensors)) - 1

    def owners(self) -> Ints:
        """The sensor of each feature column."""
        return np.repeat(np.arange(len(self.sensors)), [len(sensor.features) for sensor in self.sensors])

    def owning(self, columns: Sequence[int]) -> int:
        """The mask of the sensors that give these `columns`."""
        return sum({1 << int(sensor) for sensor in self.owners()[list(columns)]})

    def columns(self, mask: int) -> Ints:
        return np.flatnonzero((int(mask) >> self.owners()) & 1)

    def names(self, mask: int) -> tuple[str, ...]:
        return tuple(sensor.name for bit, sensor in enumerate(self.sensors) if int(mask) >> bit & 1)

    def name(self, mask: int) -> str:
        return "+".join(self.names(mask))

    def mask(self, names: Iterable[str], where: str = "sensors") -> int:
        bits = {sensor.name: 1 << bit for bit, sensor in enumerate(self.sensors)}
        mask = 0
        for name in names:
            if name not in bits:
                raise InputError(f'{where}: the study has no sensor "{name}". {closest(name, bits)}')
            mask |= bits[name]
        return mask

    def grades(self, mask: int) -> dict[str, Grade]:
        """Those parts of the set `mask` that are grades of a recorded sensor, by name."""
        return {
            one.name: one.grade for bit, one in enumerate(self.sensors) if one.grade and int(mask) >> bit & 1
        }

    def rivals(self) -> tuple[int, ...]:
        """For each sensor that has grades, the mask of it and them. A set holds at most one of each."""
        places: dict[str, int] = {}
        for bit, sensor in enumerate(self.sensors):
            place = sensor.grade.sensor if sensor.grade else sensor.name
            places[place] = places.get(place, 0) | 1 << bit
        return tuple(mask for mask in places.values() if mask.bit_count() > 1)

    def cost_of(self, mask: int) -> float:
        return self.cost.amount(self.cost.total(int(mask)))

    def attributes(self, mask: int) -> dict[str, float]:
        return {name: ledger.amount(ledger.total(int(mask))) for name, ledger in self.ledgers.items()}
