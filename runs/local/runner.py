"""Filling a run folder with a local model's replies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt
from ...tasks.response import DEFAULT_MAX_TOKENS, Response
from ...tasks.suite import Suite
from ...tasks.tiers import prompts_by_id
from ..folder import read_record
from ..intervention import Intervention, Request
from ..record import Record, Settings
from ..roles import require_roles
from ..run import Run
from ..runner import Observer
from ..template import check_fits, hash_tokens
from .checkpoint import Checkpoint
from .generation import Completion, end_tokens, generate
from .hardware import choose_device, choose_dtype


@dataclass(kw_only=True)
class LocalModel:
    """A transformers model as a source of replies. None lets it choose."""

    name: str
    revision: str | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS
    template_arguments: Mapping[str, Any] = field(default_factory=dict)
    device: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    intervention: Intervention | None = None

    def __post_init__(self) -> None:
        self.chosen_device = choose_device(self.device)
        self.checkpoint = Checkpoint(self.name, self.revision)
        self.template = self.checkpoint.template(self.template_arguments)
        self.template.facts.require_system(self.name)

    def accept(self, suite: Suite) -> None:
        require_roles(self.template.render, suite, self.name)

    def record(self, folder: Path) -> Record:
        # A run keeps the dtype that it began with, even on another machine.
        earlier = read_record(folder)
        wanted = self.dtype or (earlier.settings.dtype if earlier else None)
        settings = Settings(
            model=self.checkpoint.name,
            route="local",
            revision=self.checkpoint.revision,
            dtype=choose_dtype(wanted, self.chosen_device, self.checkpoint.config),
            template=self.template.facts,
            template_arguments=self.template_arguments,
            decoding="greedy",
            max_tokens=self.max_tokens,
            intervention=self.intervention.fingerprint if self.intervention else None,
        )
        return Record(
            settings, software={name: version(name) for name in ("torch", "transformers")}
        )

    def answer(self, run: Run, prompts: list[Prompt], observer: Observer) -> None:
        self.check_earlier_prompts(run)
        self.check_context(prompts)
        dtype = str(run.record.settings.dtype)
        model = self.checkpoint.load(self.chosen_device, dtype)
        observer.start(len(prompts), f"{self.name} on {self.chosen_device} in {dtype}")
        completions = generate(
            model,
            self._requests(prompts),
            max_tokens=self.max_tokens,
            stop=end_tokens(model, self.template.tokenizer),
            batch_size=self.batch_size,
            intervention=self.intervention,
            on_step=observer.in_flight,
        )
        for completion in completions:
            observer.add(self.response(completion))

    def _requests(self, prompts: list[Prompt]) -> Iterator[Request]:
        for prompt in prompts:
            spans = self.template.spans(prompt.messages) if self.intervention else ()
            yield Request(prompt.id, self.template.encode(prompt.messages), spans)

    def response(self, completion: Completion) -> Response:
        request, tokens, cut_off = completion
        text = self.template.decode_reply(tokens)
        generated = text.removeprefix(self.template.facts.opens_reasoning)
        return Response(
            request.id,
            text,
            cut_off=cut_off,
            prompt_hash=hash_tokens(request.tokens),
            tokens=len(tokens),
            token_ids=None if self.template.encode_text(generated) == tokens else tokens,
        )

    def check_context(self, prompts: list[Prompt]) -> None:
        config = self.checkpoint.config.get_text_config()
        # Tokens follow characters only roughly, so measure many of the longest.
        longest = sorted(
            prompts, key=lambda prompt: sum(len(turn.content) for turn in prompt.turns)
        )
        length = max(len(self.template.encode(prompt.messages)) for prompt in longest[-2000:])
        context = getattr(config, "max_position_embeddings", None)
        check_fits(length, self.max_tokens, context, "--max-tokens")

    def check_earlier_prompts(self, run: Run) -> None:
        """A new tokenizer or library can change prompts while every setting stays the same."""
        for response in run.responses.values():
            prompt = prompts_by_id(run.suite, "full")[response.id]
            if response.prompt_hash != hash_tokens(self.template.encode(prompt.messages)):
                raise UsageError(
                    f"The prompt {response.id} now has other tokens than in {run.source}: the "
                    "tokenizer has changed. Restore it, or choose another folder."
                )
