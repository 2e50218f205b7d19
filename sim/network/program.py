"""A network compiled for one engine: the contents of its weight memory, and the descriptors of each layer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from systolith.hdl.compact.plan import RUN_BITS
from systolith.hdl.engine.format import Flag
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.hdl.network.format import Mode
from systolith.sim.beats import Array
from systolith.sim.engine.descriptors import layer_descriptor
from systolith.sim.network.blocks import blocks_of
from systolith.sim.network.constants import constants_of
from systolith.sim.network.graph import Layer, Network
from systolith.sim.network.order import aheads, cycles, interleaved
from systolith.sim.network.rewrite import rewritten
from systolith.sim.network.steps import Sweep, skipping, sweeps_of
from systolith.sim.systolic.framing import tiles

_MOST_TERMS = 1 << 16


class TooLarge(SystolithError):
    """A network that the engine's memories cannot hold."""


@dataclass(frozen=True, eq=False)
class CompiledLayer:
    """One layer of the network, or several that run as one."""

    name: str
    blocks: list[bytes]
    """A `LAYER` descriptor for each, to run it alone."""
    weight_bytes: int
    predicted_cycles: int
    """With nothing skipped."""


@dataclass(frozen=True, eq=False)
class Program:
    """Addresses are in bytes of the activation memory. `identity` is the weights' word that copies the output out."""

    engine: EngineParams
    network: Network
    weights: Array
    layers: list[CompiledLayer]
    blocks: list[bytes]
    """The descriptors of the whole network, in which a layer starts while the one before is being stored."""
    predicted_cycles: int
    input_order: Array
    """For each byte that is stored, its place in the flattened input, or -1 for the zero point."""
    input_address: int
    output_address: int
    identity: int
    activation_bytes: int


class _Blocks(NamedTuple):
    name: str
    blocks: list[Sweep]
    weight_bytes: int


def _place_tensors(sizes: dict[str, int], layers: Sequence[Layer], alignment: int) -> tuple[dict[str, int], int]:
    """Largest first, each at the lowest address that is free for its whole life. Also the bytes used."""
    born = {layer.name: index for index, layer in enumerate(layers)}
    read = {name: index for index, layer in enumerate(layers) for name in layer.inputs}
    lives = {name: (born.get(name, 0), read.get(name, len(layers))) for name in sizes}
    placed: dict[str, range] = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        size, start, (first, last) = ceil_div(sizes[name], alignment) * alignment, 0, lives[name]
        rivals = (span for other, span in placed.items() if lives[other][0] <= last and first <= lives[other][1])
        for span in sorted(rivals, key=lambda span: span.start):
            start = max(start, span.stop) if start + size > span.start else start
        placed[name] = range(start, start + size)
    return {name: span.start for name, span in placed.items()}, max(span.stop for span in placed.values())


class _WeightMemory:
    def __init__(self, cols: int) -> None:
        self.cols, self.words, self._known = cols, 0, dict[bytes, int]()

    def add(self, content: Array) -> int:
        """The address of these bytes, which are stored once however often they are added."""
        key = content.tobytes()
        if key not in self._known:
            self._known[key], self.words = self.words, self.words + len(key) // self.cols
        return self._known[key]

    def contents(self) -> Array:
        return np.frombuffer(b"".join(self._known), np.uint8).reshape(-1, self.cols)


def _placed_blocks(
    p: EngineParams, name: str, layer: Layer, sweeps: list[Sweep], addresses: dict[str, int], memory: _WeightMemory
) -> list[Sweep]:
    """A layer's blocks, with all their addresses among their `fields`."""
    blocks = list[Sweep]()
    for sweep in sweeps:
        if max(sweep.k, sweep.fields["runs"], len(sweep.words) * p.cols) > _MOST_TERMS:
            raise SystolithError(f"layer {name!r} has more than {_MOST_TERMS} inputs, taps or outputs: split it")
        if p.compact and sweep.fields["runs"] >> RUN_BITS:
            raise SystolithError(f"layer {name!r} has {1 << RUN_BITS} taps or more: use an engine larger than 2x4")
        mode, words = constants_of(p, name, sweep)
        constants = {field: memory.add(content) for field, content in words.items()}
        places = {
            "b": memory.add(sweep.words),
            "base": min(addresses[tensor] for tensor in layer.inputs),
            "output": addresses[layer.name] + sweep.fields["output"],
        }
        blocks += blocks_of(p, replace(sweep, mode=mode, fields=sweep.fields | constants | places))
    return [replace(blocks[0], mode=blocks[0].mode | Mode.LOAD_TABLE * (blocks[0].table is not None)), *blocks[1:]]


def _descriptors(p: EngineParams, blocks: list[Sweep]) -> list[bytes]:
    steps = list[bytes]()
    for block, ahead in zip(blocks, aheads(p, blocks), strict=True):
        fields, by = block.fields | {"width": block.width, "outputs": len(block.bias)}, block.requantiser
        shape = {"m": block.height * block.width, "k": block.k, "n": len(block.words) * p.cols}
        shape |= {"a": ahead, "b": fields.pop("b"), "b_stride": 1}
        if p.compact:
            shape |= {"a": fields.pop("base") // p.rows, "n": fields.pop("outputs")}
        limits = block.input_zero, by.zero_point, by.low, by.high
        steps.append(layer_descriptor(Flag.OVERLAP * bool(steps), block.mode, limits, shape, fields))
    return steps


def _paired(p: EngineParams, layers: list[_Blocks]) -> Iterator[_Blocks]:
    """Neighbours that run quicker interleaved become one layer."""
    waiting = layers[::-1]
    while waiting:
        first = waiting.pop()
        if waiting and (order := interleaved(p, first.blocks, waiting[-1].blocks)):
            second = waiting.pop()
            first = _Blocks(f"{first.name} + {second.name}", order, first.weight_bytes + second.weight_bytes)
        yield first


def compile_network(network: Network, p: EngineParams, *, zero_skip: bool = True) -> Program:
    """Refuses a network that the memories cannot hold, with the sizes that it needs."""
    if not p.networks:
        raise SystolithError("this engine does not run networks: make it with --networks")
    named, order = rewritten(p, network)
    layers = [layer for _, layer in named]
    sizes = {network.input.tensor: len(order)} | {layer.name: network.tensors[layer.name].size for layer in layers}
    addresses, activation_bytes = _place_tensors(sizes, layers, max(p.rows, p.cols))

    memory, placed = _WeightMemory(p.cols), []
    identity = memory.add(tiles(np.eye(p.rows, dtype=np.int8), p.cols).swapaxes(0, 1))
    stored_zeros = {network.input.tensor: network.tensors[network.input.tensor].zero_point}
    for name, layer in named:
        sweeps = sweeps_of(p, network, layer, addresses)
        stored_zeros[layer.name] = sweeps[0].requantiser.zero_point
        if zero_skip and not p.compact:
            sweeps = [skipping(p, sweep, stored_zeros[layer.inputs[0]]) for sweep in sweeps]
        start, blocks = memory.words, _placed_blocks(p, name, layer, sweeps, addresses, memory)
        placed.append(_Blocks(name, blocks, (memory.words - start) * p.cols))

    needs = [("weight", memory.words * p.cols, p.weight_kib), ("activation", activation_bytes, p.activation_kib)]
    if short := [(kind, size, kib) for kind, size, kib in needs if size > 1024 * kib]:
        causes = " and ".join(f"{size:,} bytes of {kind} memory ({1024 * kib:,} here)" for kind, size, kib in short)
        options = " ".join(f"--{kind}-kib {ceil_div(size, 1024)}" for kind, size, _ in short)
        raise TooLarge(f"the network needs {causes}: use {options}")
    placed = list(_paired(p, placed))
    compiled = [CompiledLayer(x.name, _descriptors(p, x.blocks), x.weight_bytes, cycles(p, x.blocks)) for x in placed]
    blocks = [block for layer in placed for block in layer.blocks]
    whole = _descriptors(p, blocks), cycles(p, blocks)
    ends = addresses[network.input.tensor], addresses[network.output.tensor]
    return Program(p, network, memory.contents(), compiled, *whole, order, *ends, identity, activation_bytes)
