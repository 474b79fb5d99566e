"""Activations, probes and steering."""
