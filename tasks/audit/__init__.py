"""Checking the verifiers on one run's own replies, as in the paper's Table 5."""

from .rates import Errors, Findings, findings
from .sample import KINDS, Drawn, draw

__all__ = ["KINDS", "Drawn", "Errors", "Findings", "draw", "findings"]
