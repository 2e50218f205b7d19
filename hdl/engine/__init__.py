"""A weight-stationary array with memories and a sequencer."""
