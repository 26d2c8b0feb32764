"""The prototype scorer as scikit-learn estimators: trained by GLVQ, or as a front of models."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ...core.arrays import Bools, Floats
from .glvq import alarms, error_rates, glvq, random_model, scores

Seed = int | np.random.RandomState | None


class PrototypeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Two classes, told apart by the nearest of `n_prototypes` prototypes, half for each class.

    Features are standardised, and GLVQ places the prototypes with both classes weighing the same.
    `classes_[1]` is the positive class. After `fit`, `prototypes_[c]` holds those of `classes_[c]`,
    in standardised units.

    Args:
        n_prototypes: How many prototypes there are in all.
        random_state: The seed of their first positions.
    """

    def __init__(self, n_prototypes: int = 12, *, random_state: Seed = None) -> None:
        self.n_prototypes = n_prototypes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.n_prototypes, "n_prototypes", Integral, min_val=2)
        if self.n_prototypes % 2:
            raise ValueError(
                f"n_prototypes is {self.n_prototypes}; it must be even, as each class gets half."
            )
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y holds {len(self.classes_)} class(es), not 2."
            )
        self._scaler = StandardScaler().set_output(transform="default").fit(values)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.prototypes_ = self._place(self._scaler.transform(values), codes == 1, rng)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The distance to the nearest negative prototype minus that to the nearest positive one."""
        values = self._standardised(X)
        return scores(self.prototypes_, values)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    def _place(self, values: Floats, fault: Bools, rng: np.random.Generator) -> Floats:
        return glvq(random_model(values, fault, self.n_prototypes // 2, rng), values, fault)

    def _standardised(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._scaler.transform(validate_data(self, X, dtype=np.float64, reset=False)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class PrototypeFront(PrototypeClassifier):
    """A front of prototype models that trade FNR against FPR, optimised after MSOPS-II. Needs pymoo.

    After `fit`, `members_` holds the non-dominated models and `errors_` their training FNR and FPR.
    `predict` and `decision_function` use the member with the least FNR + FPR; moving a threshold over
    its scores is the baseline that a front is compared with.

    Args:
        n_prototypes: How many prototypes each model has.
        population: How many models the optimiser keeps.
        generations: For how many rounds it breeds them.
        random_state: The seed of the optimiser.
    """

    def __init__(
        self,
        n_prototypes: int = 12,
        *,
        population: int = 100,
        generations: int = 200,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_prototypes, random_state=random_state)
        self.population = population
        self.generations = generations

    def predict_members(self, X: ArrayLike) -> NDArray[Any]:
        """Predicted classes, with a column for each of `members_`."""
        values = self._standardised(X)
        return np.asarray(self.classes_[alarms(self.members_, values).T.astype(int)])

    def _place(self, values: Floats, fault: Bools, rng: np.random.Generator) -> Floats:
        from .msops import msops

        check_scalar(self.population, "population", Integral, min_val=4)
        check_scalar(self.generations, "generations", Integral, min_val=0)
        start = np.array(
            [random_model(values, fault, self.n_prototypes // 2, rng) for _ in range(self.population)]
        )
        for member in range(self.population // 4):
            start[member] = glvq(start[member], values, fault)
        # GLVQ may push a prototype out of the data's range; the bounds must not undo its work.
        seen = np.vstack([values, start.reshape(-1, values.shape[1])])
        low, high = (np.tile(edge, self.n_prototypes) for edge in (seen.min(axis=0), seen.max(axis=0)))
        shape = (-1, *start.shape[1:])
        front = msops(
            lambda variables: error_rates(variables.reshape(shape), values, fault),
            start.reshape(self.population, -1),
            (low, high),
            self.generations,
            rng,
        )
        self.members_, self.errors_ = front.variables.reshape(shape), front.objectives
        return np.asarray(self.members_[self.errors_.sum(axis=1).argmin()])
