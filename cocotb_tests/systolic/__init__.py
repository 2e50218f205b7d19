"""Benches of the multiply-accumulate arrays."""
