"""Pipelined arithmetic that the cores share."""
