"""Amaranth components and their parameters. Parameter modules import neither Amaranth nor NumPy."""
