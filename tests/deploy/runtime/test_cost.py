from rigwatch.core.features.recipe import Segment
from rigwatch.core.features.trigger import Trigger
from rigwatch.deploy.wiring.load import decision_clocks, sample_clocks
from support.devices import recipe, sampling_monitor


def clocks(*recipes, whole=True):
    named = [one.model_copy(update={"feature": str(at)}) for at, one in enumerate(recipes)]
    return sample_clocks([sampling_monitor(named)], "cortex_m0", whole)["a"]


def test_a_sample_pays_for_one_segment_but_for_every_frequency_band():
    segments = [recipe("std", segment=Segment(number=at, parts=4, length=40)) for at in (1, 2, 3, 4)]
    filters = [recipe("frequency_band", frequency_band=(at / 8, (at + 1) / 8)) for at in range(4)]
    assert clocks(*segments) < 1.3 * clocks(segments[0])
    assert clocks(*filters) > 2 * clocks(filters[0])
    assert clocks(*filters, whole=False) > 10 * clocks(*filters)


def test_a_trigger_costs_its_own_channel_and_catches_up_at_once():
    monitors = [sampling_monitor([recipe("std", rate=50)])]
    trigger = Trigger(channel="t", kind="above", level=1, rearm=0, before=40, samples=99, rate=100)
    each = sample_clocks(monitors, "avr", True, trigger)
    catching_up = decision_clocks(monitors, "avr", True, trigger) - decision_clocks(monitors, "avr", True)
    assert catching_up == 20 * each["a"] + 40 * each["t"]
