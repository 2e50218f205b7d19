"""Golden models, framing, and the simulators that play beats into a core."""
