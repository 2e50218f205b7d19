"""The golden model and framing of the streaming FFT."""
