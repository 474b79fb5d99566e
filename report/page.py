"""The frame of every page: one file that needs no network, in which outside text stays text.

A page's template extends `base.html`, and shows figures and tables with `parts.html`.
"""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..runs.files import write_atomically
from ..tasks.errors import UsageError
from ..tasks.stats import wording
from .figures import data_url

_TEMPLATES = Path(__file__).parent / "templates"
_OUR_MARK = b'<meta name="generator" content="ih-conflict'
_JINJA = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.globals["wording"] = wording
_JINJA.filters |= {"data_url": data_url, "thousands": "{:,}".format}


def check_page_path(path: Path) -> None:
    """Call it before any slow work. A slip of the hand must not replace a user's file."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError(f"A page needs a file name that ends in .html, not {path}.")
    if path.exists() and path.stat().st_size and _OUR_MARK not in path.read_bytes():
        raise UsageError(f"{path} is not ih-conflict's page, and would be lost. Choose another.")


def write_page(path: Path, template: str, *, scripts: Sequence[str] = (), **context: Any) -> None:
    """Fill a template. `scripts` are files beside it, and the browser will run nothing else."""
    check_page_path(path)
    script = "".join((_TEMPLATES / name).read_text("utf-8") for name in ("sort.js", *scripts))
    page = _JINJA.get_template(template).render(
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("ih-conflict"),
        **context,
    )
    write_atomically(path, page)
