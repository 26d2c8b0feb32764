"""The worst errors with which a board samples, by its wiring."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...core.features.chain import Chain, Conversion
from ...core.features.recipe import FeatureRecipe
from .converter import Converter, full_scale
from .keys import Wiring
from .plan import wired_inputs


def wired_chain(wiring: Wiring, file: Path, adc: Converter, recipes: Sequence[FeatureRecipe]) -> Chain:
    """For those channels of the `recipes` that the `wiring` in `file` carries to `adc`.

    Where the wiring starts the cycles, they begin at any moment between two ticks.
    """
    scales = {recipe.channel: recipe.calibration for recipe in recipes}
    reference, converters = full_scale(wiring, adc).tolerance, {}
    for source in wired_inputs(wiring, file, adc, recipes):
        scale = scales[source.channel]
        converters[source.channel] = Conversion(
            reference=reference if source.kind == "analog" else 0,
            zero=scale.gain * source.offset + scale.offset,
            step=scale.gain * source.gain,
            counts=source.sound or source.counts,
            # Recordings in this converter's own counts have its noise already.
            noise=0 if source.is_as_recorded else abs(scale.gain * source.gain) * source.noise,
        )
    return Chain(start=bool(wiring.cycle), clock=adc.clock_tolerance, converters=converters)


def bare_chain(adc: Converter, recipes: Iterable[FeatureRecipe]) -> Chain:
    """Where the wiring is not known, the channels of the `recipes` are taken for counts of `adc`."""
    converters = {
        recipe.channel: Conversion(reference=adc.volts_tolerance, zero=recipe.calibration.offset)
        for recipe in recipes
    }
    return Chain(start=1, clock=adc.clock_tolerance, converters=converters)
