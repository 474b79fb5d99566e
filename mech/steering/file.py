"""The steering file: a method's arrays in safetensors, with all else as JSON in its header."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ...runs.decoding import decode
from ...runs.files import reading, write_atomically
from ...runs.intervention import Batch
from ...runs.local.checkpoint import Checkpoint, loaded_revision
from ...tasks.errors import UsageError
from .attention import Attention
from .method import Method, Mixture
from .system_span import SystemFinder
from .vector import Vector
from .wrapper import steered

FORMAT, HEADER, SUFFIX = 1, "ih_conflict_steering", ".safetensors"
METHODS: dict[str, type[Method]] = {method.kind: method for method in (Vector, Attention)}


@dataclass(frozen=True)
class Origin:
    """The model that a steering belongs to, and what it was made from."""

    model: str
    revision: str
    family: str
    """How it was found, such as mean_of_probes."""
    conflicts: list[str] = field(default_factory=list)
    fitted_tasks: list[str] = field(default_factory=list)
    tuned_tasks: list[str] = field(default_factory=list)
    """Those on which a sweep chose the setting."""
    aligned: list[str] = field(default_factory=list)
    """The compatible pairs whose replies training held in place."""


@dataclass(frozen=True)
class Steering:
    name: str
    """Shown after the model's name in reports and on leaderboards."""
    method: Method
    origin: Origin

    @classmethod
    def load(cls, path: Path | str) -> Self:
        if not Path(path).is_file():
            raise UsageError(f"There is no steering file {path}. Make one with `mech fit`.")
        with reading(path, "steering file"):
            header, tensors = _read(Path(path))
            if header["format"] != FORMAT or header["kind"] not in METHODS:
                raise UsageError(
                    f"{path} holds {header['kind']!r} steering in format {header['format']!r}, "
                    "which this release cannot read. Upgrade ih-conflict."
                )
            method = METHODS[header["kind"]](**header["options"], **tensors)
            # A default in its place would be another steering.
            if lacking := method.options.keys() - header["options"].keys():
                raise KeyError(min(lacking))
            if header.get("digest", method.digest) != method.digest:
                raise ValueError("it has changed since it was written")
            origin = decode(Origin, header["origin"], "origin")
            return cls(decode(str, header["name"], "name"), method, origin)

    def save(self, path: Path | str) -> None:
        check_steering_path(Path(path))
        header = json.dumps({"format": FORMAT, "digest": self.method.digest, **self.to_dict()})
        write_atomically(Path(path), save(self.method.tensors, {HEADER: header}))

    def to_dict(self) -> dict[str, Any]:
        method = {"kind": self.method.kind, "options": self.method.options}
        return {"name": self.name, **method, "origin": asdict(self.origin)}

    @property
    def fingerprint(self) -> str:
        return f"{self.name}@{self.method.digest}"

    def apply(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        template_arguments: Mapping[str, Any] | None = None,
        prompt_length: int | None = None,
        any_model: bool = False,
    ) -> AbstractContextManager[None]:
        """Steer a transformers model inside a `with` block. See `wrapper.steered`.

        Attention needs the tokenizer, and any arguments with which its template made the prompts.
        """
        self.require_loaded(model, any_model=any_model)
        finder = None
        if self.method.reads_roles:
            if tokenizer is None:
                raise UsageError("To find the system message, call apply(model, tokenizer).")
            finder = SystemFinder(tokenizer, template_arguments)
        return steered(model, self.method, prompt_length, finder)

    def applied(self, model: Any, batch: Batch) -> AbstractContextManager[None]:
        """For our own generation loop, which describes its batches itself."""
        return Mixture([self.method]).applied(model, batch)

    def require(self, checkpoint: Checkpoint, *, any_model: bool = False) -> None:
        """Refuse another model, before its weights are loaded."""
        self.method.check(checkpoint.config)
        if not any_model:
            self._require(checkpoint.name, checkpoint.revision, "add --any-model")

    def require_loaded(
        self, model: Any, revision: str | None = None, *, any_model: bool = False
    ) -> None:
        """`revision` is the branch or commit that the model was loaded from."""
        self.method.check(model.config)
        if not any_model:
            name = model.name_or_path or "a model with no name"
            self._require(name, loaded_revision(model, name, revision), "pass any_model=True")

    def _require(self, name: str, revision: str | None, remedy: str) -> None:
        if revision != self.origin.revision:
            raise UsageError(
                f"The steering {self.name!r} belongs to {self.origin.model} at revision "
                f"{self.origin.revision}, not to {name} at {revision or 'an unknown one'}. Fit "
                f"one for this model, or {remedy} to use it all the same."
            )


def check_steering_path(path: Path) -> None:
    """Call it before any slow work. A slip of the hand must not replace a model's weights."""
    if path.suffix != SUFFIX or path.is_dir():
        raise UsageError(f"A steering file needs a name that ends in {SUFFIX}, not {path}.")
    if path.exists():
        try:
            _read(path)
        except ValueError:
            raise UsageError(f"{path} exists and is no steering file. Choose another.") from None


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            if HEADER not in (metadata := file.metadata() or {}):
                raise ValueError("it was not written by `ih-conflict mech`")
            return json.loads(metadata[HEADER]), {k: file.get_tensor(k) for k in file.offset_keys()}
    except SafetensorError as error:
        raise ValueError(error) from error
