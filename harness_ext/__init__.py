"""Thin adapters for lm-eval and Inspect."""
