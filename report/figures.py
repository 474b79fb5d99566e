"""A drawn figure as files, or as an image inside a page."""

import warnings
from base64 import b64encode
from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure

from .outputs import write_output
from .style import styled

# Each format, without the date that would make every build differ.
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write NAME.svg, NAME.pdf and NAME.png."""
    for suffix in _METADATA:
        write_output(folder / f"{name}.{suffix}", _encode(figure, suffix))


def data_url(figure: Figure) -> str:
    """For an <img>, inside which nothing can run."""
    return f"data:image/svg+xml;base64,{b64encode(_encode(figure, 'svg')).decode()}"


@styled()
def _encode(figure: Figure, suffix: str) -> bytes:
    content = BytesIO()
    with warnings.catch_warnings():
        # A name in another script is whole in the SVG, where the viewer's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(content, format=suffix, metadata=_METADATA[suffix])
    # The layout is settled now, and working it out is most of the cost of another format.
    figure.set_layout_engine("none")
    return content.getvalue()
