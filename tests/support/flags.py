"""Monitors with an `unfamiliar` flag, and distance monitors, for features of about standard normal size."""

import numpy as np

from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.distance import Cloud
from rigwatch.core.models.model import Model
from rigwatch.core.monitor import Flag


def _distance_from(rows, features, threshold):
    distance = Cloud.of(np.asarray(rows, np.float32)).distance(np.arange(len(features)))
    return new_detector(Model(distance=distance), features, threshold)


def _normal(features):
    return np.random.default_rng(0).normal(size=(400, len(features)))


def as_distance(monitor, threshold=0.6875):
    detector = _distance_from(_normal(monitor.features), monitor.features, threshold)
    return monitor.model_copy(update=dict(detector)).identified()


def with_flag(monitor, further=(), rows=None, threshold=0.8125):
    """`further` holds names, or recipes for a monitor that has those. `rows` are the familiar cycles."""
    features = (*monitor.features, *(getattr(one, "feature", one) for one in further))
    detector = _distance_from(_normal(features) if rows is None else rows, features, threshold)
    flag = Flag(**dict(detector), recipe=monitor.recipe and (*monitor.recipe, *further))
    return monitor.model_copy(update={"unfamiliar": flag})
