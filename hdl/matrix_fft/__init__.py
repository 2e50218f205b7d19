"""The `matrix-fft` core: layers of small DFTs, as matrix products on a vector unit."""
