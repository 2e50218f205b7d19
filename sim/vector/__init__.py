"""Golden model and framing of the `vector` core."""
