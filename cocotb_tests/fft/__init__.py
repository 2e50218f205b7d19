"""The bench of the streaming FFT."""
