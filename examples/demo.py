"""From parameters to Verilog, a product on the RTL, and a clock on an ECP5."""

import logging

import numpy as np

import systolith

logging.basicConfig(format="   %(message)s")
logging.getLogger("systolith").setLevel(logging.INFO)

exported = systolith.generate("mesh", "build/demo", rows=8, cols=8, family="ecp5")
print(f"1. Generated an 8x8 int8 mesh for ECP5: {exported['files'][0]}")

a, b = np.random.default_rng(0).integers(-128, 128, (2, 64, 64))
c = systolith.run("mesh", a, b, family="ecp5")
np.testing.assert_array_equal(c, a @ b)
print(f"2. Multiplied two 64x64 matrices on its RTL ({c.report['on']}): the result equals NumPy's")
print(f"   {c.report['cycles']} cycles for {c.report['macs']} MACs, {c.report['utilisation']:.1%} utilisation")

chip = systolith.synth("mesh", device="ecp5-85f")
print(f"3. Placed and routed it on {chip['device']}: {chip['fmax_mhz']:.0f} MHz, {chip['peak_gmac_per_s']:.1f} GMAC/s")
print(f"   {chip['luts']} LUTs, {chip['ffs']} flip-flops, {chip['dsps']} DSPs, {chip['brams']} block RAMs")
