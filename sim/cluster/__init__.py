"""The golden model, framing, timing and picture of the cluster."""
