"""Floating point in NumPy: the golden arithmetic, and arrays as the bits of a format."""
