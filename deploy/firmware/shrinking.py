"""Which setting would make an image smaller, when it does not fit its board."""

from collections.abc import Sequence

from ...core.monitor import Monitor
from ...core.spelling import option, step
from ..runtime.tables import table_bytes

FEW_NODES = 63
"""A model this small is not what fills a chip."""
_LARGER = "take a larger board"


def less_flash(monitors: Sequence[Monitor], optimize: str) -> str:
    """Advice for an image of these `monitors`, built with `optimize`, that overflows its flash."""
    nodes = sum(monitor.model.nodes for monitor in monitors)
    if nodes <= FEW_NODES or any(monitor.unfamiliar for monitor in monitors):
        return less_ram(monitors)
    settings = [monitor.settings for monitor in monitors]
    trees = max(one.trees for one in settings)
    keys = [
        *([] if all(one.compact for one in settings) else ['preset = "compact"']),
        *([f"trees = {trees // 2}"] if trees > 1 else []),
    ] or ["a max_depth"]
    ways = [f"set {' or '.join(keys)} under [model] and run `{step('select')}` again", _LARGER]
    if optimize != "size":
        ways.insert(0, f"try {option('optimize')} size, which changes no answer and needs under half as much")
    return f"The model has {nodes:,} nodes. To shrink it, {'; or '.join(ways)}."


def less_ram(monitors: Sequence[Monitor]) -> str:
    """Advice for an image of these `monitors` that overflows its RAM. Nodes take none, but features do."""
    if any(monitor.unfamiliar for monitor in monitors):
        return f"Do without the unfamiliar flag, by {option('no_unfamiliar')}, or {_LARGER}."
    features = sum(len(monitor.features) for monitor in monitors)
    if features <= 1:
        return f"Leave out what the image does not need, or {_LARGER}."
    keys = ["a lower search.max_sensors"]
    if any(monitor.recipe for monitor in monitors):
        keys.append("fewer statistics, segments or frequency_bands")
    trees = [monitor.settings for monitor in monitors if not monitor.distance]
    if any(one.trees > 1 for one in trees):
        keys.append("model.trees = 1")
    elif not all(one.compact for one in trees):
        keys.append('model.preset = "compact"')
    if any(monitor.compensation for monitor in monitors):
        keys.append("no model.compensate")
    tables = sum(table_bytes(monitor.model) for monitor in monitors)
    cost = f", whose constants take {tables:,} B of flash" if tables else ""
    return (
        f"The model reads {features:,} features{cost}. For fewer, give the study {', or '.join(keys)}, and "
        f"run `{step('select')}` again; or {_LARGER}."
    )
