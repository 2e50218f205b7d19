"""A whole core in one file: `power` gives the squared magnitude of each complex sample. See docs/adding-a-core.md."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import cocotb
import numpy as np
from amaranth.hdl import Module
from amaranth.lib import wiring

import systolith
from systolith.cocotb_tests.bench import Bench
from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams, Options, option
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.plan import MultiplierPlan
from systolith.hdl.stream.plan import QUEUE_LATENCY
from systolith.hdl.stream.port import Port
from systolith.hdl.stream.queue import OutputQueue
from systolith.registry import CORES, Core
from systolith.sim.beats import Array, Beats
from systolith.sim.job import Job


@dataclass(frozen=True, kw_only=True)
class PowerParams(CoreParams):
    """The squared magnitude of complex samples."""

    core: ClassVar[str] = "power"

    bits: int = option(12, "Width of a sample's parts.", within=(2, 31))

    @property
    def sample(self) -> Int:
        return Int(self.bits)

    @property
    def in_flight(self) -> int:
        """Cycles from a sample to its sum."""
        return MultiplierPlan(a=self.sample, b=self.sample, family=self.family).latency + 1

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port(name="x", direction="in", lanes=2, element=self.sample, meaning="a complex sample"),
            Port(name="y", direction="out", lanes=1, element=self.sample.times(self.sample, 2), meaning="its power"),
        )

    def component(self) -> Any:
        return Power(self)


class Power(wiring.Component):
    def __init__(self, params: PowerParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p, x = Module(), self.params, self.x
        m.submodules.queue = queue = OutputQueue(p.port("y"), family=p.family, in_flight=p.in_flight, slack=1)
        multiply = Multipliers(m, platform, p.family).multiply
        re, im = (multiply(x.payload.data[lane], x.payload.data[lane], f"square_{lane}") for lane in range(2))
        m.d.comb += [
            x.ready.eq(queue.space),
            queue.reserve.eq(x.valid & x.ready),
            queue.write.eq(Delay(m, queue.reserve, "taken", control=True)[p.in_flight]),
            queue.beat.data[0].eq(register(m, re + im, "power")),
            queue.beat.last.eq(Delay(m, x.payload.last, "last")[p.in_flight]),
        ]
        wiring.connect(m, queue.out, wiring.flipped(self.y))
        return m


@dataclass
class Powers(Job):
    """The framing, with the golden model in `expected`. `samples` is (n, 2)."""

    params: PowerParams
    samples: Array

    def inputs(self) -> dict[str, Beats]:
        return {"x": Beats.packets(self.samples)}

    def expected(self) -> dict[str, Beats]:
        return {"y": Beats.packets((self.samples**2).sum(axis=1, keepdims=True))}

    def schedule(self) -> dict[str, Array]:
        return {"y": np.arange(len(self.samples)) + self.params.in_flight + QUEUE_LATENCY}

    def result(self, outputs: dict[str, Beats]) -> Array:
        return outputs["y"].data[:, 0]

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        return {"samples": len(result)}


def load(params: type[PowerParams], given: Mapping[str, Any], inputs: Sequence[Any], options: Options) -> Job:
    chosen, samples = params(**given), np.asarray(inputs[0])
    if samples.shape[1:] != (2,) or samples.dtype.kind != "i" or not len(samples):
        raise systolith.SystolithError(f"the samples are {samples.dtype} {samples.shape}: give integers, (n, 2)")
    if samples.min() < chosen.sample.low or samples.max() > chosen.sample.high:
        raise systolith.SystolithError(f"a sample is outside {chosen.sample}: raise --bits")
    return Powers(chosen, samples.astype(np.int64))


@cocotb.test()
async def random_samples(dut: Any) -> None:
    bench = await Bench.start(dut)
    kind = bench.params.sample
    job = Powers(bench.params, bench.rng.integers(kind.low, kind.high + 1, (50, 2)))
    await bench.check([job])
    await bench.check_under_stalls([job])
    await bench.check_reset(job, job)


class OutsideCore(Core):
    """Inside Systolith, `jobs` and `bench` name modules of its own. Here both are this file."""

    job_module = property(lambda self: __import__(self.jobs))
    bench_module = property(lambda self: self.bench)


if __name__ == "__main__":
    # The bench runs in another process, which must find these classes by a module's name.
    named = __import__("new_core")

    CORES["power"] = OutsideCore(named.PowerParams, jobs="new_core", bench="new_core", inputs=("SAMPLES",))
    print(systolith.verify("power", family="ecp5")["tests"])
    print(systolith.run("power", [[3, 4], [-5, 12]], on="amaranth"))
