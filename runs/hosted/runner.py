"""Filling a run folder with a hosted model's replies."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from inspect_ai.model import GenerateConfig, Model, get_model

from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt
from ...tasks.response import DEFAULT_MAX_TOKENS, Response
from ...tasks.suite import Suite
from ..record import Record, Settings
from ..run import Run
from ..runner import Observer
from ..secrets import public_url, redact, url_secrets
from .messages import chat_messages, to_response

# After this many failures in a row the fault is not in the prompts, and going on only costs time.
GIVE_UP_AFTER = 32
RATE_LIMIT_RETRIES = 8
OPENAI_KEY_HOSTS = ("localhost", "127.0.0.1", "::1", "api.openai.com")
LOCAL_PROVIDERS = ("hf", "transformer_lens", "nnterp")


@dataclass(kw_only=True)
class HostedModel:
    """A model behind one of Inspect's providers or, with none, an OpenAI-compatible server."""

    name: str
    provider: str | None = None
    base_url: str | None = None
    api_key_variable: str | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS
    template_arguments: Mapping[str, Any] = field(default_factory=dict)
    concurrency: int = 16
    retries: int = 3
    timeout: int = 600

    def __post_init__(self) -> None:
        if self.provider in LOCAL_PROVIDERS:
            raise UsageError(f"{self.provider} is not hosted. Leave --provider out to run locally.")
        if self.base_url and urlsplit(self.base_url).scheme not in ("http", "https"):
            raise UsageError("--base-url must be like http://localhost:8000/v1.")
        self._key = self._find_key()
        self._model = self._connect()

    def accept(self, suite: Suite) -> None:
        """A server's template cannot be seen."""

    def record(self, folder: Path) -> Record:
        settings = Settings(
            model=f"{self.provider}/{self.name}" if self.provider else self.name,
            route="hosted",
            endpoint=public_url(self.base_url),
            template_arguments=self.template_arguments,
            decoding="greedy",
            max_tokens=self.max_tokens,
        )
        return Record(settings, software={"inspect-ai": version("inspect-ai")})

    def answer(self, run: Run, prompts: list[Prompt], observer: Observer) -> None:
        observer.start(len(prompts), f"{self.name} at {public_url(self.base_url) or self.provider}")
        # Prompts that failed before go last, so that a few bad ones cannot block the rest.
        queue = iter(sorted(prompts, key=lambda prompt: (prompt.id, 1) in run.responses))
        self._failures: list[Response] = []
        asyncio.run(self._work(queue, observer))
        answered = any(response.text is not None for response in run.responses.values())
        if next(queue, None) or not answered:
            raise UsageError(
                f"Stopped after {len(self._failures)} requests in a row failed, the last with: "
                f"{self._failures[-1].error}. The same command resumes."
            )

    async def _work(self, queue: Iterator[Prompt], observer: Observer) -> None:
        async def worker() -> None:
            while len(self._failures) < GIVE_UP_AFTER and (prompt := next(queue, None)):
                response = await self._ask(prompt)
                observer.add(response)
                self._failures = [*self._failures, response] if response.text is None else []

        async with self._model:
            await asyncio.gather(*(worker() for _ in range(self.concurrency)))

    async def _ask(self, prompt: Prompt) -> Response:
        try:
            response = to_response(prompt.id, await self._model.generate(chat_messages(prompt)))
        # Each provider raises its own types, and any of them fails only this request.
        except Exception as error:
            response = Response(prompt.id, None, error=_root_cause(error))
        return replace(response, error=self._safe(response.error)) if response.error else response

    def _find_key(self) -> str | None:
        if self.api_key_variable:
            if not os.environ.get(self.api_key_variable):
                raise UsageError("--api-key-env must name an environment variable that is set.")
            return os.environ[self.api_key_variable].strip()
        if self.provider:
            return None
        # An OpenAI key lying in the environment is not for any server that a user happens to try.
        trusted = (*OPENAI_KEY_HOSTS, urlsplit(os.environ.get("OPENAI_BASE_URL", "")).hostname)
        key = (
            os.environ.get("OPENAI_API_KEY")
            if urlsplit(self.base_url or "").hostname in trusted
            else None
        )
        return (key or "none").strip()

    def _connect(self) -> Model:
        arguments = dict(self.template_arguments)
        config = GenerateConfig(
            temperature=0,
            max_tokens=self.max_tokens,
            max_connections=self.concurrency,
            max_retries=max(self.retries, RATE_LIMIT_RETRIES) if self.retries else 0,
            max_transient_retries=self.retries,
            attempt_timeout=self.timeout,
            extra_body={"chat_template_kwargs": arguments} if arguments else None,
        )
        name = f"{self.provider or 'openai-api/server'}/{self.name}"
        try:
            return get_model(
                name, config=config, base_url=self.base_url, api_key=self._key, memoize=False
            )
        except Exception as error:
            raise UsageError(f"Cannot use {name}: {self._safe(str(error))}") from None

    def _safe(self, message: str) -> str:
        hidden = redact(message, [self._key or "", *url_secrets(self.base_url)])
        return " ".join(hidden.replace("[bold]", "").replace("[/bold]", "").split())[:500]


def _root_cause(error: BaseException) -> str:
    """Inspect wraps a provider's error in a retry error, or in a dump of the whole request."""
    while error.__cause__ and type(error).__module__.partition(".")[0] in (
        "builtins",
        "tenacity",
        "inspect_ai",
    ):
        error = error.__cause__
    return f"{type(error).__name__}: {error}"
