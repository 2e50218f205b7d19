"""Int8 networks: their intermediate form, its saved format and its golden model."""
