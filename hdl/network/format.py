"""The second part of a `LAYER` descriptor, and the layout of a layer's constants in the weight memory."""

from __future__ import annotations

from enum import IntFlag

LAYER_FIELDS = (
    *("mode", "limits", "base", "width", "x_start", "x_step", "y_start", "y_step", "line_bytes", "map_bytes"),
    *(
        "runs",
        "runs_across",
        "run_x_step",
        "run_y_step",
        "biases",
        "scales",
        "table",
        "output",
        "output_step",
        "outputs",
    ),
)
"""32-bit words that follow the ten of any descriptor. docs/layers.md says what each means."""

LIMITS = ("input_zero", "output_zero", "low", "high")
"""The int8 values in the bytes of `limits`."""


class Mode(IntFlag):
    DIAGONAL = 0x01
    MAXIMUM = 0x02
    POOL = 0x04
    LOOKUP = 0x08
    LOAD_TABLE = 0x10
    UNIFORM = 0x20
    SKIP_ZEROS = 0x40
    SKIP_VECTORS = 0x80


GROUPS = 4
"""A row of sums is requantised a quarter at a time, so a weight word holds one 32-bit constant for each lane."""

PANELS = 4
"""How many panels' constants can wait for their sums."""

MOST_AHEAD = 7
"""The most blocks that may be unstored when another starts."""

MOST_SKIPPING_WINDOWS = 128
"""A larger block skips no vectors."""

TABLE_ENTRIES = 256
LINEAR_SHIFT = 19
"""TFLite's add scales its inputs by 2**20 times at most a half. That of the larger scale is only shifted."""

MULTIPLIER_BITS = 36
"""A requantiser's 31-bit multiplier, with any left shift folded in."""
