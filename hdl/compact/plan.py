"""What the compact engine's hardware and its compiler agree on."""

from __future__ import annotations

ROWS, COLS = 2, 4
"""Its array. A UP5K's four SPRAMs are then a bank for each row's bytes, and a word of weights."""

DIGIT_BITS, DIGITS = 16, 5
"""A requantiser's multiplier, scaled so that the binary point of every product is in the same place."""

POINT = DIGIT_BITS * (DIGITS - 1) + 1
"""That place. The bit below it is the lowest that the last digit's step keeps."""

NUDGE_DIGITS = (2, 3)
"""The digits in which TFLite's first rounding can fall."""

WORDS_PER_OUTPUT = 1 + DIGITS
"""A bias and the digits. They are read for each output, so this is also the cycles that one takes."""

LOOKUP_CYCLES = 5
"""What an output takes more if it needs the table."""

RUN_BITS = 12
"""A window has fewer than 2**RUN_BITS runs."""
