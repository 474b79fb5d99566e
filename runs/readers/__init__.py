"""Reading saved responses: run folders, harness logs and tables."""

from .sources import read_sources, save_run

__all__ = ["read_sources", "save_run"]
