import pytest

from systolith import MeshParams, PEParams, SystolithError


@pytest.mark.parametrize(
    "given, result, max_k",
    [
        ({}, "int32", 65536),
        ({"a_unsigned": True}, "int32", 65536),
        ({"a_unsigned": True, "b_unsigned": True}, "uint32", 65536),
        ({"max_k": 1}, "int16", 1),
        ({"acc_bits": 20}, "int20", 31),
        ({"acc_bits": 20, "a_unsigned": True}, "int20", 16),
        ({"acc_bits": 8, "overflow": "wrap"}, "int8", 65536),
        ({"a_bits": 32, "b_bits": 32}, "int80", 65536),
        ({"acc_bits": 100}, "int100", 2**32),
    ],
)
def test_widths_and_lengths_follow_from_each_other(given, result, max_k):
    params = PEParams(**given)
    assert (str(params.result), params.longest_k) == (result, max_k)


@pytest.mark.parametrize("given, bits", [({"acc_bits": 15}, 16), ({"acc_bits": 20, "max_k": 32}, 21)])
def test_a_sum_that_could_overflow_is_refused_with_its_width(given, bits):
    with pytest.raises(SystolithError, match=f"needs {bits} bits"):
        PEParams(**given)


@pytest.mark.parametrize(
    "given", [{"rows": 2.0}, {"rows": True}, {"cols": 0}, {"a_bits": 33}, {"family": "xc7"}, {"a_unsigned": "no"}]
)
def test_impossible_parameters(given):
    with pytest.raises(SystolithError):
        MeshParams(**given)


@pytest.mark.parametrize(
    "given, style, dsps",
    [
        ({"family": "ecp5"}, "winograd", 40),
        ({"family": "ecp5", "dataflow": "os"}, "plain", 64),
        ({"family": "ecp5", "a_bits": 18, "b_bits": 18}, "plain", 64),
        ({"family": "ice40", "rows": 3, "cols": 5}, "plain", 8),
        ({"family": "gowin"}, "winograd", 20),
        ({"family": "ecp5", "multiplier": "lut"}, "lut", 0),
        ({}, "plain", 0),
    ],
)
def test_auto_takes_the_fewest_dsps(given, style, dsps):
    params = MeshParams(**given)
    assert (params.style, params.dsp_blocks) == (style, dsps)
