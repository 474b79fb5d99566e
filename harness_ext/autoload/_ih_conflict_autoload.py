"""Adds our tasks to lm-eval when it is imported, as it reads no entry points for tasks.

`ih_conflict.pth` imports this at every Python start, so it imports nothing more until then.
Set IH_CONFLICT_AUTOLOAD=0 to turn it off.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _AwaitLmEval:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "lm_eval.tasks":
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: "Any") -> None:
            execute(module)
            try:
                from ih_conflict.harness_ext.lm_eval import register

                register()
            # Whatever is wrong with us must not break lm-eval for its other tasks.
            except Exception as error:
                print(f"ih-conflict could not add its tasks to lm-eval: {error}", file=sys.stderr)

        spec.loader.exec_module = execute_and_register
        return spec


if os.environ.get("IH_CONFLICT_AUTOLOAD") != "0":
    sys.meta_path.insert(0, _AwaitLmEval())
