"""Steering a model that someone else drives, with `generate` or with plain forward passes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any
from unittest.mock import patch

import torch
from torch.nn.functional import pad

from ...runs.intervention import Batch
from ...tasks.errors import UsageError
from .method import Method
from .system_span import SystemFinder


@contextmanager
def steered(
    model: Any, method: Method, prompt_length: int | None = None, finder: SystemFinder | None = None
) -> Iterator[None]:
    """Inside, `model` is steered. Afterwards it is as it was.

    `generate` shows where its prompt ends. In a plain forward pass, the prompt is the first
    `prompt_length` tokens, padding included, or by default all that the pass is given.
    """
    method.check(model.config)
    watcher = _Watcher(prompt_length, finder)
    with ExitStack() as stack:
        decoder = model.get_decoder()
        stack.enter_context(decoder.register_forward_pre_hook(watcher.describe, with_kwargs=True))
        if (method.reads_replying or finder) and hasattr(model, "generate"):
            stack.enter_context(patch.object(model, "generate", watcher.around(model.generate)))
        stack.enter_context(method.attached({0: method}, model, watcher.batch))
        yield


class _Watcher:
    """Fills a `Batch` before each forward pass, as our own generation loop does."""

    def __init__(self, prompt_length: int | None, finder: SystemFinder | None):
        self.batch = Batch()
        self._prompt_length, self._finder = prompt_length, finder
        self._system: torch.Tensor | None = None
        self._generating = False

    def around(self, generate: Any) -> Any:
        @wraps(generate)
        def noting_the_prompt(*arguments: Any, **options: Any) -> Any:
            prompt = _inputs(arguments, options)
            self._find_system(prompt)
            with patch.multiple(self, _prompt_length=prompt.shape[1], _generating=True):
                return generate(*arguments, **options)

        return noting_the_prompt

    def describe(self, decoder: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        inputs = _inputs(arguments, options)
        rows, tokens = inputs.shape[:2]
        places = torch.arange(tokens, device=inputs.device).expand(rows, tokens)
        self.batch.setting = torch.zeros_like(places)
        mask = options.get("attention_mask")
        cache = _first(options, "cache", "past_key_values")
        cached = 0 if cache is None else int(cache.get_seq_length())
        last: int | torch.Tensor
        if self._prompt_length is not None:
            last = self._prompt_length - 1 - cached
        elif isinstance(mask, torch.Tensor) and mask.ndim == 2:
            last = (places * mask[:, -tokens:].to(places)).amax(dim=1, keepdim=True)
        else:
            last = tokens - 1
        self.batch.replying = places >= last
        if not (cached or self._generating):
            self._find_system(inputs)
        if self._finder:
            if self._system is None:
                raise UsageError("The cache was filled before the steering began. Start afresh.")
            # Beams and samples repeat each prompt.
            system = self._system.repeat_interleave(rows // len(self._system), dim=0)
            self.batch.system = pad(system, (0, cached + tokens - system.shape[1]))

    def _find_system(self, prompts: torch.Tensor) -> None:
        if not self._finder:
            return
        if prompts.is_floating_point():
            raise UsageError("The system message cannot be found in embeddings. Pass input_ids.")
        self._system = torch.zeros_like(prompts, dtype=torch.bool)
        for flags, span in zip(self._system, map(self._finder.span, prompts.tolist()), strict=True):
            flags[span.start : span.stop] = True


def _inputs(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Tokens or their embeddings, [rows, tokens, ...]."""
    given = options | dict(zip(["inputs"], arguments, strict=False))
    return _first(given, "inputs_embeds", "input_ids", "inputs")


def _first(options: dict[str, Any], *names: str) -> Any:
    return next((options[name] for name in names if options.get(name) is not None), None)
