"""The FPGAs that Systolith can place and route, and what each family's tools call things."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import Family


@dataclass(frozen=True, kw_only=True)
class FamilyTools:
    nextpnr: str
    target_mhz: int
    """What place and route aims for."""
    luts: Mapping[str, float]
    ffs: Mapping[str, float]
    dsps: Mapping[str, float]
    brams: Mapping[str, float]
    """These four give the weight of each of nextpnr's resources in the figure of that name."""
    dsp_cap_mhz: int
    bram_cap_mhz: int | None = None
    """nextpnr does not time the inside of these blocks, so its clock is capped where one is used."""
    techmaps: tuple[str, ...] = ()
    """Files beside this one that Yosys applies to the finished netlist."""


TOOLS: dict[Family, FamilyTools] = {
    # 225 MHz is Trellis's speed-6 multiplier delay, 3.93 ns, plus a register's 0.52 ns. The other caps are assumed.
    "ecp5": FamilyTools(
        nextpnr="nextpnr-ecp5",
        target_mhz=200,
        luts={"TRELLIS_COMB": 1},
        ffs={"TRELLIS_FF": 1},
        dsps={"MULT18X18D": 1},
        brams={"DP16KD": 1},
        dsp_cap_mhz=225,
        bram_cap_mhz=225,
    ),
    # nextpnr counts iCE40 logic cells, each a LUT and a flip-flop; the flip-flops are counted in the netlist.
    "ice40": FamilyTools(
        nextpnr="nextpnr-ice40",
        target_mhz=48,
        luts={"ICESTORM_LC": 1},
        ffs={},
        dsps={"ICESTORM_DSP": 1},
        brams={"ICESTORM_RAM": 1},
        dsp_cap_mhz=48,
        techmaps=("ice40_twins.v",),
    ),
    "gowin": FamilyTools(
        nextpnr="nextpnr-himbaechel-gowin",
        target_mhz=100,
        luts={"LUT4": 1},
        ffs={"DFF": 1},
        dsps={"MULT9X9": 0.5, "MULT18X18": 1, "MULT36X36": 4},
        brams={"BSRAM": 1},
        dsp_cap_mhz=100,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Device:
    name: str
    family: Family
    dsps: int
    synth: str
    """The Yosys command."""
    part: tuple[str, ...]
    """nextpnr's options that name the part."""
    die: str = ""
    """What Gowin's tools call the chip's database."""
    harness_pins: Mapping[str, str] = field(default_factory=dict)
    """Pins for `synth`'s harness, where nextpnr will not choose them."""

    @property
    def tools(self) -> FamilyTools:
        return TOOLS[self.family]


def _ecp5(size: int, dsps: int) -> Device:
    part = (f"--{size}k", "--package", "CABGA381", "--speed", "6")
    return Device(name=f"ecp5-{size}f", family="ecp5", dsps=dsps, synth="synth_ecp5", part=part)


def gowin_part(part: str, die: str) -> tuple[str, ...]:
    return ("--device", part, "--vopt", f"family={die}")


def _gowin(name: str, dsps: int, yosys_family: str, part: str, die: str, pins: str) -> Device:
    return Device(
        name=name,
        family="gowin",
        dsps=dsps,
        synth=f"synth_gowin -family {yosys_family}",
        part=gowin_part(part, die),
        die=die,
        harness_pins=dict(zip(("clk", "rst", "serial", "shift"), pins.split(), strict=True)),
    )


DEVICES = {
    device.name: device
    for device in (
        _ecp5(85, 156),
        _ecp5(45, 72),
        _ecp5(25, 28),
        _ecp5(12, 28),
        # The eight cells of a tile share one enable, and the placer stalls on a full chip with many rare ones.
        Device(
            name="ice40-up5k",
            family="ice40",
            dsps=8,
            synth="synth_ice40 -dffe_min_ce_use 8",
            part=("--up5k", "--package", "sg48"),
        ),
        _gowin("gw1nr-9", 20, "gw1n", "GW1NR-LV9QN88PC6/I5", "GW1N-9C", "52 25 26 27"),
        _gowin("gw2a-18", 48, "gw2a", "GW2A-LV18PG256C8/I7", "GW2A-18", "H11 T10 T3 T2"),
    )
}


def find_device(name: str) -> Device:
    if name not in DEVICES:
        raise SystolithError(f"there is no device {name!r}: choose one of {', '.join(DEVICES)}")
    return DEVICES[name]
