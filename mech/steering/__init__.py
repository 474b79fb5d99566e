"""Steering a model towards its system message: fitting, applying, sweeping and exporting."""

from .file import Origin, Steering
from .method import Method
from .vector import Vector

__all__ = ["Method", "Origin", "Steering", "Vector"]
