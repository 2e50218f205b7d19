"""Simulators behind one call: whole arrays of beats in, whole arrays of beats out."""
