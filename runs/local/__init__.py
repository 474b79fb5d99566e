"""Generating with a transformers model on this machine. Needs the `hf` extra."""
