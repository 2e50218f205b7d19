"""The parts of `sweep`: its points, the pools that measure them, and their Pareto front."""
