"""Collects a descriptor from its words, and checks it."""

from __future__ import annotations

from functools import cache
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.axi.lines import COUNT_BITS
from systolith.hdl.engine.format import FIELDS, KIND_BITS, PRODUCT_SIZE_BITS, Fault, Flag, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.format import LAYER_FIELDS
from systolith.hdl.network.layout import layer_layout

CONTROL = data.StructLayout({"kind": KIND_BITS} | {str(flag.name).lower(): 1 for flag in Flag})


def step_layout(p: EngineParams) -> Any:
    """A load or a multiply, with no more bits than this engine can use."""
    a, b, c = ceil_log(p.a_words), ceil_log(p.b_words), 32 * bool(p.axi_bits)
    sizes = dict.fromkeys("mkn", COUNT_BITS)
    return data.StructLayout({"control": CONTROL} | sizes | dict(zip(FIELDS[4:], (a, a, b, b, c, c), strict=True)))


def descriptor_layout(p: EngineParams) -> Any:
    if not p.axi_bits:
        return step_layout(p)
    # A product in floating point may be longer than any step.
    sizes = {"m": PRODUCT_SIZE_BITS, "k": max(COUNT_BITS, p.longest_k.bit_length()), "n": PRODUCT_SIZE_BITS}
    return data.StructLayout({"control": CONTROL} | sizes | dict.fromkeys(FIELDS[4:], 32))


class Decoder(wiring.Component):
    """`words.ready` is high until a descriptor is whole, and again once it has been taken or `clear` has come.

    A bad descriptor is never offered: `fault` says why, for a cycle.
    `extended` is a pulse, soon after the first word of a layer, whose further words then fill `layer`.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params = params
        super().__init__(
            {
                "clear": In(1),
                "words": In(stream.Signature(32)),
                "descriptor": Out(stream.Signature(descriptor_layout(params))),
                "layer": Out(layer_layout(params)),
                "extended": Out(1),
                "fault": Out(range(max(Fault) + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        held = Signal(self.descriptor.payload.shape(), reset_less=True)
        wanted, whole = Signal(len(FIELDS) + len(LAYER_FIELDS) * p.networks, init=1), Signal()
        taken = self.words.valid & ~whole
        m.d.comb += [self.words.ready.eq(~whole), self.descriptor.payload.eq(held)]
        is_layer = register(m, held.control.kind == Kind.LAYER, "is_layer") if p.networks else Const(0)
        closes = Mux(is_layer, wanted[-1], wanted[len(FIELDS) - 1])
        with m.If(taken):
            m.d.sync += [wanted.eq(wanted.rotate_left(1)), whole.eq(closes)]

        word, came = register(m, self.words.payload, "word"), Delay(m, masked(wanted, taken), "came", control=True)
        product = register(m, held.control.kind == Kind.PRODUCT, "is_product") if p.axi_bits else 0
        has_n = product | is_layer | register(m, held.control.kind == Kind.MULTIPLY, "is_multiply")
        zero = register(m, word == 0, "zero")

        @cache
        def wider_than(bits: int) -> Any:
            return register(m, word[bits:].any(), f"past_{bits}")

        # Each word is stored a cycle after it came, and judged a cycle after that.
        wrong = []
        for index, name in enumerate(FIELDS):
            with m.If(came[1][index]):
                m.d.sync += held[name].eq(word)
            if name != "control" and (bits := step_layout(p)[name].width):
                empty = zero & (has_n if name == "n" else name in "mk")
                wrong.append(came[2][index] & (Mux(product, wider_than(len(held[name])), wider_than(bits)) | empty))
        if p.networks:
            layer = Signal(layer_layout(p), reset_less=True)
            m.d.comb += [self.layer.eq(layer), self.extended.eq(is_layer & came[3][0])]
            for index, name in enumerate(LAYER_FIELDS, len(FIELDS)):
                with m.If(came[1][index]):
                    m.d.sync += layer[name].eq(word)
        lacking = {Kind.PRODUCT: not p.axi_bits, Kind.LAYER: not p.networks}
        known = held.control.kind.matches(*(kind for kind in Kind if not lacking.get(kind)))
        bad_control = register(m, ~known | wider_than(CONTROL.size), "bad_control", enable=came[2][0])
        bad_field = Signal()
        m.d.sync += bad_field.eq((bad_field & ~came[2][0]) | Cat(wrong).any())

        overlong = register(m, product & (held.k > p.longest_k), "overlong")
        m.d.sync += self.fault.eq(Fault.NONE)
        with m.If(Delay(m, taken & closes, "closed", control=True)[3]):
            m.d.sync += self.fault.eq(
                Mux(
                    bad_control,
                    Fault.BAD_CONTROL,
                    Mux(bad_field, Fault.BAD_FIELD, Mux(overlong, Fault.SUM_TOO_LONG, 0)),
                )
            )
            m.d.sync += self.descriptor.valid.eq(~(bad_control | bad_field | overlong))
        with m.If(self.clear | (self.descriptor.valid & self.descriptor.ready)):
            m.d.sync += [whole.eq(0), wanted.eq(1), self.descriptor.valid.eq(0)]
        return m
