"""Verilog export, external tools, and the build cache."""
