"""Pipelined multipliers and RAM per FPGA family. No other part of a core names a vendor primitive."""
