"""Telling a user whose core does not fit what would."""

from __future__ import annotations

from collections.abc import Callable

from systolith.boards.devices import Device
from systolith.boards.flow import Design, DoesNotFit, check_fit
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams, typed
from systolith.toolchain.progress import step


def require_fit(
    params: CoreParams, device: Device, design_of: Callable[[CoreParams], Design], *, suggest: bool = True
) -> None:
    """Refuses a core that is too big. The size that it suggests has been synthesised and packed, not estimated."""
    if params.family not in ("generic", device.family):
        raise SystolithError(f"--family {params.family} cannot be built for {device.name}: leave --family out")

    def shortage(candidate: CoreParams) -> DoesNotFit | None:
        if candidate.dsp_blocks > device.dsps:
            return DoesNotFit(device, "DSPs", candidate.dsp_blocks, device.dsps)
        try:
            check_fit(design_of(candidate))
        except DoesNotFit as error:
            return error
        return None

    if not (cause := shortage(params)):
        return
    if not suggest:
        raise cause
    candidate, short = params, cause
    with step("It does not fit: looking for a size that does"):
        while smaller := candidate.smaller(short.fraction):
            candidate = smaller
            if not (still_short := shortage(candidate)):
                changes = (typed(k, v) for k, v in vars(candidate).items() if v != getattr(params, k))
                raise SystolithError(f"{cause}: {' '.join(changes)} would fit")
            short = still_short
    raise SystolithError(f"{cause}, and no smaller size fits: use narrower operands or a larger device")
