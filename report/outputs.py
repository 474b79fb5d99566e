"""Writing figures and tables, whose names we choose, into a folder that may hold a user's files."""

from pathlib import Path

from ..runs.files import write_atomically
from ..tasks.errors import UsageError

# The names of the files that we wrote in a folder, one a line. Only those are ever replaced.
WRITTEN = ".ih-conflict-files"


def write_output(path: Path, content: str | bytes) -> None:
    listing = path.with_name(WRITTEN)
    names = listing.read_text("utf-8", "replace").splitlines() if listing.exists() else []
    if path.name not in names:
        if path.exists():
            raise UsageError(
                f"{path} is not ih-conflict's, and would be lost. Move it, or choose another "
                "folder."
            )
        # Listed first, so that a kill cannot leave a file of ours that passes for the user's.
        write_atomically(listing, "".join(f"{name}\n" for name in sorted([*names, path.name])))
    write_atomically(path, content)
