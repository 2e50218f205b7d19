"""A core inside an Amaranth design of your own: an FFT, then logic that finds each frame's loudest bin."""

from typing import Any

import numpy as np
from amaranth.back import verilog
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out
from amaranth.sim import Simulator

import systolith


class ToneDetector(wiring.Component):
    """Takes frames on the stream `x`. `done` is high for a cycle after each, with its loudest bin in `tone`."""

    def __init__(self, points: int) -> None:
        self.params = systolith.FFTParams(points=points, bits=8, order="reversed", index=True)
        super().__init__({"x": self.params.port("x").member, "tone": Out(range(points)), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.fft = fft = systolith.FFT(self.params)
        wiring.connect(m, wiring.flipped(self.x), fft.x)

        beat, loudest = fft.y.payload, Signal(self.params.result.bits + 1)
        level = abs(beat.data[0]) + abs(beat.data[1])
        m.d.comb += fft.y.ready.eq(1)
        m.d.sync += self.done.eq(fft.y.valid & beat.last)
        with m.If(fft.y.valid & (level >= loudest)):
            m.d.sync += [loudest.eq(level), self.tone.eq(beat.bin)]
        with m.If(fft.y.valid & beat.last):
            m.d.sync += loudest.eq(0)
        return m


POINTS, TONES = 16, (3, 11, 6)
design = ToneDetector(POINTS)


async def play(ctx: Any) -> None:
    ctx.set(design.x.valid, 1)
    for tone in TONES:
        for n, sample in enumerate(100 * np.exp(2j * np.pi * tone * np.arange(POINTS) / POINTS)):
            ctx.set(design.x.payload, {"data": [round(sample.real), round(sample.imag)], "last": n == POINTS - 1})
            await ctx.tick().until(design.x.ready)
    ctx.set(design.x.valid, 0)


async def listen(ctx: Any) -> None:
    for _ in TONES:
        (tone,) = await ctx.tick().sample(design.tone).until(design.done)
        print(f"The loudest bin is {tone}")


simulator = Simulator(design)
simulator.add_clock(1e-8)
simulator.add_testbench(play)
simulator.add_testbench(listen)
simulator.run()
print(f"As Verilog it has {len(verilog.convert(ToneDetector(POINTS)).splitlines())} lines")
