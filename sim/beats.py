"""Stream beats as arrays, and their bytes on the wires."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from systolith.hdl.integers import Int, ceil_div
from systolith.hdl.stream.port import Port

Array = NDArray[Any]


def dtype_of(kind: Int) -> np.dtype[Any]:
    """The narrowest NumPy type that holds `kind`; Python integers past 64 bits."""
    size = next((size for size in (1, 2, 4, 8) if 8 * size >= kind.bits), None)
    return np.dtype(f"<{'i' if kind.signed else 'u'}{size}" if size else object)


@dataclass(frozen=True, eq=False)
class Beats:
    """`data` is (beats, lanes). `last` and `user` have one entry a beat; `user` is the whole of `tuser`."""

    data: Array
    last: Array
    user: Array

    @classmethod
    def of(cls, data: Array, last: Any, user: Any = 0) -> Beats:
        """Beats from (..., lanes) data. `last` and `user` are broadcast over its leading axes."""
        marks = (
            np.broadcast_to(np.asarray(x, kind), data.shape[:-1]).ravel()
            for x, kind in ((last, bool), (user, np.uint32))
        )
        return cls(data.reshape(-1, data.shape[-1]), *marks)

    @classmethod
    def packets(cls, data: Array, user: Any = 0) -> Beats:
        """Beats from (..., length, lanes) data, with `last` at the end of each run of `length`."""
        return cls.of(data, np.arange(data.shape[-2]) == data.shape[-2] - 1, user)

    @classmethod
    def join(cls, parts: Sequence[Beats]) -> Beats:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("data", "last", "user")))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, beats: slice) -> Beats:
        return Beats(self.data[beats], self.last[beats], self.user[beats])

    def describe(self, beat: int) -> str:
        return f"{self.data[beat].tolist()} last={int(self.last[beat])} user={self.user[beat]}"

    def difference(self, expected: Beats) -> str | None:
        """The first beat that is not as expected, in words, or None."""
        common = min(len(self), len(expected))
        got, want = self[:common], expected[:common]
        wrong = np.flatnonzero((got.data != want.data).any(axis=1) | (got.last != want.last) | (got.user != want.user))
        if len(wrong):
            return f"beat {wrong[0]} is {got.describe(wrong[0])}, expected {want.describe(wrong[0])}"
        return None if len(self) == len(expected) else f"{len(self)} beats came, expected {len(expected)}"


def record_bytes(port: Port) -> int:
    """A record is one beat's `tdata`, `tlast` and `tuser`, each little-endian and padded to whole bytes."""
    return sum(ceil_div(bits, 8) for bits in port.wires.values())


def to_records(port: Port, beats: Beats) -> Array:
    """(beats, record_bytes) bytes."""
    wires = [_to_bytes(beats.data, port.element), beats.last[:, None].view(np.uint8)]
    if port.user:
        wires.append(_to_bytes(beats.user[:, None], Int(port.user_bits, signed=False)))
    return np.concatenate(wires, axis=1)


def from_records(port: Port, records: Array) -> Beats:
    """Reads each lane's padding too, so that a wrong extension shows."""
    end = port.lanes * port.lane_bytes
    data = _from_bytes(records[:, :end].reshape(len(records), port.lanes, port.lane_bytes), port.element.signed)
    user = _from_bytes(records[:, None, end + 1 :], signed=False)[:, 0] if port.user else 0
    return Beats.of(data, records[:, end], user)


def to_words(port: Port, beats: Beats) -> list[tuple[int, ...]]:
    """For each beat, the values of `port.wires` as Python integers."""
    edges = np.cumsum([0, *(ceil_div(bits, 8) for bits in port.wires.values())]).tolist()
    spans = [slice(start, end) for start, end in itertools.pairwise(edges)]
    return [tuple(int.from_bytes(row[span], "little") for span in spans) for row in map(bytes, to_records(port, beats))]


def from_words(port: Port, words: Sequence[Sequence[int]]) -> Beats:
    sizes = [ceil_div(bits, 8) for bits in port.wires.values()]
    raw = b"".join(value.to_bytes(size, "little") for beat in words for value, size in zip(beat, sizes, strict=True))
    return from_records(port, np.frombuffer(raw, np.uint8).reshape(-1, sum(sizes)))


def _to_bytes(values: Array, kind: Int) -> Array:
    size, dtype = ceil_div(kind.bits, 8), dtype_of(kind)
    if dtype.hasobject:
        raw = np.frombuffer(
            b"".join(int(v).to_bytes(size, "little", signed=kind.signed) for v in values.flat), np.uint8
        )
    else:
        raw = np.ascontiguousarray(values, dtype).view(np.uint8).reshape(-1, dtype.itemsize)[:, :size]
    return raw.reshape(len(values), values.shape[1] * size)


def _from_bytes(raw: Array, signed: bool) -> Array:
    """(beats, lanes, bytes) to (beats, lanes)."""
    size = raw.shape[2]
    dtype = dtype_of(Int(8 * size, signed))
    if dtype.hasobject:
        values = [int.from_bytes(bytes(value), "little", signed=signed) for value in raw.reshape(-1, size)]
        return np.array(values, object).reshape(raw.shape[:2])
    spare = dtype.itemsize - size
    wide = np.zeros((*raw.shape[:2], dtype.itemsize), np.uint8)
    wide[..., spare:] = raw
    return wide.view(dtype)[..., 0] >> 8 * spare
