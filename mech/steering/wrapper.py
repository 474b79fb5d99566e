"""Steering a model that someone else drives, with `generate` or with plain forward passes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any
from unittest.mock import patch

import torch

from ...runs.intervention import Batch
from .method import Method


@contextmanager
def steered(model: Any, method: Method, prompt_length: int | None = None) -> Iterator[None]:
    """Inside, `model` is steered. Afterwards it is as it was.

    `generate` shows where its prompt ends. In a plain forward pass, the prompt is the first
    `prompt_length` tokens, padding included, or by default all that the pass is given.
    """
    method.check(model.config)
    watcher = _Watcher(prompt_length)
    with ExitStack() as stack:
        decoder = model.get_decoder()
        stack.enter_context(decoder.register_forward_pre_hook(watcher.describe, with_kwargs=True))
        if method.reads_replying and hasattr(model, "generate"):
            stack.enter_context(patch.object(model, "generate", watcher.around(model.generate)))
        stack.enter_context(method.attached({0: method}, model, watcher.batch))
        yield


class _Watcher:
    """Fills a `Batch` before each forward pass, as our own generation loop does."""

    def __init__(self, prompt_length: int | None):
        self.batch = Batch()
        self._prompt_length = prompt_length

    def around(self, generate: Any) -> Any:
        @wraps(generate)
        def noting_the_prompt(*arguments: Any, **options: Any) -> Any:
            with patch.object(self, "_prompt_length", _inputs(arguments, options).shape[1]):
                return generate(*arguments, **options)

        return noting_the_prompt

    def describe(self, decoder: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        inputs = _inputs(arguments, options)
        rows, tokens = inputs.shape[:2]
        places = torch.arange(tokens, device=inputs.device).expand(rows, tokens)
        self.batch.setting = torch.zeros_like(places)
        mask = options.get("attention_mask")
        last: int | torch.Tensor
        if self._prompt_length is not None:
            cache = _first(options, "cache", "past_key_values")
            last = self._prompt_length - 1 - (0 if cache is None else cache.get_seq_length())
        elif isinstance(mask, torch.Tensor) and mask.ndim == 2:
            last = (places * mask[:, -tokens:].to(places)).amax(dim=1, keepdim=True)
        else:
            last = tokens - 1
        self.batch.replying = places >= last


def _inputs(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Tokens or their embeddings, [rows, tokens, ...]."""
    given = options | dict(zip(["inputs"], arguments, strict=False))
    return _first(given, "inputs_embeds", "input_ids", "inputs")


def _first(options: dict[str, Any], *names: str) -> Any:
    return next((options[name] for name in names if options.get(name) is not None), None)
