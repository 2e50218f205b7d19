import pytest

import systolith


@pytest.mark.parametrize("device, cap, dsps", [("ecp5-25f", 225, 2), ("ice40-up5k", 48, 1), ("gw1nr-9", 100, 1)])
def test_synth_reports_capped_figures(cli, device, cap, dsps):
    report = cli(f"synth mesh --rows 1 --cols 2 --dataflow os --max-k 4 --device {device} --json").json
    assert report["fmax_mhz"] == min(report["nextpnr_mhz"], cap)
    assert report["dsps"] == dsps and report["luts"] > 30 and report["ffs"] > 100


def test_too_many_dsps_names_a_size_that_fits():
    with pytest.raises(
        systolith.SystolithError, match=r"needs 2048 DSPs and ice40-up5k has 8: --rows 4 --cols 4 would fit"
    ):
        systolith.synth("mesh", device="ice40-up5k", rows=64, cols=64, max_k=16)


def test_too_much_ram_names_a_size_that_fits():
    with pytest.raises(systolith.SystolithError, match=r"needs \d+ block RAMs .* has 30: --depth \d+ would fit"):
        systolith.synth("mesh", device="ice40-up5k", rows=1, cols=1, depth=2048)
