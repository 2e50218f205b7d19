"""What surrounds a core on a chip: the timing harness and the self-test."""
