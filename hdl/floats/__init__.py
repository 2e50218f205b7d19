"""IEEE 754 multipliers and adders, as free-running pipelines."""
