"""The warnings that go wherever a result does: atop the screen, on each printed page, in each figure."""

from collections.abc import Iterable

from ..core.monitor import Monitor
from ..hil_tests.result import HilResult

Flags = dict[str, bool]
"""Each text, and whether it speaks against the monitor. The texts are fixed, so CSS may quote them."""


def design_flags(simulated: bool, monitor: Monitor | None) -> Flags:
    flags = {"SIMULATED DATA": False} if simulated else {}
    if monitor and monitor.evidence.verdict == "not_established":
        flags["EVIDENCE NOT ESTABLISHED"] = True
    if monitor and monitor.evidence.verdict == "pilot_only":
        flags["PILOT ONLY"] = False
    return flags


def device_flags(results: Iterable[HilResult]) -> Flags:
    kinds = {one.device.kind for result in results for one in result.device_results()}
    if "emulated" in kinds:
        return {"EMULATED DEVICE" if len(kinds) == 1 else "SOME DEVICES EMULATED": False}
    return {"POSSIBLY EMULATED DEVICE": False} if "unknown" in kinds else {}


def page_flags(simulated: bool, weakest: Monitor | None, latest: HilResult | None) -> Flags:
    flags = design_flags(simulated, weakest) | device_flags([latest] if latest else [])
    return flags | ({f"HIL {latest.verdict}": True} if latest and latest.verdict in ("FAIL", "ERROR") else {})
