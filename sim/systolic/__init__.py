"""Golden model and framing of the multiply-accumulate arrays."""
