"""What the engine adds for the layers of int8 networks."""
