"""Cores unlike the mesh on the virtual board, and the command that serves one."""

import json
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.hdl import Module
from amaranth.lib import wiring

import systolith
from systolith.boards.devices import DEVICES
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.params import Feed
from systolith.hdl.stream.port import Port, UserField
from systolith.host import identity, line, virtual
from systolith.registry import CORES
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Beats
from systolith.verbs.build import params_on
from tests.link.conftest import MESH

WIDE = {"lanes": 23, "element": Int(19), "user": (UserField("tag", "", 9), UserField("mark", "")), "meaning": ""}
NARROW = {"lanes": 1, "element": Int(3, signed=False), "meaning": ""}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(line, "PATIENCE_SECONDS", 120)


@dataclass(frozen=True, kw_only=True)
class Wires(CoreParams):
    """Two streams that pass straight through. A wide beat is 72 bytes, and has `tuser`."""

    core = "wires"
    ports = tuple(
        Port(name=f"{name}_{direction}", direction=direction, **kind)
        for name, kind in (("wide", WIDE), ("narrow", NARROW))
        for direction in ("out", "in")
    )

    def component(self):
        class Through(wiring.Component):
            def elaborate(self, platform):
                m = Module()
                wiring.connect(m, wiring.flipped(self.wide_in), wiring.flipped(self.wide_out))
                wiring.connect(m, wiring.flipped(self.narrow_in), wiring.flipped(self.narrow_out))
                return m

        return Through(self.members)


def random_beats(port, count):
    rng = np.random.default_rng(count)
    data = rng.integers(port.element.low, port.element.high + 1, (count, port.lanes))
    return Beats.of(data, rng.integers(2, size=count), rng.integers(1 << port.user_bits, size=count))


def test_wide_beats_user_fields_and_positions_that_wrap(monkeypatch):
    def drawn(params, draw):
        wide, narrow = random_beats(params.port("wide_in"), 3), Beats.packets(draw("narrow_in", 12).reshape(3, 4, 1))
        inputs, expected = {"wide_in": wide, "narrow_in": narrow}, {"wide_out": wide, "narrow_out": narrow}
        return SimpleNamespace(inputs=lambda: inputs, expected=lambda: expected, cycles=12)

    monkeypatch.setitem(CORES, "wires", SimpleNamespace(params=Wires, job_module=SimpleNamespace(drawn=drawn)))
    params = Wires(family="ecp5")
    shell = identity.shell_for(params, 8_000_000, board=identity.VIRTUAL, baud=1_000_000)
    assert [type(feed) for feed in shell.feeds] == [bytes, Feed]

    wide, narrow = random_beats(params.port("wide_in"), 950), random_beats(params.port("narrow_in"), 50)
    stimulus = Stimulus(params, {"wide_in": wide, "narrow_in": narrow}, {"wide_out": 950, "narrow_out": 50}, 1000)
    with virtual.serve(shell) as served, systolith.connect(served.port) as board:
        assert served.passed
        assert board.simulate(stimulus).difference({"wide_out": wide, "narrow_out": narrow}) is None


def test_the_engine_with_the_size_that_its_board_implies():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-128, 128, (9, 70)), rng.integers(-128, 128, (70, 10))
    with systolith.virtual("engine", board="icebreaker") as board:
        assert board.passed
        c = systolith.run("engine", a, b, on=board.port)
    implied = systolith.EngineParams(**systolith.EngineParams.on_board("ice40-up5k", {}))
    assert (c == a @ b).all() and c.report["macs_per_cycle"] == implied.macs_per_cycle
    assert c.report["cycles"] > c.report["macs"] / implied.macs_per_cycle


@pytest.mark.parametrize(
    "given, networks", [({}, True), ({"depth": 64}, True), ({"networks": False}, False), ({"a_bits": 4}, False)]
)
def test_a_board_has_networks_where_its_parameters_allow(given, networks):
    for device in DEVICES.values():
        params = params_on(device, "engine", given)
        assert params.networks == networks and params.dsp_blocks <= device.dsps


def test_the_command_serves_until_it_is_stopped():
    options = [f"--{name}={value}" for name, value in MESH.items()]
    command = [sys.executable, "-P", "-m", "systolith", "virtual", "mesh", "--board=icebreaker", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            report = json.loads(server.stdout.readline())
            assert report["self_test_passed"] and report["port"].startswith("/dev/")
            assert systolith.run("mesh", [[1, 2]], [[3], [4]], on=report["port"]).tolist() == [[11]]
        finally:
            server.terminate()
    assert server.returncode == 0
