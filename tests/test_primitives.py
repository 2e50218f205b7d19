"""Each family's blocks, on their Verilog models, against plain arithmetic and a plain list."""

from dataclasses import dataclass

import numpy as np
import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams, option
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.stream.port import Port
from systolith.sim.backends.choose import simulate
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Beats

WIDE = Int(72)
PAIRS = [
    (Int(a, a_signed), Int(b, b_signed))
    for a, b in [(2, 2), (8, 8), (5, 8), (9, 9), (16, 3), (18, 18), (19, 17), (32, 32), (34, 34)]
    for a_signed, b_signed in [(True, True), (True, False), (False, True), (False, False)]
]
RAMS = [(3, 5), (40, 17), (37, 512), (19, 600), (10, 2048), (5, 4096), (3, 8192), (1, 16384)]


def contents(width, depth):
    return np.random.default_rng(depth).integers(1 << width, size=depth).tolist()


@dataclass(frozen=True, kw_only=True)
class Rig(CoreParams):
    """Multipliers or RAMs side by side. Each takes three lanes in and gives one out, all eight cycles late."""

    core = "rig"
    kind: str = option("dsp", "")

    @property
    def ports(self):
        count = len(RAMS if self.kind == "ram" else PAIRS)
        return (
            Port(name="x", direction="in", lanes=3 * count, element=Int(48), meaning=""),
            Port(name="y", direction="out", lanes=count, element=WIDE, meaning=""),
        )

    def component(self):
        return RigComponent(self)


class RigComponent(wiring.Component):
    def __init__(self, params):
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform):
        m, p, x = Module(), self.params, self.x.payload.data
        m.d.comb += [self.x.ready.eq(1), self.y.valid.eq(Delay(m, self.x.valid, "valid", control=True)[8])]
        multipliers = Multipliers(m, platform, p.family, lut=p.kind == "lut")
        for i, (first, second) in enumerate(RAMS if p.kind == "ram" else PAIRS):
            if p.kind == "ram":
                m.submodules[f"ram{i}"] = ram = Ram(
                    width=first, depth=second, family=p.family, init=contents(first, second)
                )
                m.d.comb += [ram.read_address.eq(x[3 * i]), ram.write_address.eq(x[3 * i + 1])]
                m.d.comb += [ram.write_data.eq(x[3 * i + 2]), ram.write.eq(self.x.valid & (x[3 * i + 2] >= 0))]
                value, latency = ram.read_data, RAM_LATENCY
            else:
                a, b = Signal(first.shape), Signal(second.shape)
                m.d.comb += [a.eq(x[3 * i]), b.eq(x[3 * i + 1])]
                value = multipliers.multiply(a, b, f"product{i}")
                latency = MultiplierPlan(a=first, b=second, family=p.family, lut=p.kind == "lut").latency
            m.d.comb += self.y.payload.data[i].eq(Delay(m, value, f"out{i}")[8 - latency])
        return m


def play(params, lanes, on):
    beats = Beats.of(np.array(lanes).T, False)
    return simulate(Stimulus(params, {"x": beats}, {"y": len(beats)}, len(beats) + 20), on).outputs["y"].data.T.tolist()


@pytest.mark.parametrize(
    "family, kind, on",
    [
        *((family, "dsp", "icarus") for family in ("generic", "ecp5", "ice40", "gowin")),
        ("ecp5", "dsp", "amaranth"),
        ("generic", "lut", "icarus"),
    ],
)
def test_multipliers(family, kind, on):
    rng, lanes, expected = np.random.default_rng(1), [], []
    for a, b in PAIRS:
        xs = [a.low, a.low, a.high, a.high, *rng.integers(a.low, a.high + 1, 40).tolist()]
        ys = [b.low, b.high, b.low, b.high, *rng.integers(b.low, b.high + 1, 40).tolist()]
        lanes += [xs, ys, xs]
        expected.append([x * y for x, y in zip(xs, ys, strict=True)])
    assert play(Rig(family=family, kind=kind), lanes, on) == expected


@pytest.mark.parametrize("family", ["generic", "ecp5", "ice40"])
def test_rams_hold_their_initial_contents_and_what_is_written(family):
    rng, lanes, expected = np.random.default_rng(2), [], []
    for width, depth in RAMS:
        words, places = contents(width, depth), [0, depth - 1, *rng.integers(depth, size=30).tolist()]
        script, seen = [], []
        for _ in range(150):
            read, write = rng.choice(places, 2).tolist()
            value = int(rng.integers(1 << width)) if read != write and rng.random() < 0.3 else -1
            script.append((read, write, value))
            seen.append(words[read])
            words[write] = words[write] if value < 0 else value
        lanes += zip(*script, strict=True)
        expected.append(seen)
    assert play(Rig(family=family, kind="ram"), lanes, "icarus") == expected
