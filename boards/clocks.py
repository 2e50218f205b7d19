"""PLLs: the settings for a frequency, and the `sync` domain that they drive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import ClockDomain, Const, Elaboratable, Instance, Module, Signal
from amaranth.lib import cdc, io

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import Family


@dataclass(frozen=True)
class _Limits:
    vco_mhz: tuple[int, int]
    output_mhz: tuple[int, int]
    dividers: tuple[int, ...]


# The ranges that ecppll and icepll keep to. The reference is never divided, which gives the least jitter.
_LIMITS: dict[Family, _Limits] = {
    "ecp5": _Limits((400, 800), (10, 400), tuple(range(1, 129))),
    "ice40": _Limits((533, 1066), (16, 275), (2, 4, 8, 16, 32, 64)),
}

_SETTLE_CYCLES = 1024  # iCE40 block RAM reads as zeros for some 3 us after configuration


@dataclass(frozen=True)
class PllSetting:
    family: Family
    reference_mhz: float
    multiply: int
    divide: int

    @property
    def mhz(self) -> float:
        return self.reference_mhz * self.multiply / self.divide


def pll_at_most(family: Family, reference_mhz: float, mhz: float) -> PllSetting:
    """The fastest setting that does not exceed `mhz`."""
    limits = _LIMITS[family]
    (vco_low, vco_high), (low, high) = limits.vco_mhz, limits.output_mhz
    multipliers = [n for n in range(1, 129) if vco_low <= reference_mhz * n <= vco_high]
    settings = (PllSetting(family, reference_mhz, n, d) for n in multipliers for d in limits.dividers)
    usable = [setting for setting in settings if low <= setting.mhz <= mhz]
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
        (self._ecp5 if self.setting.family == "ecp5" else self._ice40)(m, oscillator, locked)

        m.domains.settling = settling = ClockDomain(local=True)
        settling.clk = self.domain.clk
        m.submodules.lock = cdc.FFSynchronizer(~locked, settling.rst, o_domain="settling", init=1)
        waiting = Signal(range(-1, _SETTLE_CYCLES), init=_SETTLE_CYCLES - 1)
        with m.If(~waiting[-1]):
            m.d.settling += waiting.eq(waiting - 1)
        reset = Signal(init=1)
        m.d.settling += reset.eq(~waiting[-1])
        m.d.comb += self.domain.rst.eq(reset)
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
        """The oscillator's pin is the PLL's own pad."""
        filter_range = 1 + sum(self.setting.reference_mhz >= edge for edge in (17, 26, 44, 66, 101))
        m.submodules.pll = Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(0, 4),
            p_DIVF=Const(self.setting.multiply - 1, 7),
            p_DIVQ=Const(self.setting.divide.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(filter_range, 3),
            i_PACKAGEPIN=oscillator.io,
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=self.domain.clk,
            o_LOCK=locked,
        )
