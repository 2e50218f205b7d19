import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from systolith.network.lower import divider
from systolith.sim.network.arithmetic import fixed_point, rescale
from systolith.sim.network.graph import Softmax
from systolith.sim.network.softmax import softmax


@given(st.integers(-(2**31) + 1, 2**31 - 1), st.integers(0, 2**31 - 1), st.integers(-31, 0))
@example(-1, 2**30, 0)
@example(-6, 2**30, -1)
@example(5, 2**30, -1)
def test_rescale_rounds_twice(value, multiplier, shift):
    high = math.floor(Fraction(value * multiplier, 2**31) + Fraction(1, 2))
    size = math.floor(Fraction(abs(high), 2**-shift) + Fraction(1, 2))
    assert rescale(np.array(value), np.array(multiplier), np.array(shift)) == math.copysign(size, high)


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [(0.75, (3 << 29, 0)), (1, (1 << 30, 1)), (1 - 2**-40, (1 << 30, 1)), (2**-32, (1 << 30, -31)), (2**-33, (0, 0))],
)
def test_fixed_point(ratio, expected):
    assert fixed_point(ratio) == expected


@pytest.mark.parametrize("counts", [range(1, 200), (2047, 2048), (2049, 3000, 4095, 4096, 12544)])
def test_a_multiply_divides_every_sum_of_an_average(counts):
    for count in counts:
        weight, multiplier, shift = divider(np.array(count))
        sums = np.arange(-128 * count, 127 * count + 1)
        assert np.array_equal(
            rescale(weight * sums, multiplier, shift), np.sign(sums) * ((abs(sums) + count // 2) // count)
        )


@pytest.mark.parametrize("scale", [0.001, 0.05, 0.4, 7.0])
@pytest.mark.parametrize("classes", [1, 10, 1000])
def test_fixed_point_softmax_is_the_real_one_rounded(scale, classes):
    scores = np.random.default_rng(0).integers(-128, 128, (50, classes), np.int8)
    powers = np.exp((scores - scores.max(1, keepdims=True).astype(float)) * scale)
    real = np.minimum(256 * powers / powers.sum(1, keepdims=True), 255) - 128
    assert (
        abs(softmax(Softmax(np.arange(classes)[None], scale=1 / 256, zero_point=-128), scores, scale) - real).max()
        < 0.51
    )
