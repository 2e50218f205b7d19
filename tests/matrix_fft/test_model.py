"""The golden model against `numpy.fft`, and the plan of layers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.sim.fft.signals import loud, noise
from systolith.sim.matrix_fft.model import error_bound


def sqnr(**options):
    params = MatrixFFTParams(**options)
    frames = noise(np.random.default_rng(0), params, 64, bits=15)
    error = systolith.run(params, frames, on="model") - np.fft.fft(frames) / params.points
    return 10 * np.log10(np.mean(np.abs(frames) ** 2) / params.points / np.mean(np.abs(error) ** 2))


@pytest.mark.parametrize("twiddle_bits, least", [(8, 40), (16, 62)])
def test_accuracy_at_256_points(twiddle_bits, least):
    assert sqnr(points=256, twiddle_bits=twiddle_bits) >= least


@pytest.mark.parametrize("twiddle_bits", [8, 16])
def test_two_layers_gather_less_error_than_eight(twiddle_bits):
    few, many = (sqnr(radices=radices, twiddle_bits=twiddle_bits) for radices in ([16, 16], [2] * 8))
    assert few > many + 3


@pytest.mark.parametrize(
    "points, factors",
    [(256, "16x16"), (512, "2x16x16"), (1024, "32x32"), (2048, "2x32x32"), (1000, "10x10x10"), (502, "251x2")],
)
def test_default_radices_and_fields(points, factors):
    params = MatrixFFTParams(points=points)
    assert (params.factors, params.field_bits, params.macs_per_cycle) == (factors, 32, 16)


@settings(max_examples=60)
@given(
    radices=st.lists(st.integers(2, 12), min_size=2, max_size=3) | st.lists(st.just(2), min_size=2, max_size=10),
    bits=st.integers(8, 28),
    twiddle_bits=st.integers(4, 28),
    inverse=st.booleans(),
)
def test_no_input_overflows(radices, bits, twiddle_bits, inverse):
    params = MatrixFFTParams(radices=radices, bits=bits, twiddle_bits=twiddle_bits, inverse=inverse)
    frames = loud(np.random.default_rng(0), params)
    exact = np.fft.ifft(frames) if inverse else np.fft.fft(frames) / params.points
    bins = systolith.run(params, frames, on="model")
    assert np.abs(bins - exact).max() <= error_bound(params)
    assert np.abs(bins).max() <= params.result.high
