"""The bench of the `vector` core."""
