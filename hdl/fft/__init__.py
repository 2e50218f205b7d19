"""The streaming FFT."""
