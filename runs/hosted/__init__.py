"""Hosted models, through Inspect's model API. Needs the `inspect` extra."""
