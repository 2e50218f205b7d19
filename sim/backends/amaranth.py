"""Amaranth's own simulator: slow, but it needs no other tool. Vendor primitives run as their portable twins."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat
from amaranth.sim import Simulator

from systolith.hdl.stream.axis import AxisTop
from systolith.sim.backends.player import Player
from systolith.sim.backends.recording import Recording, Stimulus
from systolith.toolchain.progress import step


def simulate(stimulus: Stimulus) -> Recording:
    with step("Simulating on Amaranth's simulator (`systolith tools install` brings a far faster one)"):
        return perform(stimulus).recording()


def perform(stimulus: Stimulus, watch: Callable[[Callable[[Any], int]], None] = lambda read: None) -> Player:
    """Plays to the end. From the first input beat on, `watch` may read any signal in each cycle."""
    top, player = AxisTop(stimulus.params), Player(stimulus)

    async def bench(ctx: Any) -> None:
        driven = [getattr(top, name) for name in player.driven]
        while player.running:
            # One assignment, because the design settles after each.
            word = 0
            for signal, value in zip(reversed(driven), reversed(player.drive()), strict=True):
                word = word << len(signal) | value
            ctx.set(Cat(driven), word)
            player.sample(lambda name: ctx.get(getattr(top, name)))
            if any(player.handshakes.values()):
                watch(ctx.get)
            await ctx.tick()

    simulator = Simulator(top)
    simulator.add_testbench(bench)
    simulator.add_clock(1e-8)
    simulator.run()
    return player
