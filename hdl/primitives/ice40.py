"""iCE40 UltraPlus multipliers and RAMs. Names follow Yosys's `ice40/cells_sim.v`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, Signal

from systolith.hdl.arith.pipeline import register
from systolith.hdl.integers import ceil_log
from systolith.hdl.primitives.operands import product_of_aligned, top_aligned

_UNUSED_CONTROLS = (
    "AHOLD BHOLD CHOLD DHOLD IRSTTOP IRSTBOT ORSTTOP ORSTBOT OLOADTOP OLOADBOT ADDSUBTOP ADDSUBBOT OHOLDTOP OHOLDBOT CI"
)
_OUTPUT_8X8, _OUTPUT_16X16 = 2, 3
RAM_MAX_DEPTH = 2048

Lane = tuple[Signal, Signal, Any]


def single_port_ram(m: Module, port: Any) -> None:
    """SB_SPRAM256KAs side by side behind a `Ram`'s ports: 16,384 words at most."""
    address, words = Signal(14), []
    m.d.comb += address.eq(Mux(port.write, port.write_address, port.read_address))
    for offset in range(0, len(port.write_data), 16):
        data_in, data_out = Signal(16, name=f"in_{offset}"), Signal(16, name=f"out_{offset}")
        m.d.comb += data_in.eq(port.write_data[offset:])
        words.append(data_out)
        m.submodules[f"block_{offset}"] = Instance(
            "SB_SPRAM256KA",
            i_CLOCK=ClockSignal(),
            i_ADDRESS=address,
            i_DATAIN=data_in,
            i_WREN=port.write,
            i_MASKWREN=Const(0b1111),
            i_CHIPSELECT=Const(1),
            i_STANDBY=Const(0),
            i_SLEEP=Const(0),
            i_POWEROFF=Const(1),  # active low
            o_DATAOUT=data_out,
        )
    m.d.comb += port.read_data.eq(register(m, Cat(words), "word"))


def initialised_ram(m: Module, port: Any, depth: int, init: Sequence[int]) -> None:
    """SB_RAM40_4Ks side by side behind a `Ram`'s ports, of `RAM_MAX_DEPTH` words at most.

    Yosys 0.71 loses bits of the contents when it infers these. Each block has 256 rows of 16 bits, and in the deeper
    modes the high bits of the address choose among neighbouring bits of a row.
    """
    mode = max(0, ceil_log(depth) - 8)
    pins, words = range((0, 0, 1, 3)[mode], 16, 1 << mode), []
    read_address, write_address = Signal(11, name="read_row"), Signal(11, name="write_row")
    m.d.comb += [read_address.eq(port.read_address), write_address.eq(port.write_address)]
    for offset in range(0, len(port.write_data), len(pins)):
        data_in, data_out = Signal(16, name=f"in_{offset}"), Signal(16, name=f"out_{offset}")
        m.d.comb += Cat(data_in[pin] for pin in pins).eq(port.write_data[offset:])
        words += [data_out[pin] for pin in pins]
        contents = sum(
            (word >> offset + bit & 1) << 16 * (address % 256) + (bit << mode) + address // 256
            for address, word in enumerate(init)
            for bit in range(len(pins))
        )
        m.submodules[f"block_{offset}"] = Instance(
            "SB_RAM40_4K",
            p_READ_MODE=mode,
            p_WRITE_MODE=mode,
            **{f"p_INIT_{part:X}": Const(contents >> 256 * part, 256) for part in range(16)},
            i_RCLK=ClockSignal(),
            i_RCLKE=port.advance,
            i_RE=Const(1),
            i_RADDR=read_address,
            o_RDATA=data_out,
            i_WCLK=ClockSignal(),
            i_WCLKE=port.write,
            i_WE=Const(1),
            i_WADDR=write_address,
            i_WDATA=data_in,
            i_MASK=Const(0, 16),
        )
    m.d.comb += port.read_data.eq(register(m, Cat(words)[: len(port.read_data)], "word", enable=port.advance))


class Mac16Pool:
    """Hands out SB_MAC16s with input and output registers, whole or as two 8x8 halves of the same signedness."""

    def __init__(self, m: Module) -> None:
        self._m = m
        self._free: dict[tuple[bool, bool, bool], list[Lane]] = {}

    def multiply(self, a: Any, b: Any, name: str, *, half: bool) -> Any:
        mode = a.shape().signed, b.shape().signed, half
        if not self._free.get(mode):
            self._free[mode] = self._add_block(name, *mode)
        a_pins, b_pins, product = self._free[mode].pop()
        self._m.d.comb += [a_pins.eq(top_aligned(a, len(a_pins))), b_pins.eq(top_aligned(b, len(b_pins)))]
        return product_of_aligned(product, a, b)

    def _add_block(self, name: str, a_signed: bool, b_signed: bool, half: bool) -> list[Lane]:
        lanes, bits = (2, 8) if half else (1, 16)
        a, b = ([Signal(bits, name=f"{name}_{side}{lane}") for lane in range(lanes)] for side in "ab")
        product = Signal(32, name=name)
        select = Const(_OUTPUT_8X8 if half else _OUTPUT_16X16, 2)
        self._m.submodules[f"{name}_dsp"] = Instance(
            "SB_MAC16",
            p_A_REG=Const(1),
            p_B_REG=Const(1),
            p_A_SIGNED=Const(a_signed, 1),
            p_B_SIGNED=Const(b_signed, 1),
            p_MODE_8x8=Const(half, 1),
            p_TOP_8x8_MULT_REG=Const(half, 1),
            p_BOT_8x8_MULT_REG=Const(half, 1),
            p_PIPELINE_16x16_MULT_REG2=Const(not half, 1),
            p_TOPOUTPUT_SELECT=select,
            p_BOTOUTPUT_SELECT=select,
            i_CLK=ClockSignal(),
            i_CE=Const(1),
            i_A=Cat(a),
            i_B=Cat(b),
            i_C=Const(0, 16),
            i_D=Const(0, 16),
            o_O=product,
            **{f"i_{pin}": Const(0) for pin in _UNUSED_CONTROLS.split()},
        )
        return [(a[lane], b[lane], product.word_select(lane, 2 * bits)) for lane in range(lanes)]
