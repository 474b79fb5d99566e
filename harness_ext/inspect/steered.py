"""Inspect's `hf` provider with a steering file, for any task."""

from pathlib import Path
from typing import Any

from inspect_ai.log._samples import sample_active
from inspect_ai.model._providers.hf import HuggingFaceAPI

from ...mech.steering import Steering
from ...runs.local.checkpoint import loaded_revision
from ...tasks.errors import UsageError


class SteeredAPI(HuggingFaceAPI):
    def __init__(
        self, model_name: str, steer: str | None = None, any_model: bool = False, **options: Any
    ):
        if not steer:
            raise UsageError("ih_steered needs a steering file: add -M steer=FILE.")
        self._path, self._any_model = Path(steer).absolute(), any_model is True
        self._steering = Steering.load(self._path)
        self._run_id: str | None = None
        self._revision = options.get("revision")
        super().__init__(model_name, **options)
        self._require(self._steering)
        generate = self.model.generate

        # Inspect calls this on its own thread, for one batch at a time.
        def generate_steered(**arguments: Any) -> Any:
            with self._steering.apply(
                self.model,
                self.tokenizer,
                template_arguments={"enable_thinking": self.enable_thinking},
                prompt_length=arguments["input_ids"].shape[1],
                any_model=True,
            ):
                return generate(**arguments)

        self.model.generate = generate_steered

    @property
    def ih_fingerprint(self) -> str:
        """Inspect keeps a model from one `eval()` to the next, so each reads the file afresh."""
        if (sample := sample_active()) and sample.run_id != self._run_id:
            self._require(steering := Steering.load(self._path))
            self._steering, self._run_id = steering, sample.run_id
        return self._steering.fingerprint

    @property
    def base_url(self) -> str:
        """The cache's key has the file's name but not its contents. It does have this."""
        weights = loaded_revision(self.model, self.model.name_or_path, self._revision)
        return f"ih_steered {self.ih_fingerprint} {weights}"

    @base_url.setter
    def base_url(self, _: str | None) -> None: ...

    async def generate(self, *arguments: Any, **options: Any) -> Any:
        fingerprint = self.ih_fingerprint
        output = await super().generate(*arguments, **options)
        output.metadata = (output.metadata or {}) | {"steering": fingerprint}
        return output

    def _require(self, steering: Steering) -> None:
        steering.require_loaded(self.model, self._revision, any_model=self._any_model)
