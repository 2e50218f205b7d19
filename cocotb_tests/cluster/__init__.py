"""The bench of the cluster."""
