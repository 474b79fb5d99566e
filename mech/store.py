"""The activation store: a folder with one .npy file [prompts, width] for each position and layer.

It also keeps the replies, so that it stands alone and its labels come from the current judge.
"""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runs.decoding import decode
from ..runs.files import read_versioned, reading, sealed, write_json
from ..runs.folder import read_run
from ..runs.readers import read_sources
from ..runs.run import Run
from ..tasks.errors import UsageError
from ..tasks.scoring import Scored, score
from ..tasks.suite import Suite
from .positions import DEFAULT_POSITION

FORMAT = 1
MANIFEST, DONE, RUN = "activations.json", "done.npy", "run"
# NumPy has no bfloat16. It is kept as the upper 16 bits of a float32.
FILE_TYPES = {"float32": "<f4", "float16": "<f2", "bfloat16": "<u2"}
DONE_TYPE = "|u1"

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class Layout:
    """What a store holds for each prompt, and how that was computed."""

    model: str
    revision: str
    dtype: str
    """Of the forward pass."""
    store_dtype: str
    width: int
    layers: list[int]
    positions: list[str]
    unverified: list[str]
    """What could not be checked against the run."""

    @property
    def caveat(self) -> str:
        return f"These could not be checked against the run: {', '.join(self.unverified)}."

    def size(self, rows: int) -> int:
        row = self.width * np.dtype(FILE_TYPES[self.store_dtype]).itemsize
        return rows * row * len(self.layers) * len(self.positions)


class Activations:
    """A store, open for reading. Nothing is loaded until it is asked for.

    A stored suite never runs code, so one with Python checks must be given again as `suite`.
    """

    def __init__(self, folder: Path | str, suite: Suite | None = None):
        self.folder, self._suite = Path(folder), suite
        if not (self.folder / MANIFEST).is_file():
            raise UsageError(f"{folder} holds no activations. Make them with `mech capture`.")
        manifest = read_versioned(self.folder / MANIFEST, "activation manifest", FORMAT)
        with reading(self.folder / MANIFEST, "activation manifest"):
            self.layout = decode(Layout, manifest["layout"], "layout")
            self.ids = decode(list[str], manifest["ids"], "ids")
            self._rows = {prompt_id: row for row, prompt_id in enumerate(self.ids)}

    def __repr__(self) -> str:
        return f"<Activations of {self.layout.model}: {self.contents}>"

    @property
    def contents(self) -> str:
        layers, positions = len(self.layout.layers), ", ".join(self.layout.positions)
        return f"{len(self.ids):,} prompts by {layers} layer{'s' * (layers > 1)}, at {positions}"

    @cached_property
    def run(self) -> Run:
        copy = self.folder / RUN
        return read_sources([copy], suite=self._suite) if self._suite else read_run(copy)

    @cached_property
    def scored(self) -> list[Scored]:
        """The prompt, reply and verdict of each of `ids`, judged now."""
        suite = self.run.suite
        checks = (check for one in suite.conflicts for check in (one.checks or {}).values())
        if suite.code_folder is None and any("python" in check for check in checks):
            raise UsageError(f"The {suite.name} suite has checks in Python. Add --suite FILE.")
        with reading(self.folder / RUN, "copy of the run"):
            responses = [self.run.responses[prompt_id, 1] for prompt_id in self.ids]
        return score(self.run.suite, responses, self.run.record.thresholds)

    def pending(self) -> list[int]:
        """The rows that a capture has yet to write."""
        if not self.ids:
            return []
        return np.flatnonzero(self._map(self.folder / DONE, DONE_TYPE) == 0).tolist()

    def read(
        self, layer: int, position: str = DEFAULT_POSITION, ids: Sequence[str] | None = None
    ) -> Matrix:
        """[prompts, width] as float32, in the order of `ids`, by default `self.ids`.

        A row is NaN where the position does not exist: no system message, or an empty reply.
        """
        self.require([layer], position)
        try:
            rows = [self._rows[prompt_id] for prompt_id in (self.ids if ids is None else ids)]
        except KeyError as error:
            raise UsageError(f"{self.folder} has no activations for the prompt {error}.") from None
        values = self._layer(position, layer)[rows]
        if self.layout.store_dtype == "bfloat16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False)

    def require(self, layers: Sequence[int], position: str) -> None:
        """Refuse an unfinished store, whose rows are no fair sample, and what it does not hold."""
        if pending := len(self.pending()):
            raise UsageError(
                f"{self.folder} lacks {pending:,} of its {len(self.ids):,} prompts. "
                "Repeat the capture to finish it."
            )
        if position not in self.layout.positions:
            held = ", ".join(self.layout.positions)
            raise UsageError(f"{self.folder} has no position {position!r}. It holds {held}.")
        for layer in set(layers) - set(self.layout.layers):
            held = ", ".join(map(str, self.layout.layers))
            raise UsageError(f"{self.folder} has no layer {layer}. It holds {held}.")

    def check_files(self) -> None:
        for position in self.layout.positions if self.ids else ():
            for layer in self.layout.layers:
                self._layer(position, layer)

    def _layer(self, position: str, layer: int) -> NDArray[Any]:
        path = _layer_file(self.folder, position, layer)
        return self._map(path, FILE_TYPES[self.layout.store_dtype], self.layout.width)

    def _map(self, path: Path, file_type: str, *row: int) -> NDArray[Any]:
        with reading(path, "array"):
            # A capture that was killed while growing the store leaves spare rows.
            values = np.asarray(np.load(path, mmap_mode="r")[: len(self.ids)])
            if values.dtype != np.dtype(file_type) or values.shape != (len(self.ids), *row):
                raise ValueError(f"it holds {values.dtype} in the shape {values.shape}")
        return values


def write_manifest(folder: Path, layout: Layout, ids: Sequence[str]) -> None:
    write_json(folder / MANIFEST, sealed({"format": FORMAT, "layout": asdict(layout), "ids": ids}))


def allot(folder: Path, layout: Layout, ids: Sequence[str]) -> None:
    """Make or grow the files to have a row for each of `ids`. Earlier rows keep their places."""
    if (folder / MANIFEST).exists():
        # Growing a lost or shortened file would fill finished rows with zeros.
        Activations(folder).check_files()
    for position in layout.positions:
        for layer in layout.layers:
            path = _layer_file(folder, position, layer)
            _resize(path, FILE_TYPES[layout.store_dtype], (len(ids), layout.width))
    _resize(folder / DONE, DONE_TYPE, (len(ids),))
    write_manifest(folder, layout, ids)


def write_rows(folder: Path, layout: Layout, rows: Sequence[int], values: NDArray[Any]) -> None:
    """Store [layers, rows, positions, width]. Rows count as done once all of it is on disk."""
    for layer, of_layer in zip(layout.layers, values, strict=True):
        for index, position in enumerate(layout.positions):
            _write(_layer_file(folder, position, layer), rows, of_layer[:, index])
    _write(folder / DONE, rows, np.ones((len(rows), 1), np.uint8))


def _layer_file(folder: Path, position: str, layer: int) -> Path:
    return folder / position / f"layer_{layer}.npy"


def _resize(path: Path, file_type: str, shape: tuple[int, ...]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.touch()
    # NumPy pads the header so that the first axis can grow in place.
    header = BytesIO()
    fields = {"descr": file_type, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    size = header.tell() + int(np.prod(shape)) * np.dtype(file_type).itemsize
    with path.open("r+b") as file:
        # Room first, so that a kill leaves no header that promises more than the file holds.
        file.truncate(max(size, path.stat().st_size))
        file.write(header.getvalue())


def _write(path: Path, rows: Sequence[int], values: NDArray[Any]) -> None:
    """Not through a memory map, which would grow the process and crash on a full disk."""
    with path.open("r+b") as file, reading(path, "array"):
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        start = file.tell()
        for row, value in zip(rows, values, strict=True):
            file.seek(start + row * value.nbytes)
            file.write(value.tobytes())
        file.flush()
        os.fsync(file.fileno())
