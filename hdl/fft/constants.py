"""Twiddle factors as integers, and the few adders that multiply by the sixteenth roots of unity."""

from __future__ import annotations

import itertools
import math
from functools import cache

Recipe = tuple[tuple[int, int, int], ...]
"""A constant as a sum of `sign * digit << shift`: (sign, digit, shift) in order of shift, the first sign positive."""

# Each costs one adder, past which the operand's low bits go unchanged.
_DIGITS = [3, *(1 + sign * (1 << shift) for shift in range(2, 7) for sign in (1, -1))]


def twiddle(exponent: int, order: int, fraction: int) -> tuple[int, int]:
    """The cosine and sine of `exponent / order` turns, with `fraction` bits after the point."""
    angle = 2 * math.pi * exponent / order
    return round(math.cos(angle) * (1 << fraction)), round(math.sin(angle) * (1 << fraction))


@cache
def recipes(constants: tuple[int, ...]) -> tuple[Recipe, ...]:
    """One recipe for each constant. They share two digits besides 1, chosen to need the fewest adders in all."""

    def cost(choice: tuple[Recipe, ...]) -> tuple[int, int, int]:
        digits = {digit for recipe in choice for _, digit, _ in recipe} - {1}
        return sum(map(len, choice)) + len(digits), max(map(len, choice)), sum(map(abs, digits))

    alphabets = itertools.combinations(_DIGITS, 2)
    return min((tuple(_shortest(value, (1, *pair)) for value in constants) for pair in alphabets), key=cost)


def _shortest(constant: int, digits: tuple[int, ...]) -> Recipe:
    """Breadth first: each term clears the lowest set bit of what remains."""
    reached: dict[int, Recipe] = {constant: ()}
    signs: tuple[int, ...] = (1,)
    while 0 not in reached:
        reached = {
            rest - (sign * digit << shift): (*recipe, (sign, digit, shift))
            for rest, recipe in reached.items()
            for shift in [(rest & -rest).bit_length() - 1]
            for sign in signs
            for digit in digits
        }
        signs = 1, -1
    return reached[0]
