"""Give editable installs the wheel's layout: a folder of links that Python and mypy can follow."""

import shutil
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LinkSources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        root = Path(self.root)
        package = root / ".dev" / "ih_conflict"
        shutil.rmtree(package, ignore_errors=True)
        package.mkdir(parents=True)
        folders = [root / name for name in self.build_config.only_include.values() if name != "api"]
        for source in [*folders, root / "api" / "__init__.py", root / "api" / "py.typed"]:
            (package / source.name).symlink_to(Path("../..") / source.relative_to(root))
