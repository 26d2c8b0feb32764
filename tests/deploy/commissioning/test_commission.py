"""`commission` against an emulated monitor, with strokes on its pins."""

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from support.rigs import GATE, on_its_machine, rig_workspace, sensor_file, wiring_file

slow = pytest.mark.slow
PATIENT = {"cycles": 5, "seconds": 60}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    work, wiring = rig_workspace(folder), wiring_file(folder, {GATE: f"{GATE}\nstorage = true"})
    workflow.build(work, wiring=wiring)
    return work, wiring


def with_pg1(spoil):
    return lambda cycle: cycle | {"PG1": spoil(cycle["PG1"], cycle["PG2"])}


@pytest.mark.slow
def test_a_sound_installation_passes_and_is_recorded(rigwatch, rig):
    with on_its_machine(*rig) as port:
        status, out, _ = rigwatch("commission", rig[0], "--port", port, "--cycles", 5)
    assert (status, out.splitlines()[-1][:14]) == (0, "PASS: 5 cycles"), out
    assert "PG1: 60 samples a cycle, 200 a second (design: 200)" in out
    assert list((rig[0] / "commissioning").glob("*.json"))


@slow
@pytest.mark.parametrize(
    ("spoil", "kind", "numbers"),
    [
        (lambda own, other: other, "swapped", {"other": "PG2"}),
        (lambda own, other: 16000 - own, "reversed", {}),
        (lambda own, other: 800 + (own - 800) * 0.7, "gain", {"gain": pytest.approx(0.7, abs=0.04)}),
        (lambda own, other: np.full_like(own, 5000), "flat", {}),
    ],
    ids=["swapped", "reversed", "gain", "frozen"],
)
def test_a_wiring_fault_is_named_and_not_trimmed_away(rig, spoil, kind, numbers):
    with on_its_machine(*rig, with_pg1(spoil)) as port:
        result = workflow.commission(rig[0], port=port, trim=True, **PATIENT)
    (cause,) = (complaint.cause for complaint in result.complaints if complaint.cause)
    assert (result.verdict, cause.kind, result.trims) == ("FAIL", kind, {})
    assert cause.model_dump(include=set(numbers)) == numbers


@slow
def test_an_offset_is_named_and_a_trim_cures_it_for_good(rig):
    with on_its_machine(*rig, with_pg1(lambda own, other: own + 200)) as port:
        before = workflow.commission(rig[0], port=port, **PATIENT)
        trimmed = workflow.commission(rig[0], port=port, trim=True, **PATIENT)
        cleared = workflow.commission(rig[0], port=port, clear_trim=True, **PATIENT)
    assert (before.verdict, before.complaints[0].cause.kind) == ("FAIL", "offset")
    assert (trimmed.verdict, trimmed.trims) == ("PASS", {"PG1": pytest.approx(2, abs=0.2)})
    assert (cleared.verdict, cleared.trims) == ("FAIL", {})


def scaled_loop(gain):
    """As through a wrong resistor or reference. 0 mA stands for -4,000 counts."""
    return with_pg1(lambda own, other: (own + 4000) * gain - 4000)


@slow
def test_a_wrong_reference_is_no_offset_although_it_moves_the_rest(rig):
    with on_its_machine(*rig, scaled_loop(1.07)) as port:
        result = workflow.commission(rig[0], port=port, trim=True, **PATIENT)
    complaint = next(one for one in result.complaints if one.check == "requirement")
    assert (result.verdict, result.trims, complaint.cause.kind) == ("FAIL", {}, "gain")
    assert complaint.cause.gain == pytest.approx(1.07, abs=0.01)
    assert "TPR would fall" in complaint.detail


@slow
def test_an_offset_hides_no_gain_that_comes_with_it(rig):
    with on_its_machine(*rig, with_pg1(lambda own, other: (own - 800) * 1.05 + 800 + 600)) as port:
        result = workflow.commission(rig[0], port=port, trim=True, **PATIENT)
    assert result.verdict != "PASS"


@slow
def test_a_trim_that_may_hide_a_harmful_gain_is_no_pass(rig):
    with on_its_machine(*rig, scaled_loop(1.04)) as port:
        results = [workflow.commission(rig[0], port=port, trim=trim, **PATIENT) for trim in (True, False)]
    for result in results:
        assert result.verdict != "PASS"
        assert "TPR would fall" in " ".join([*result.notes, *(one.detail for one in result.complaints)])


@slow
def test_a_machine_that_rests_at_any_level_gets_no_trim_from_its_rest(tmp_path):
    work = rig_workspace(tmp_path, rests=(0, 30))
    wiring = wiring_file(tmp_path, {GATE: f"{GATE}\nstorage = true"})
    workflow.build(work, wiring=wiring)
    for rest in (800, 3800):
        with on_its_machine(
            work, wiring, with_pg1(lambda own, other, rest=rest: np.append(np.full(8, rest), own[8:]))
        ) as port:
            result = workflow.commission(work, port=port, trim=True, **PATIENT)
        assert (result.verdict, result.trims, result.channels[0].zero_error) == ("PASS", {}, None)


@slow
def test_half_the_rate_is_told_and_a_trim_needs_storage(tmp_path):
    work, wiring = rig_workspace(tmp_path, extra="[runtime]\nstorage = false\n"), wiring_file(tmp_path)
    workflow.build(work, sources=[sensor_file(tmp_path, period=10_000)])
    with on_its_machine(work, wiring) as port:
        result = workflow.commission(work, port=port, cycles=3, seconds=60)
        with pytest.raises(InputError, match="no storage"):
            workflow.commission(work, port=port, trim=True)
    assert {"rate", "samples", "sensor_faults"} <= {complaint.check for complaint in result.complaints}
    assert result.channels[0].rate == pytest.approx(100, rel=0.01)


@slow
def test_lost_samples_and_a_still_machine_and_a_monitor_without_sensors_fail(tmp_path):
    work, source = rig_workspace(tmp_path), sensor_file(tmp_path)
    source.write_text(source.read_text().replace("rw_cycle_start();", "rw_cycle_start(), rw_samples_lost();"))
    workflow.build(work, sources=[source])
    with on_its_machine(work, wiring_file(tmp_path)) as port:
        lossy = workflow.commission(work, port=port, cycles=3, seconds=60)
    with workflow.emulate(work) as device:
        still = workflow.commission(work, port=device.port, seconds=0.3)
    workflow.build(work, no_sensors=True)
    with workflow.emulate(work) as device:
        blind = workflow.commission(work, port=device.port)
    assert [one.complaints[0].check for one in (lossy, still, blind)] == ["lost", "cycles", "identity"]
