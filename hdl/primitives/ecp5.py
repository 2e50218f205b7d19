"""ECP5 blocks with their own registers switched on, which Yosys never does by itself.

Names follow Yosys's `cells_bb_ecp5.v` and `brams_map_16kd.v`, and nextpnr's `ecp5/bitstream.cc`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Signal

from systolith.hdl.primitives.operands import product_of_aligned, top_aligned

# DP16KD's shapes: depth, then width. 36 bits is the pseudo dual-port mode, which borrows the other port's data pins.
_RAM_WIDTHS = {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1}
RAM_MAX_DEPTH = max(_RAM_WIDTHS)


def _pins(prefix: str, value: Any) -> dict[str, Any]:
    return {f"{prefix}{bit}": value[bit] for bit in range(len(value))}


def multiply(m: Module, a: Any, b: Any, name: str) -> Any:
    """One MULT18X18D with input and output registers."""
    product = Signal(36, name=name)
    m.submodules[f"{name}_dsp"] = Instance(
        "MULT18X18D",
        p_REG_INPUTA_CLK="CLK0",
        p_REG_INPUTB_CLK="CLK0",
        p_REG_OUTPUT_CLK="CLK0",
        i_CLK0=ClockSignal(),
        i_CE0=Const(1),
        i_RST0=Const(0),
        i_SIGNEDA=Const(a.shape().signed, 1),
        i_SIGNEDB=Const(b.shape().signed, 1),
        i_SOURCEA=Const(0),
        i_SOURCEB=Const(0),
        **_pins("i_A", top_aligned(a, 18)),
        **_pins("i_B", top_aligned(b, 18)),
        **_pins("o_P", product),
    )
    return product_of_aligned(product, a, b)


def ram(m: Module, port: Any, depth: int, init: Sequence[int]) -> None:
    """DP16KDs side by side behind a `Ram`'s ports: A writes, and B reads through its output register."""
    block_depth = min(size for size in _RAM_WIDTHS if size >= depth)
    width = _RAM_WIDTHS[block_depth]
    low_bits = 15 - block_depth.bit_length()
    # In the wide modes the unused low address pins of the write port are byte enables.
    byte_enables = (1 << width // 9) - 1 if width >= 18 else 0
    write_address, read_address = Signal(14), Signal(14)
    m.d.comb += write_address.eq(Cat(Const(byte_enables, low_bits), port.write_address))
    m.d.comb += read_address.eq(Cat(Const(0, low_bits), port.read_address))

    words = []
    for offset in range(0, len(port.write_data), width):
        data_in, data_out = Signal(36, name=f"in_{offset}"), Signal(36, name=f"out_{offset}")
        m.d.comb += data_in.eq(port.write_data[offset : offset + width])
        words.append(data_out[:width] if width == 36 else data_out[18 : 18 + width])
        m.submodules[f"block_{offset}"] = Instance(
            "DP16KD",
            p_DATA_WIDTH_A=width,
            p_DATA_WIDTH_B=width,
            p_REGMODE_A="OUTREG",
            p_REGMODE_B="OUTREG",
            **_initial_values([word >> offset & (1 << width) - 1 for word in init], width),
            i_CLKA=ClockSignal(),
            i_CLKB=ClockSignal(),
            i_CEA=port.write,
            i_WEA=Const(1),
            i_WEB=Const(0),
            # In the 36-bit mode half of the word leaves through port A's output register.
            i_OCEA=port.advance if width == 36 else Const(0),
            i_CEB=port.advance,
            i_OCEB=port.advance,
            i_RSTA=Const(0),
            i_RSTB=Const(0),
            **_pins("i_ADA", write_address),
            **_pins("i_ADB", read_address),
            **_pins("i_DIA", data_in[:18]),
            **_pins("i_DIB", data_in[18:]),
            **_pins("o_DOA", data_out[:18]),
            **_pins("o_DOB", data_out[18:]),
        )
    m.d.comb += port.read_data.eq(Cat(words))


def _initial_values(words: Sequence[int], width: int) -> dict[str, Const]:
    """INITVAL_00 to INITVAL_3F. Each holds sixteen 18-bit rows, 20 bits apart; narrow modes skip each ninth bit."""
    rows = [0] * 64
    for address, word in enumerate(words):
        for bit in range(width):
            if word >> bit & 1:
                position = address * width + bit
                if width < 9:
                    position += position // 8
                row, column = divmod(position, 18)
                rows[row // 16] |= 1 << row % 16 * 20 + column
    return {f"p_INITVAL_{index:02X}": Const(value, 320) for index, value in enumerate(rows) if value}
