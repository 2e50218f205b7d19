"""Jobs for `vector`: the product of two matrices at the widths given, or passes that a user has laid out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.files.arrays import check_integers, check_range, label_of, read_array
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.hdl.params import flag
from systolith.hdl.vector.params import VectorParams, VectorRunOptions
from systolith.sim.beats import Array
from systolith.sim.job import Draw, Job
from systolith.sim.vector.product import Product
from systolith.sim.vector.programs import random_program

MAX_OPERATIONS = MAX_RESULTS = 1 << 28

_SELF_TEST_GROUPS = 3


def drawn(params: VectorParams, draw: Draw) -> Job:
    """Its beats have side bands, so they come from a ROM and not from `draw`."""
    return random_program(np.random.default_rng(0), params, _SELF_TEST_GROUPS, longest=4)


def load(
    params_type: type[VectorParams], given: Mapping[str, Any], inputs: Sequence[Any], options: VectorRunOptions
) -> Product:
    params = params_type(**given)
    labels = [label_of(source, role) for source, role in zip(inputs, "XW", strict=True)]
    for name in ("x_bits", "w_bits", "out_bits"):
        if (getattr(options, name) or 0) > params.word_bits:
            raise SystolithError(
                f"{flag(name)} {getattr(options, name)} does not fit a word of {params.word_bits} bits: "
                "lower it, or raise --word-bits"
            )
    x, x_kind = _operand(inputs[0], "X", options.x_bits, options.x_unsigned, params)
    w, w_kind = _operand(inputs[1], "W", options.w_bits, options.w_unsigned, params)
    if len(w) != (k := x.shape[-1]):
        raise SystolithError(
            f"{labels[0]} has shape {x.shape} and {labels[1]} has shape {w.shape}: "
            f"W needs {k} rows, one for each column of X"
        )
    low, high = x_kind.product_range(w_kind)
    out_bits = options.out_bits or max(w_kind.bits, min(params.word_bits, _signed_bits(k * low, k * high)))
    if out_bits < w_kind.bits:
        raise SystolithError(
            f"W sits in the fields of the sums: use --out-bits {w_kind.bits} or more, or lower --w-bits"
        )

    job = Product(
        params=params,
        x=x.reshape(-1, k),
        w=w.reshape(k, -1),
        x_kind=x_kind,
        w_kind=w_kind,
        out_bits=out_bits,
        shape=x.shape[:-1] + w.shape[1:],
        shift=options.shift,
        saturate_bits=options.saturate_bits,
    )
    job.partition.check(params.word_bits)
    _check_size(job)
    if not options.wrap:
        _check_sums(job)
    return job


def _signed_bits(low: int, high: int) -> int:
    return Int.holding(min(low, -1), high).bits


def _operand(source: Any, role: str, bits: int, unsigned: bool, params: VectorParams) -> tuple[Array, Int]:
    array, label = read_array(source, role), label_of(source, role)
    if array.ndim not in (1, 2):
        raise SystolithError(f"{label} has shape {array.shape}: reshape it to a matrix or a vector")
    check_integers(array, label)
    kind = Int(bits, signed=not unsigned and array.dtype.kind not in "ub")
    check_range(array, kind, label, f"--{role.lower()}", params.word_bits)
    return array.astype(np.int64 if kind.signed else np.uint64), kind


def _check_size(job: Product) -> None:
    down, across = job.tiles
    sizes = {"operations": (down * across, MAX_OPERATIONS), "elements": (job.w.shape[1], MAX_RESULTS)}
    for name, (each_row, most) in sizes.items():
        if (count := len(job.x) * each_row) > most:
            raise SystolithError(f"the product has {count} {name}, past the limit of {most}: split X")


def _check_sums(job: Product) -> None:
    """Fields wrap, so only the final sums have to fit."""
    low, high = int(job.exact.min()), int(job.exact.max())
    if (needed := _signed_bits(low, high)) > job.out_bits:
        remedy = f"use --out-bits {needed}" if needed <= job.params.word_bits else "narrow the operands"
        raise SystolithError(
            f"the sums run from {low} to {high}, which takes {needed} bits, and their fields have {job.out_bits}: "
            f"{remedy}, or add --wrap"
        )
