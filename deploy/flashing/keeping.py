"""Carrying a board's trims, latches and learned normal over a flashing, which may erase the whole chip."""

import logging
from dataclasses import dataclass

from ...core.spelling import step
from ..link.client import Device, Info
from ..link.normal import Normal
from ..link.protocol import Capability

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    """What a device held before it was flashed."""

    info: Info
    trims: tuple[float, ...]
    trims_id: str | None
    latched: tuple[int, ...]
    """The detectors whose sensors had latched an alarm."""
    normal: bytes = b""
    """Empty unless it had begun to learn its machine."""

    def describe(self) -> str:
        """What would be lost with it; empty if nothing."""
        trims = [f"the trims ({', '.join(f'{trim:.6g}' for trim in self.trims)})"] * any(self.trims)
        normal = [f"the normal of machine {Normal.unpack(self.normal).machine}"] if self.normal else []
        return " and ".join([*trims, *["a latched alarm"] * bool(self.latched), *normal])


def read_kept(device: Device) -> Kept:
    """From the firmware that the `device` runs now."""
    info = device.info
    statuses = [device.status(one) for one in range(info.detectors) if Capability.STATE in info.capabilities]
    stores = Capability.STORAGE in info.capabilities and info.channels > 0
    return Kept(
        info,
        tuple(device.trims()) if stores else (),
        device.trims_id(),
        tuple(number for number, one in enumerate(statuses) if one.latched and not one.fed_by_host),
        _learned(device),
    )


def _learned(device: Device) -> bytes:
    held = device.normal() if Capability.NORMAL in device.info.capabilities else b""
    return held if any(held) else b""


def put_back(kept: Kept, device: Device) -> tuple[str, ...]:
    """Give the `device` what it has lost of `kept`, and name that. What does not suit it is a warning."""
    return (*_put_back_state(kept, device), *_put_back_normal(kept, device))


def _put_back_normal(kept: Kept, device: Device) -> tuple[str, ...]:
    """It holds for the same monitors, on the same wires and with the same trims."""
    if not kept.normal or _learned(device):
        return ()
    info = device.info
    fits = Capability.NORMAL in info.capabilities and len(device.normal()) == len(kept.normal)
    same = (kept.info.ids, kept.info.recipe_ids) == (info.ids, info.recipe_ids)
    if fits and same and (kept.trims_id, kept.trims) == (device.trims_id(), tuple(device.trims())):
        device.set_normal(kept.normal)
        return ("the learned normal",)
    _log.warning(
        "%s: the normal of machine %s is gone, as the new image has another monitor or wiring, or no room "
        "for it. The designed monitor is in force. Run `%s` again.",
        *(device.url, Normal.unpack(kept.normal).machine, step("commission", learn=True)),
    )
    return ()


def _put_back_state(kept: Kept, device: Device) -> tuple[str, ...]:
    info, restored = device.info, []
    stores = Capability.STORAGE in info.capabilities
    monitors = list(zip(info.ids, info.recipe_ids, strict=False))
    before = list(zip(kept.info.ids, kept.info.recipe_ids, strict=False))
    for number in kept.latched:  # first, as the pin shows health meanwhile
        if not (stores and before and before[number] in monitors):
            _log.warning(
                "%s: monitor %s had latched an alarm, which the new image drops. See to the machine.",
                *(device.url, kept.info.ids[number]),
            )
        elif not device.status(now := monitors.index(before[number])).latched:
            device.latch(now)
            restored.append("a latched alarm")
    if not any(kept.trims) or (stores and info.channels and any(device.trims())):
        return tuple(dict.fromkeys(restored))
    if stores and _suits(kept, device):
        for channel, trim in enumerate(kept.trims):
            device.set_trim(channel, trim)
        restored.append("the trims")
    else:
        why = "has other channels, calibrations or wires" if stores else "has no storage"
        _log.warning(
            "%s: the board's trims are gone, as the new image %s. Run `%s` again.",
            *(device.url, why, step("commission")),
        )
    return tuple(dict.fromkeys(restored))


def _suits(kept: Kept, device: Device) -> bool:
    """Firmware that gives no image hash does not say how it was wired, so its recipes must do."""
    if kept.trims_id is not None:
        return kept.trims_id == device.trims_id()
    if suits := (kept.info.recipe_ids, kept.info.channels) == (device.info.recipe_ids, device.info.channels):
        _log.warning(
            "%s: the old firmware did not tell its wiring. If that has changed, run `%s` again.",
            *(device.url, step("commission")),
        )
    return suits
