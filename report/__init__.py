"""Figures, tables and pages. They draw results and compute none."""
