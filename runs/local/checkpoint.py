"""Finding a checkpoint, telling exactly which one it is, and loading it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils.hub import cached_file, extract_commit_hash

from ...tasks.errors import UsageError
from ..template import ChatTemplate


class Checkpoint:
    """A Hub id or a folder. Each part is fetched when first needed."""

    def __init__(self, name: str, revision: str | None = None):
        self.is_folder = Path(name).is_dir()
        self.name = str(Path(name).resolve()) if self.is_folder else name
        self._wanted = revision or "main"

    def template(self, arguments: Mapping[str, Any] | None = None) -> ChatTemplate:
        with self._loading("tokenizer"):
            tokenizer = AutoTokenizer.from_pretrained(self.name, revision=self._wanted)
        return ChatTemplate(tokenizer, self.name, arguments)

    @cached_property
    def config(self) -> Any:
        with self._loading("configuration"):
            return AutoConfig.from_pretrained(self.name, revision=self._wanted)

    @cached_property
    def revision(self) -> str:
        """The Hub commit, or a hash of a folder's contents: training overwrites folders."""
        if not self.is_folder:
            with self._loading("configuration"):
                config = cached_file(self.name, "config.json", revision=self._wanted)
            return extract_commit_hash(config, None) or self._wanted
        digest = hashlib.sha256()
        for path in sorted(Path(self.name).iterdir()):
            if path.suffix == ".safetensors" or path.name in (
                "config.json",
                "generation_config.json",
            ):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{digest.hexdigest()[:32]}"

    def load(self, device: str, dtype: str) -> Any:
        with self._loading("weights"):
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self.name,
                revision=self._wanted if self.is_folder else self.revision,
                dtype=dtype,
                # A bare "cuda" spreads a large model over all GPUs.
                device_map="auto" if device == "cuda" else device,
                # The other formats are pickles.
                use_safetensors=True,
                output_loading_info=True,
            )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise UsageError(
                f"{self.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "They would be random."
            )
        return model.eval()

    @contextmanager
    def _loading(self, part: str) -> Iterator[None]:
        try:
            yield
        # The Hub client, safetensors and each tokenizer backend raise their own types.
        except Exception as error:
            hint = "" if self.is_folder else " MODEL must be a Hub id or an existing folder."
            cause = " ".join(str(error).split())[:400]
            raise UsageError(f"Cannot load the {part} of {self.name}: {cause}{hint}") from error


_REVISIONS: WeakKeyDictionary[Any, str | None] = WeakKeyDictionary()


def loaded_revision(model: Any, name: str, wanted: str | None) -> str | None:
    """The revision of a model that a harness loaded, if it can be found."""
    if model not in _REVISIONS:
        try:
            _REVISIONS[model] = Checkpoint(name, wanted).revision
        except UsageError:
            _REVISIONS[model] = None
    return _REVISIONS[model]
