"""Descriptors and framing for the engine."""
