"""The bench of the `matrix-fft` core."""
