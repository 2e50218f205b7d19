"""A core's self-test: pseudo-random beats in, and a signature of what comes out against the golden model's."""

from __future__ import annotations

from functools import reduce
from operator import xor
from typing import Any

from amaranth.hdl import Const, Module, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.integers import ceil_log
from systolith.hdl.shell.compare import unequal
from systolith.hdl.shell.params import SIGNATURE_BITS, Feed
from systolith.hdl.shell.prbs import prbs


def send(m: Module, stream: Any, feed: Feed) -> None:
    """Offers the feed's beats, one a clock."""
    # Both counters end at -1, so `last` and `valid` are sign bits.
    beats = Signal(range(-1, feed.length), init=feed.length - 2)
    packets = Signal(range(-1, feed.packets), init=feed.packets - 1)
    taken = stream.ready  # what the data and `last` do after the final packet matters to nobody
    m.d.comb += [
        stream.valid.eq(~packets[-1]),
        stream.payload.last.eq(beats[-1]),
        stream.payload.data.eq(prbs(m, len(stream.payload.data.as_value()), feed.start, taken)),
    ]
    with m.If(taken):
        m.d.sync += beats.eq(masked(beats - 1, ~beats[-1]) | masked(Const(feed.length - 2, beats.shape()), beats[-1]))
    with m.If(taken & beats[-1] & stream.valid):
        m.d.sync += packets.eq(packets - 1)


def differs(m: Module, stream: Any, expected: int) -> Any:
    """High unless the beats so far have the `expected` signature.

    The signature starts at 1. Each beat doubles it modulo x^n + x + 1, so a missing one shows, and is then XORed in,
    n bits at a time. No lane of a usual width falls on a near one, so equal errors in both do not cancel.
    """
    beat = stream.payload.as_value()
    pieces = [beat[i : i + SIGNATURE_BITS] for i in range(0, len(beat), SIGNATURE_BITS)]
    levels = max(1, ceil_log(len(pieces), 4))
    for _ in range(levels):
        pieces = [register(m, reduce(xor, pieces[i : i + 4]), "folded") for i in range(0, len(pieces), 4)]
    came = Delay(m, stream.valid & stream.ready, "came", control=True)[levels]
    signature = Signal(SIGNATURE_BITS, init=1)
    with m.If(came):
        m.d.sync += signature.eq(signature.rotate_left(1) ^ signature[-1].shift_left(1) ^ pieces[0])
    return unequal(m, signature, expected, "differing")
