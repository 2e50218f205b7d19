"""The boards. Each is an Amaranth platform, which gives its part, its oscillator and its pins."""

from __future__ import annotations

import pkgutil
import re
import sys
from dataclasses import dataclass, replace
from typing import Any

from amaranth.build import Platform

from systolith.boards.devices import DEVICES, Device, gowin_part
from systolith.hdl.errors import SystolithError

BOARDS = {
    **{f"ulx3s-{n}f": (f"ulx3s:ULX3S_{n}F_Platform", "ulx3s") for n in (12, 25, 45, 85)},
    **{f"ecpix5-{n}f": (f"ecpix5:ECPIX5{n}Platform", "ecpix5") for n in (45, 85)},
    "icepi-zero": ("icepi_zero:IcepiZero1_3Platform", "icepi-zero"),
    "icebreaker": ("icebreaker:ICEBreakerPlatform", "ice40_generic"),
    "tang-nano-9k": ("tang_nano_9k:TangNano9kPlatform", "tangnano9k"),
    "tang-primer-20k": ("tang_primer_20k:TangPrimer20kDockPlatform", "tangprimer20k"),
}
"""The class in amaranth-boards, and what openFPGALoader calls the board."""

_ECP5_SERIES = {"U": "", "UM": "um-", "UM5G": "um5g-"}
_ECP5_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}


@dataclass(frozen=True)
class Board:
    name: str
    device: Device
    platform: Any
    """The class."""
    loader_name: str | None


def find_board(name: str) -> Board:
    """`name` is in `BOARDS`, or is `module:Class`."""
    loader_name: str | None
    if name in BOARDS:
        where, loader_name = BOARDS[name]
        platform = pkgutil.resolve_name(f"amaranth_boards.{where}")
    elif isinstance(name, str) and ":" in name:
        platform = _own_platform(name)
        loader_name = getattr(platform, "openfpgaloader_board", None)
    else:
        raise SystolithError(f"there is no board {name!r}: choose one of {', '.join(BOARDS)}, or give module:Class")
    return Board(name, _device(name, platform()), platform, loader_name)


def _own_platform(name: str) -> Any:
    sys.path.append("")  # the working folder, after everything installed
    try:
        platform = pkgutil.resolve_name(name)
        made = platform() if isinstance(platform, type) and issubclass(platform, Platform) else None
    except Exception as error:  # a user's module may raise anything
        raise SystolithError(
            f"cannot load the board {name} ({type(error).__name__}: {error}): "
            "name a complete platform class, in a module that is installed or in this folder"
        ) from error
    finally:
        sys.path.pop()
    if made is None:
        raise SystolithError(f"{name} is not an Amaranth platform: name a subclass of one in amaranth.vendor")
    if ("uart", 0) not in made.resources:
        raise SystolithError(f"{name} has no UART for the host: add UARTResource(0, rx=..., tx=...) to its resources")
    if not getattr(made.resources.get((made.default_clk, 0)), "clock", None):
        raise SystolithError(f"{name} has no oscillator: set default_clk to a resource that has a Clock")
    return platform


def _device(name: str, platform: Any) -> Device:
    """One of `DEVICES`, in the platform's own package and speed grade."""
    chip = getattr(platform, "device", None) or getattr(platform, "part", "an unknown part")
    if (ecp5 := re.fullmatch(r"LFE5(U|UM|UM5G)-(12|25|45|85)F", chip)) and platform.package[:2] in _ECP5_PACKAGES:
        package = _ECP5_PACKAGES[platform.package[:2]] + platform.package[2:]
        part = (f"--{_ECP5_SERIES[ecp5[1]]}{ecp5[2]}k", "--package", package, "--speed", str(platform.speed))
        return replace(DEVICES[f"ecp5-{ecp5[2]}f"], part=part)
    if chip == "iCE40UP5K":
        return replace(DEVICES["ice40-up5k"], part=("--up5k", "--package", platform.package.lower()))
    if gowin := re.fullmatch(r"(GW1NR?-9|GW2A-18)C?", getattr(platform, "family", "")):
        die = gowin[0].replace("GW1NR", "GW1N")
        return replace(DEVICES["gw2a-18" if "GW2A" in die else "gw1nr-9"], part=gowin_part(chip, die), die=die)
    raise SystolithError(f"{name} has {chip}, which Systolith cannot build for: use one of {', '.join(DEVICES)}")
