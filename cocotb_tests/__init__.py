"""The cocotb benches that `systolith verify` runs on exported Verilog."""
