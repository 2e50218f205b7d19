"""Measurements for docs/performance.md. Each module but `measure` has a `main` that prints its tables."""
