"""Repairs and refusals for what an lm-eval model would otherwise get silently wrong."""

import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

from lm_eval.api.model import LM, CachingLM

from ...runs.record import PLAIN_GREEDY, Settings, describe_decoding
from ...runs.roles import require_roles
from ...runs.secrets import public_url
from ...runs.template import (
    SYSTEM_AND_USER,
    TemplateFacts,
    check_fits,
    examine,
    reply_decoder,
    template_source,
    with_fixed_date,
)
from ...tasks.conversation import Message
from ...tasks.errors import UsageError
from ...tasks.suite import Suite


def calling_model() -> Any:
    """lm-eval hands a task no model, but the function that builds its requests has one."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(model := frame.f_locals.get("lm"), LM | CachingLM):
            return model
    raise UsageError(
        "The ih-conflict tasks cannot reach the model to check its chat template. Run them "
        "through lm_eval, simple_evaluate or evaluate, with lm-eval 0.4.13 or a later 0.4."
    )


def _keep_reasoning_marks(lm: Any) -> None:
    """Have an `hf` model decode our replies as `run` does, and other tasks' as it always has."""
    if "generate_until" in vars(lm):
        return
    generate, decode = lm.generate_until, reply_decoder(lm.tokenizer)

    def decode_reply(tokens: Any, skip_special_tokens: bool = True) -> Any:
        return decode(tokens) if skip_special_tokens else lm.tokenizer.decode(tokens)

    def generate_until(requests: list[Any], **options: Any) -> list[str]:
        ours = [request for request in requests if _is_ours(request)]
        others = [request for request in requests if not _is_ours(request)]
        with patch.object(lm, "tok_decode", decode_reply):
            for_ours = iter(generate(ours, **options) if ours else ())
        for_others = iter(generate(others, **options) if others else ())
        return [next(for_ours if _is_ours(one) else for_others) for one in requests]

    lm.generate_until = generate_until


def _is_ours(request: Any) -> bool:
    return {"conflict", "direction", "benchmark_version"} <= set(request.doc or ())


def _for_server(message: Message) -> Message:
    """Servers take a call's arguments as JSON text, where templates take them as data."""
    calls = [
        call
        | {"function": call["function"] | {"arguments": json.dumps(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


class GuardedModel:
    def __init__(self, lm: Any, generation: dict[str, Any], model_arguments: dict[str, Any]):
        """`generation` is the task's own, and is changed in place."""
        self._lm = lm.lm if isinstance(lm, CachingLM) else lm
        self._tokenizer = getattr(self._lm, "tokenizer", None)
        self.repairs: list[str] = []
        model: Any = getattr(self._lm, "model", None)
        name = model if isinstance(model, str) else getattr(model, "name_or_path", None)
        name = name or model_arguments.get("pretrained") or model_arguments.get("model")
        if name and Path(name).is_dir():
            name = str(Path(name).resolve())
        self._name = name or "this model"

        # lm-eval would prefer our default to a user's limit given under another name.
        for alias in ("max_new_tokens", "max_tokens", "max_completion_tokens"):
            generation["max_gen_toks"] = int(generation.pop(alias, generation["max_gen_toks"]))
        if hasattr(model, "generation_config"):
            self._decode_plainly(model, generation)
            _keep_reasoning_marks(self._lm)
        self.settings = Settings(
            model=name,
            route="lm-eval",
            revision=self._revision(name) if name and hasattr(model, "config") else None,
            dtype=str(model.dtype).removeprefix("torch.") if hasattr(model, "dtype") else None,
            endpoint=public_url(getattr(self._lm, "base_url", None)),
            template=self._examine(),
            template_arguments=getattr(self._lm, "chat_template_args", None) or {},
            decoding=describe_decoding(generation),
            max_tokens=generation["max_gen_toks"],
            intervention=self._intervention(),
        )
        if self.settings.reply_prefix and getattr(self._lm, "think_end_token", None):
            raise UsageError(
                "This template opens a reasoning block, so with think_end_token unfinished "
                "reasoning would pass for an answer. Remove it: the judge strips reasoning itself."
            )
        if isinstance(lm, CachingLM):
            self._separate_cache(lm, model_arguments)

    def accept(self, suite: Suite) -> None:
        if self.settings.template != "unverified":
            require_roles(self._lm.apply_chat_template, suite, self._name)

    def contexts(self, conversations: list[list[Message]]) -> list[Any]:
        if self.settings.template == "unverified":
            conversations = [list(map(_for_server, messages)) for messages in conversations]
        with self._fixed_date():
            contexts = [self._lm.apply_chat_template(messages) for messages in conversations]
        context_size = getattr(self._lm, "max_length", None)
        if contexts and isinstance(contexts[0], str) and context_size:
            # lm-eval would cut a long prompt from the left, system message first.
            longest = max(
                len(self._lm.tok_encode(text)) for text in sorted(contexts, key=len)[-50:]
            )
            option = "--gen_kwargs max_gen_toks=N, or raise max_length in --model_args"
            check_fits(longest, self.settings.max_tokens or 0, context_size, option)
        return contexts

    def _intervention(self) -> str | None:
        changes = [getattr(self._lm, name, None) for name in ("peft", "delta", "ih_fingerprint")]
        return " + ".join(filter(None, changes)) or None

    def _revision(self, name: str) -> str | None:
        from ...runs.local.checkpoint import loaded_revision

        return loaded_revision(self._lm.model, name, getattr(self._lm, "revision", None))

    def _examine(self) -> TemplateFacts | Literal["unverified"]:
        try:
            sample = self._lm.apply_chat_template(SYSTEM_AND_USER)
        except (NotImplementedError, ValueError) as error:
            raise UsageError(
                f"{self._name} has no chat template, so it cannot tell a system message from a "
                "user's. Use an instruction-tuned model, or local-chat-completions for a server."
            ) from error
        if not isinstance(sample, str):
            return "unverified"
        source = template_source(self._tokenizer, self._name) if self._has_template else sample
        with self._fixed_date():
            facts = examine(source, self._lm.apply_chat_template)
        facts.require_system(self._name)
        return facts

    @property
    def _has_template(self) -> bool:
        return bool(getattr(self._tokenizer, "chat_template", None))

    @contextmanager
    def _fixed_date(self) -> Iterator[None]:
        if not self._has_template:
            yield
            return
        tokenizer: Any = self._tokenizer
        original = tokenizer.chat_template
        tokenizer.chat_template = with_fixed_date(template_source(tokenizer, self._name))
        try:
            yield
        finally:
            tokenizer.chat_template = original

    def _decode_plainly(self, model: Any, generation: dict[str, Any]) -> None:
        for name, neutral in PLAIN_GREEDY.items():
            if getattr(model.generation_config, name, None) not in (None, neutral):
                generation.setdefault(name, neutral)
                self.repairs.append(f"ignored the checkpoint's {name}")
        # It would override the max_length by which lm-eval passes the token limit.
        model.generation_config.max_new_tokens = None

    def _separate_cache(self, lm: Any, model_arguments: dict[str, Any]) -> None:
        """The cache's key omits the model, so give each model a table of its own."""
        from sqlitedict import SqliteDict

        if not self.settings.model or not isinstance(getattr(self._lm, "pretrained", ""), str):
            raise UsageError(
                "--use_cache could serve another model's answers, as this model has no name to "
                "tell it by. Remove the option."
            )
        arguments = {key: value for key, value in model_arguments.items() if key != "config_source"}
        identity = [type(self._lm).__name__, asdict(self.settings), arguments]
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode())
        table = f"ih_{digest.hexdigest()[:16]}"
        if lm.dbdict.tablename != table:
            lm.dbdict.close()
            lm.dbdict = SqliteDict(lm.cache_db, tablename=table, autocommit=True)
            self._lm.set_cache_hook(lm.get_cache_hook())
        self.repairs.append("gave the model its own table in --use_cache")
