"""The `vector` core: a multiplier array that is cut into fields at run time."""
