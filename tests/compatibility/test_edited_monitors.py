"""An edited `monitor.json` is refused, whichever release wrote it."""

import json
import re
import shlex
from pathlib import Path

import pytest

from rigwatch.core.monitor import Monitor

WORK = "gated/work"
MISSING = object()


def edit(folder, changes):
    path = Path(folder, "monitor.json")
    document = json.loads(path.read_bytes())
    for key, value in changes.items():
        node, (*parents, last) = document, (int(part) if part.isdigit() else part for part in key.split("."))
        for part in parents:
            node = node[part]
        if value is MISSING:
            del node[last]
        else:
            node[last] = value
    path.write_text(json.dumps(document, sort_keys=True), encoding="utf-8")


@pytest.fixture(params=[1, 2], ids="format {}".format)
def either_format(request, unpack):
    unpack("project_b91b676")
    for path in Path().rglob("monitor.json") if request.param == 2 else ():
        Monitor.load(path).save(path)


@pytest.mark.parametrize(
    ("folder", "key", "value", "advice"),
    [
        (WORK, "threshold", 0.625, "choose gated/work --sensors PG1 --threshold 0.625`"),
        (WORK, "threshold", 0.6, "choose gated/work --sensors A,B --threshold X"),
        (WORK, "threshold", 1.0, "choose gated/work --sensors A,B --threshold X"),
        (WORK, "tree.threshold.0", 0.25, "change the study"),
        (WORK, "runtime.warmup", 1, "change the study"),
        (WORK, "recipe.0.rate", 1000, "change the study"),
        (WORK, "requirement.max_fpr", 0.25, "--max-fpr 0.25 --min-tpr 0.6"),
        (WORK, "requirement.min_tpr", None, "--ignore-requirement --max-fpr 0.3 --cycles-per-day"),
        (WORK, "requirement.budget", 500, "--budget 500"),
        ("forest/work", "forest.3.threshold.0", 0.25, "change the study"),
        ("faults/work/faults/drag", "requirement.prevalence", [0.1, 0.2], "--prevalence 0.1:0.2"),
    ],
)
def test_an_edit_stops_a_command_which_says_what_to_do(rigwatch, either_format, folder, key, value, advice):
    edit(folder, {key: value})
    outcome = rigwatch("export", folder.partition("/faults")[0], "--format", "c")
    assert outcome.status == 2
    assert "edited" in outcome.err
    assert advice in outcome.err


@pytest.mark.parametrize(
    "change", [{"evidence.verdict": "supported"}, {"bands.fpr.centre": 0.4}, {"chance_of_meeting": 1.0}]
)
@pytest.mark.parametrize(
    "cover",
    [{}, {"checksum": MISSING}, {"checksum": None}, {"checksum": MISSING, "predicted": MISSING, "format": 1}],
)
def test_taking_the_checksum_out_hides_no_edit(rigwatch, either_format, change, cover):
    edit(WORK, change | cover)
    outcome = rigwatch("evaluate", WORK)
    assert (outcome.status, "edited" in outcome.err) == (2, True)


def test_another_layout_of_the_file_is_no_edit(rigwatch, either_format):
    edit(WORK, {})
    assert rigwatch("evaluate", WORK).status == 0
    Monitor.load(Path(WORK, "monitor.json")).save(Path(WORK, "monitor.json"))
    edit(WORK, {"requirement.cycles_per_day": 20})
    assert rigwatch("evaluate", WORK).status == 0


@pytest.mark.parametrize(
    ("folder", "change"),
    [
        ("raw/work", {"threshold": 0.5}),
        ("raw/work", {"tree.threshold.0": 0.25}),
        ("raw/work", {"tree": MISSING}),
        ("raw/work", {"runtime.votes": 1}),
        ("raw/work", {"recipe.0.calibration.gain": 10.0}),
        ("raw/work", {"requirement.max_fpr": 0.9}),
        ("raw/work", {"requirement.min_tpr": None}),
        ("faults/work/faults/jam", {"requirement.min_tpr": 0.5}),
    ],
)
def test_a_file_from_before_checksums_gets_one_only_if_it_is_consistent(rigwatch, project, folder, change):
    edit(folder, change)
    outcome = rigwatch("evaluate", folder)
    assert (outcome.status, "edited" in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("either_format", [1], indirect=True)
def test_the_advice_gives_the_requirement_that_was_wanted(rigwatch, either_format):
    path = Path(WORK, "monitor.json")
    wanted = Monitor.load(path).requirement.model_copy(update={"max_fpr": 0.25})
    edit(WORK, {"requirement.max_fpr": 0.25})
    command = re.findall("`rigwatch (.*?)`", rigwatch("evaluate", WORK).err)[1]
    assert rigwatch(*shlex.split(command)).status == 0
    assert Monitor.load(path).requirement == wanted


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["raw/work", "faults/work/faults/jam"])
def test_the_advice_gives_the_threshold_that_was_wanted(rigwatch, project, folder):
    before = Monitor.load(Path(folder, "monitor.json"))
    edit(folder, {"threshold": 0.625})
    command = re.findall("`rigwatch (.*?)`", rigwatch("evaluate", folder).err)[0]
    assert rigwatch(*shlex.split(command)).status == 0
    chosen = Monitor.load(Path(folder, "monitor.json"))
    assert (chosen.threshold, chosen.tree, chosen.id != before.id) == (0.625, before.tree, True)
