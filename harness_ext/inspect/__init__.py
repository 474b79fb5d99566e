"""The benchmark as Inspect tasks. Inspect imports this at every start, so it must stay light."""

from .provider import ih_steered
from .scorer import verdict
from .tasks import full, lite, smoke

__all__ = ["full", "ih_steered", "lite", "smoke", "verdict"]
