import json

import pytest

from rigwatch.core.errors import InputError
from rigwatch.core.monitor import Monitor
from rigwatch.core.requirement import Requirement
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.core.workspace.records import Stored
from support.monitors import make_monitor, random_tree


class Reading(Stored):
    millivolts: int


def test_a_new_file_has_the_present_format(tmp_path):
    path = tmp_path / "reading.json"
    Reading(millivolts=5).save(path)
    assert json.loads(path.read_bytes()) == {"format": 2, "millivolts": 5}
    assert Reading.load(path).millivolts == 5


@pytest.mark.parametrize(("number", "message"), [(3, "Upgrade rigwatch"), (0, "did not write this file")])
def test_an_unknown_format_is_refused(number, message):
    with pytest.raises(InputError, match=message):
        Reading.parse(json.dumps({"format": number, "millivolts": 5}), "file")


def test_a_monitor_opens_with_its_ids_once_the_class_has_another_field():
    class Later(Monitor):
        later: int = 7

    monitor = make_monitor()
    assert dict(Later.parse(monitor.to_json(), "file")) == dict(monitor) | {"later": 7}


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({}, {"id", "config_id", "recipe_id", "sha256"}),
        ({"requirement": Requirement(max_fpr=0.1)}, {"id", "config_id", "recipe_id"}),
        ({"runtime": RuntimeSettings(warmup=1)}, {"id", "recipe_id"}),
        ({"window": 50}, {"id", "config_id"}),
        ({"tree": random_tree(seed=1)}, {"config_id", "recipe_id"}),
        ({"threshold": 0.4375}, {"config_id", "recipe_id"}),
    ],
)
def test_a_monitor_takes_over_the_ids_of_just_what_is_unchanged(change, kept):
    stored = {"id": "a" * 16, "config_id": "b" * 8, "recipe_id": "c" * 16, "sha256": "d" * 64}
    new = make_monitor(**change).identified(make_monitor().model_copy(update=stored))
    assert {name for name in stored if getattr(new, name) == stored[name]} == kept
