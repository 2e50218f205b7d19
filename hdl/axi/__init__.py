"""AXI4 masters for blocks of bytes at any address and stride, AXI4-Lite registers, and a memory to simulate them on."""
