"""PLLs: the settings for a frequency, and the `sync` domain that they drive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, ClockDomain, Const, Elaboratable, Instance, Module, Signal
from amaranth.lib import cdc, io

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import Family


@dataclass(frozen=True)
class _Limits:
    vco_mhz: tuple[int, int]
    output_mhz: tuple[int, int]
    dividers: tuple[int, ...]


# The ranges that ecppll, icepll and Apicula's gowin_pll keep to; Gowin's suit both GW1NR-9 and GW2A-18.
_LIMITS: dict[Family, _Limits] = {
    "ecp5": _Limits((400, 800), (10, 400), tuple(range(1, 129))),
    "ice40": _Limits((533, 1066), (16, 275), (2, 4, 8, 16, 32, 64)),
    "gowin": _Limits((500, 1200), (10, 400), (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)),
}

_GOWIN_LOWEST_COMPARED_MHZ = 3
_ICE40_PLL_PAD = "35"  # of the SG48 package

_RESET_HOPS = 3  # registers on the way from the PLL, in a corner of the chip, to the logic
_SETTLE_CYCLES = 1024  # iCE40 block RAM reads as zeros for some 3 us after configuration


@dataclass(frozen=True)
class PllSetting:
    family: Family
    reference_mhz: float
    multiply: int
    divide: int
    reference_divide: int = 1

    @property
    def mhz(self) -> float:
        return self.reference_mhz * self.multiply / (self.divide * self.reference_divide)

    @property
    def hz(self) -> int:
        return round(self.mhz * 1e6)


def _settings(family: Family, reference_mhz: float) -> Iterator[PllSetting]:
    """Those with the least divided reference, and so the least jitter, come first."""
    dividers = _LIMITS[family].dividers
    if family != "gowin":
        return (PllSetting(family, reference_mhz, n, d) for n in range(1, 129) for d in dividers)
    # Gowin's loop is closed after the output divider, so only a divided reference gives fine steps.
    references = range(1, min(64, int(reference_mhz / _GOWIN_LOWEST_COMPARED_MHZ)) + 1)
    return (PllSetting(family, reference_mhz, n * d, d, r) for r in references for n in range(1, 65) for d in dividers)


def pll_at_most(family: Family, reference_mhz: float, mhz: float) -> PllSetting:
    """The fastest setting that does not exceed `mhz`."""
    limits = _LIMITS[family]
    (vco_low, vco_high), (low, high) = limits.vco_mhz, limits.output_mhz
    settings = _settings(family, reference_mhz)
    usable = [s for s in settings if low <= s.mhz <= mhz and vco_low <= s.mhz * s.divide <= vco_high]
    if not usable or mhz > high:
        raise SystolithError(f"the {family} PLL gives {low} to {high} MHz, not {mhz:g}")
    return max(usable, key=lambda setting: setting.mhz)


class PllDomain(Elaboratable):
    """Drives `domain` from the board's oscillator, and holds it in reset until the PLL has locked and settled."""

    def __init__(self, setting: PllSetting) -> None:
        self.setting, self.domain = setting, ClockDomain("sync")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        oscillator, locked = platform.request(platform.default_clk, dir="-"), Signal()
        {"ecp5": self._ecp5, "ice40": self._ice40, "gowin": self._gowin}[self.setting.family](m, oscillator, locked)

        m.domains.settling = settling = ClockDomain(local=True)
        settling.clk = self.domain.clk
        m.submodules.lock = cdc.FFSynchronizer(~locked, settling.rst, o_domain="settling", init=1)
        waiting = Signal(range(-1, _SETTLE_CYCLES), init=_SETTLE_CYCLES - 1)
        with m.If(~waiting[-1]):
            m.d.settling += waiting.eq(waiting - 1)
        reset = Signal(_RESET_HOPS, init=-1, reset_less=True)
        m.d.settling += reset.eq(Cat(~waiting[-1], reset))
        m.d.comb += self.domain.rst.eq(reset[-1])
        return m

    def _ecp5(self, m: Module, oscillator: Any, locked: Signal) -> None:
        """CLKOP only closes the loop, at the reference frequency, so that CLKOS may take any divider."""
        m.submodules.oscillator = reference = io.Buffer("i", oscillator)
        feedback, setting = Signal(), self.setting
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKI_DIV=1,
            p_CLKFB_DIV=1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOP_DIV=setting.multiply,
            p_CLKOP_CPHASE=setting.multiply - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOS_DIV=setting.divide,
            p_CLKOS_CPHASE=setting.divide - 1,
            i_CLKI=reference.i,
            i_CLKFB=feedback,
            i_RST=Const(0),
            i_STDBY=Const(0),
            o_CLKOP=feedback,
            o_CLKOS=self.domain.clk,
            o_LOCK=locked,
        )

    def _ice40(self, m: Module, oscillator: Any, locked: Signal) -> None:
        """An oscillator on the PLL's own pad can reach it in no other way."""
        if oscillator.io.metadata[0].name == _ICE40_PLL_PAD:
            cell, source = "SB_PLL40_PAD", {"i_PACKAGEPIN": oscillator.io}
        else:
            m.submodules.oscillator = reference = io.Buffer("i", oscillator)
            cell, source = "SB_PLL40_CORE", {"i_REFERENCECLK": reference.i}
        filter_range = 1 + sum(self.setting.reference_mhz >= edge for edge in (17, 26, 44, 66, 101))
        m.submodules.pll = Instance(
            cell,
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(0, 4),
            p_DIVF=Const(self.setting.multiply - 1, 7),
            p_DIVQ=Const(self.setting.divide.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(filter_range, 3),
            **source,
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=self.domain.clk,
            o_LOCK=locked,
        )

    def _gowin(self, m: Module, oscillator: Any, locked: Signal) -> None:
        m.submodules.oscillator = reference = io.Buffer("i", oscillator)
        setting = self.setting
        unused = {"CLKFB": 1, "RESET": 1, "RESET_P": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6}
        unused |= {"PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        m.submodules.pll = Instance(
            "rPLL",
            p_FCLKIN=f"{setting.reference_mhz:g}",
            p_IDIV_SEL=setting.reference_divide - 1,
            p_FBDIV_SEL=setting.multiply // setting.divide - 1,
            p_ODIV_SEL=setting.divide,
            i_CLKIN=reference.i,
            **{f"i_{pin}": Const(0, bits) for pin, bits in unused.items()},
            o_CLKOUT=self.domain.clk,
            o_LOCK=locked,
        )
