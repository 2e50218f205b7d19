"""The cluster: a grid of cores that multiply blocks out of local memories."""
