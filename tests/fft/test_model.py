"""The golden model against `numpy.fft`."""

import numpy as np
import pytest

from systolith import FFTParams
from systolith.hdl.fft.constants import recipes, twiddle
from systolith.sim.fft.model import error_bound, reference, sqnr_db, transform
from systolith.sim.fft.signals import loud, noise
from systolith.toolchain.verilog import command_line

SIZES = [FFTParams(points=1 << stages) for stages in range(3, 17)]
MODES = [
    FFTParams(points=8, bits=8, twiddle_bits=8),
    FFTParams(points=4096, bits=8, twiddle_bits=8, order="reversed"),
    FFTParams(points=512, bits=32),
    FFTParams(points=128, bits=32, scaling="full"),
    FFTParams(points=1024, scaling="full", twiddle_bits=32),
    FFTParams(points=64, schedule="110100", out_bits=18),
    FFTParams(points=32, out_bits=9),
]


@pytest.mark.parametrize("params", SIZES + MODES, ids=command_line)
def test_loud_frames_are_near_the_truth_or_saturate_on_its_side(params):
    frames = loud(np.random.default_rng(0), params)
    inverse = np.arange(len(frames)) % 2 == 1
    bins, saturated = transform(params, frames, inverse)
    exact, bound = np.ascontiguousarray(reference(params, frames, inverse)).view(float), error_bound(params)
    assert np.abs(bins.view(float) - exact.clip(params.result.low, params.result.high)).max() <= bound
    assert bound < np.abs(exact).max() / 4

    excess = np.maximum(exact - params.result.high, params.result.low - exact).reshape(*bins.shape, 2).max(axis=2)
    assert saturated[excess > bound].all() and not saturated[excess < -bound].any()
    assert saturated.any() == params.facts()["can_saturate"]


@pytest.mark.parametrize("params", SIZES, ids=command_line)
def test_noise_is_within_half_a_decibel_of_perfect_rounding_and_unbiased(params):
    frames = noise(np.random.default_rng(1), params, 65536 // params.points, bits=15)
    bins, exact = transform(params, frames, False)[0], reference(params, frames, False)
    assert sqnr_db(bins, exact) > sqnr_db(np.rint(exact), exact) - 0.55
    assert abs((bins - exact).mean()) < 0.01
    assert np.abs(np.ascontiguousarray(bins - exact).view(float)).max() < 1.1


@pytest.mark.parametrize("points", [64, 1024, 16384])
def test_structured_frames_stay_near_two_lsb(points):
    """Their rounding errors line up, as those of noise do not."""
    params, n = FFTParams(points=points), np.arange(points)
    tones = [np.rint(size * np.exp(2j * np.pi * k * n / points)) for size in (2, 32760) for k in (1, 7, 11.3, 37)]
    pulses = [(1 - 1j) * (n < points >> shift) for shift in range(9)] + [3j * (n % step == 0) for step in (2, 3, 16)]
    frames = np.array(tones + pulses)
    error = transform(params, frames, False)[0] - reference(params, frames, False)
    assert max(np.abs(error.real).max(), np.abs(error.imag).max()) < 2.1


def test_the_reference_is_the_plain_sum():
    params = FFTParams(points=8, schedule="100", order="reversed")
    frames, n, k = noise(np.random.default_rng(2), params, 2), np.arange(8), [0, 4, 2, 6, 1, 5, 3, 7]
    forward = np.exp(-2j * np.pi * np.outer(n, k) / 8)
    assert np.allclose(
        reference(params, frames, [False, True]), [frames[0] @ forward / 2, frames[1] @ forward.conj() / 2]
    )


@pytest.mark.parametrize("fraction", range(7, 32))
def test_the_folded_table_and_the_recipes_give_the_rounded_twiddles(fraction):
    eighth = np.array([twiddle(exponent, 65536, fraction) for exponent in range(8193)])
    angles = 2 * np.pi * np.arange(65536) / 65536
    quarter = np.concatenate([eighth, eighth[-2:0:-1, ::-1]]) @ [1, 1j]
    assert np.array_equal(np.outer([1, 1j, -1, -1j], quarter).ravel(), np.rint(np.exp(1j * angles) * 2**fraction))

    constants = (*twiddle(1, 16, fraction), twiddle(1, 8, fraction)[0])
    assert (
        tuple(sum(sign * digit << shift for sign, digit, shift in terms) for terms in recipes(constants)) == constants
    )
