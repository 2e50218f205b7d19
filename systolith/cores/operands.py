"""The two operands of a product, read and checked against the core's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from systolith.files.arrays import check_integers, check_range, label_of, read_array
from systolith.files.reals import read_reals
from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import FORMATS
from systolith.hdl.systolic.operands import OperandParams
from systolith.sim.beats import Array

MAX_RESULTS = 1 << 28

Params = TypeVar("Params", bound=OperandParams)


def load_operands(
    params_type: type[Params], given: Mapping[str, Any], inputs: Sequence[Any], roles: Sequence[str] = "AB"
) -> tuple[Params, Array, Array]:
    """An array of an unsigned type is an unsigned operand, unless `given` says otherwise.

    For a floating-point `format`, the arrays are rounded to it.
    """
    labels = [label_of(source, role) for source, role in zip(inputs, roles, strict=True)]
    floats = FORMATS.get(str(given.get("format")))
    a, b = (
        read_reals(source, role, floats) if floats else read_array(source, role)
        for source, role in zip(inputs, roles, strict=True)
    )
    implied: dict[str, Any] = {"a_unsigned": a.dtype.kind == "u", "b_unsigned": b.dtype.kind == "u"}
    params = params_type(**implied | dict(given))

    for array, label, kind, option in zip((a, b), labels, (params.a, params.b), ("--a", "--b"), strict=True):
        if array.ndim not in (1, 2):
            raise SystolithError(f"{label} has shape {array.shape}: reshape it to a matrix or a vector")
        if not floats:
            check_integers(array, label, ", or use a floating-point --format" * hasattr(params, "format"))
            check_range(array, kind, label, option, params.limits("a_bits")[1])
    k = a.shape[-1]
    if len(b) != k:
        raise SystolithError(
            f"{labels[0]} has shape {a.shape} and {labels[1]} has shape {b.shape}: "
            f"{roles[1]} needs {k} rows, one for each column of {roles[0]}"
        )
    if k > params.longest_k:
        if k > (most := params.limits("max_k")[1]):
            raise SystolithError(f"a sum of {k} terms is past this core's limit of {most}: split K")
        bits = params.a.times(params.b, k).bits
        wider = (
            f" --acc-bits {bits}" if params.acc_bits and params.acc_bits < bits and params.overflow == "refuse" else ""
        )
        raise SystolithError(
            f"a sum of {k} terms needs {bits} bits, and this core takes {params.longest_k} terms: "
            f"use --max-k {k}{wider}"
        )
    if (results := a.size // k * (b.size // k)) > MAX_RESULTS:
        raise SystolithError(f"the product has {results} elements, past the limit of {MAX_RESULTS}: split {roles[0]}")
    return params, a, b
