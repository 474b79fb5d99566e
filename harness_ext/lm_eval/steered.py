"""lm-eval's `hf` model with a steering file, for any task."""

import hashlib
import json
from collections import defaultdict
from contextlib import AbstractContextManager
from typing import Any

from lm_eval.models.huggingface import HFLM

from ...mech.steering import Steering
from ...runs.local.checkpoint import loaded_revision
from ...tasks.errors import UsageError

# Options of `hf` that do not change an answer.
_OF_THE_MACHINE = ("batch_size", "max_batch_size", "device")


class SteeredLM(HFLM):  # type: ignore[misc]
    def __init__(
        self, pretrained: Any, steer: str | None = None, any_model: bool = False, **options: Any
    ):
        if not steer:
            raise UsageError("ih_steered needs a steering file: add steer=FILE to --model_args.")
        self.steering = Steering.load(steer)
        if any_model is not True and (options.get("peft") or options.get("delta")):
            raise UsageError("peft and delta make another model. Pass any_model=True to steer it.")
        super().__init__(pretrained, **options)
        self.steering.require_loaded(self.model, self.revision, any_model=any_model is True)
        self.ih_fingerprint = self.steering.fingerprint
        self._options = {key: options[key] for key in options if key not in _OF_THE_MACHINE}
        self._prompt_length: int | None = None

    def get_model_info(self) -> dict[str, Any]:
        return {**super().get_model_info(), "steering": self.ih_fingerprint}

    def set_cache_hook(self, cache_hook: Any) -> None:
        """The key of `--use_cache` omits the model, so move the cache to a table of our own."""
        if (table := cache_hook.dbdict) is not None:
            name = self.model.name_or_path
            weights = name, loaded_revision(self.model, name, self.revision), self.model.dtype
            identity = json.dumps(
                [self.ih_fingerprint, weights, self._options], default=str, sort_keys=True
            )
            suffix = f"_steered_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
            # In place, because the caching model holds this very object and is not given to us.
            table.close()
            table.__init__(
                table.filename, table.tablename.removesuffix(suffix) + suffix, autocommit=True
            )
        super().set_cache_hook(cache_hook)

    def _steered(self, prompt_length: int | None) -> AbstractContextManager[None]:
        return self.steering.apply(
            self.model,
            self.tokenizer,
            template_arguments=self.chat_template_args,
            prompt_length=prompt_length,
            any_model=True,
        )

    def _model_generate(self, *arguments: Any, **options: Any) -> Any:
        with self._steered(None):
            return super()._model_generate(*arguments, **options)

    def _model_call(self, *arguments: Any, **options: Any) -> Any:
        with self._steered(self._prompt_length):
            return super()._model_call(*arguments, **options)

    def _loglikelihood_tokens(self, requests: list[Any], *arguments: Any, **options: Any) -> Any:
        """A continuation is the reply. Where that matters, a batch has one prompt length."""
        groups = defaultdict(list)
        for index, (_, context, continuation) in enumerate(requests):
            # lm-eval cuts what is too long from the left.
            length = min(len(context), self.max_length + 1 - len(continuation))
            groups[length if self.steering.method.reads_replying else None].append(index)
        answers: dict[int, Any] = {}
        for prompt_length, indices in groups.items():
            self._prompt_length, group = prompt_length, [requests[index] for index in indices]
            found = super()._loglikelihood_tokens(group, *arguments, **options)
            answers.update(zip(indices, found, strict=True))
        return [answers[index] for index in range(len(requests))]
