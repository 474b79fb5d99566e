"""Steering a model towards its system message: fitting, applying, sweeping and exporting."""

from .attention import Attention
from .file import Origin, Steering
from .method import Method
from .vector import Vector

__all__ = ["Attention", "Method", "Origin", "Steering", "Vector"]
