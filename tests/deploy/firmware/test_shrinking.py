from rigwatch.core.models.settings import PRESETS, TreeSettings
from rigwatch.deploy.firmware.shrinking import less_flash, less_ram
from support.flags import as_distance
from support.forests import random_forest
from support.monitors import make_monitor, random_tree


def test_only_settings_that_are_not_in_use_are_named():
    large = make_monitor(random_tree(200))
    assert all(words in less_flash([large], "speed") for words in ("401 nodes", "size", 'preset = "compact"'))
    assert "size" not in less_flash([large], "size")
    advice = less_flash([large.model_copy(update={"settings": PRESETS["compact"]})], "size")
    assert "max_depth" in advice
    assert "compact" not in advice


def test_a_forest_is_told_to_shed_trees():
    forest = make_monitor(settings=TreeSettings(trees=32)).model_copy(update=dict(random_forest(32)))
    assert "trees = 16" in less_flash([forest], "size")
    assert "model.trees = 1" in less_ram([forest])


def test_a_small_model_is_not_blamed():
    assert "nodes" not in less_flash([make_monitor()], "speed")


def test_a_distance_is_told_of_its_features_and_not_of_trees():
    advice = less_flash([as_distance(make_monitor())], "speed")
    assert ("4 features, whose constants take 48 B" in advice, "preset" in advice) == (True, False)
