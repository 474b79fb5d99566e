"""The benchmark as lm-eval tasks."""

from .registry import register, write_task_files

__all__ = ["register", "write_task_files"]
