"""Scores by the nearest prototype of each class.

A model is an array of shape (2, prototypes of a class, features): healthy first, then faulty.
"""

import numpy as np

from ...core.arrays import Bools, Floats

_CELLS_AT_ONCE = 2**17  # distances of several models that still fit a core's cache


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
