"""The cocotb side of the `stepped` back end."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, ReadOnly

from systolith.sim.backends.player import Player
from systolith.sim.backends.stepped import RECORDING_FILE
from systolith.toolchain.cocotb_runner import read_brief


@cocotb.test()
async def play(dut: Any) -> None:
    player = Player(read_brief())
    driven = [dut[name] for name in player.driven]
    for signal in driven:
        signal.value = 0
    dut.rst.value = 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await dut.clk.rising_edge
    while player.running:
        await FallingEdge(dut.clk)
        dut.rst.value = 0
        for signal, value in zip(driven, player.drive(), strict=True):
            signal.value = value
        await ReadOnly()
        player.sample(lambda name: int(dut[name].value))
    Path(RECORDING_FILE).write_bytes(pickle.dumps(player.recording()))
