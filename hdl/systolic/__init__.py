"""Multiply-accumulate arrays."""
