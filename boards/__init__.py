"""Devices, boards, clocks, and the Yosys and nextpnr flow."""
