"""Scores by the nearest prototype of each class, and the placing of those prototypes.

A model is an array of shape (2, prototypes of a class, features): healthy first, then faulty. It is trained
by generalised learning vector quantisation (Sato and Yamada, 1995).
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...core.arrays import Bools, Floats

_CELLS_AT_ONCE = 2**17  # distances of several models that still fit a core's cache

STEEPNESS = 4.0
"""Of the sigmoid. The steeper it is, the closer the loss comes to counting errors."""
STEPS = 50
CENTRING_STEPS = 10


def squared_distances(model: Floats, values: Floats) -> Floats:
    """By class, prototype and row."""
    return np.asarray(np.maximum(_less_row_norm(model, values) + (values**2).sum(axis=1), 0))


def scores(model: Floats, values: Floats) -> Floats:
    """The distance to the nearest healthy prototype minus that to the nearest faulty one."""
    healthy, faulty = np.sqrt(squared_distances(model, values).min(axis=1))
    return np.asarray(healthy - faulty)


def alarms(models: Floats, values: Floats) -> Bools:
    """Whether the score is above 0, by model and row."""
    step = max(1, _CELLS_AT_ONCE // (2 * models.shape[2] * len(values)))
    nearest = [_less_row_norm(models[i : i + step], values).min(axis=2) for i in range(0, len(models), step)]
    return np.concatenate([part[:, 1] < part[:, 0] for part in nearest])


def error_rates(models: Floats, values: Floats, fault: Bools) -> Floats:
    """FNR and FPR, a row per model."""
    alarm = alarms(models, values)
    return np.column_stack([(~alarm[:, fault]).mean(axis=1), alarm[:, ~fault].mean(axis=1)])


def _less_row_norm(prototypes: Floats, values: Floats) -> Floats:
    """|p - x|^2 - |x|^2, which ranks prototypes as distance does and needs one matrix product."""
    flat = prototypes.reshape(-1, values.shape[1])
    partial = (-2 * flat) @ values.T
    partial += (flat**2).sum(axis=1, keepdims=True)
    return partial.reshape(*prototypes.shape[:-1], len(values))


def random_model(values: Floats, fault: Bools, per_class: int, rng: np.random.Generator) -> Floats:
    """Prototypes beside rows of their own class, jittered so that no two coincide."""
    classes = (values[~fault], values[fault])
    model = np.array([rng.choice(rows, per_class, replace=len(rows) < per_class) for rows in classes])
    return rng.normal(model, scale=0.01)


def centred(model: Floats, values: Floats, fault: Bools) -> Floats:
    """A few k-means steps within each class, so that GLVQ starts with its prototypes spread out."""
    model = model.copy()
    for _ in range(CENTRING_STEPS):
        nearest = squared_distances(model, values).argmin(axis=1)
        owns = (nearest[:, None] == np.arange(model.shape[1])[:, None]) & np.array([~fault, fault])[:, None]
        rows = owns.sum(axis=2, keepdims=True)
        np.divide(owns @ values, rows, out=model, where=rows > 0)
    return model


def loss_and_gradient(model: Floats, values: Floats, fault: Bools) -> tuple[float, Floats]:
    """The mean sigmoid of (own - other) / (own + other), with both classes weighing the same.

    `own` and `other` are a row's squared distances to the nearest prototype of each class.
    """
    squared = squared_distances(model, values)
    nearest = squared.argmin(axis=1)
    healthy, faulty = squared.min(axis=1) + 1e-12
    sign = np.where(fault, -1.0, 1.0)
    weight = np.where(fault, 0.5 / fault.sum(), 0.5 / (~fault).sum())
    loss = expit(STEEPNESS * sign * (healthy - faulty) / (healthy + faulty))
    slope = weight * STEEPNESS * loss * (1 - loss) * sign * 2 / (healthy + faulty) ** 2
    by_distance = np.array([slope * faulty, -slope * healthy])
    pull = (nearest[:, None] == np.arange(model.shape[1])[:, None]) * by_distance[:, None]
    return float(weight @ loss), 2 * (pull.sum(axis=2, keepdims=True) * model - pull @ values)


def glvq(start: Floats, values: Floats, fault: Bools) -> Floats:
    """Descend the loss with L-BFGS, which needs no learning rate."""

    def objective(flat: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_and_gradient(flat.reshape(start.shape), values, fault)
        return loss, gradient.ravel()

    first = centred(start, values, fault).ravel()
    result = minimize(objective, first, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return np.asarray(result.x).reshape(start.shape)
