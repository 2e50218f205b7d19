"""Golden model and framing of the `matrix-fft` core."""
