"""A single cut for each model and scored conflict, chosen as in the paper's Table 3."""

from .procedure import Calibration, calibrate, why_fixed

__all__ = ["Calibration", "calibrate", "why_fixed"]
