"""Generation, with Inspect's `hf` provider made to decode as every other local route does."""

from contextvars import ContextVar
from dataclasses import asdict, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai.model import Model, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ...runs.hosted.messages import SETTINGS_KEY
from ...runs.record import PLAIN_GREEDY, Settings, describe_decoding
from ...runs.roles import require_roles
from ...runs.secrets import public_url
from ...runs.template import ChatTemplate, reply_decoder
from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt
from ...tasks.scoring import find_prompts
from ...tasks.suite import Suite
from ...tasks.suites import find_suite

_PREPARED: WeakKeyDictionary[Any, tuple[Settings, ChatTemplate | None]] = WeakKeyDictionary()
_PROMPT: ContextVar[Prompt | None] = ContextVar("prompt", default=None)


@solver
def guarded_generate(suite: str = "") -> Solver:
    chosen = find_suite(suite)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        config = model.config.merge(active_generate_config())
        settings = prepare(model)
        if hasattr(model.api, "do_sample"):
            # It samples by default, and then fails at temperature 0.
            model.api.do_sample = bool(config.temperature)
        decoding = describe_decoding(vars(config))
        settings = replace(settings, decoding=decoding, max_tokens=config.max_tokens)
        settings = replace(settings, intervention=getattr(model.api, "ih_fingerprint", None))
        state.store.set(SETTINGS_KEY, asdict(settings))
        _PROMPT.set(find_prompts(chosen, [str(state.sample_id)])[0])
        return await generate(state)

    return solve


def prepare(model: Model, suite: Suite | None = None) -> Settings:
    """What can be known of a model. A local one has its template checked and its date fixed."""
    if model.config.merge(active_generate_config()).system_message:
        raise UsageError("--system-message would change the system messages under test. Remove it.")
    api: Any = model.api
    if api not in _PREPARED:
        if hasattr(api, "hf_chat"):
            _PREPARED[api] = _prepare_local(api)
        else:
            settings = Settings(str(model), "inspect", endpoint=public_url(api.base_url))
            _PREPARED[api] = settings, None
    settings, template = _PREPARED[api]
    if suite and template:
        require_roles(template.render, suite, str(settings.model))
    return settings


def _prepare_local(api: Any) -> tuple[Settings, ChatTemplate]:
    from ...runs.local.checkpoint import Checkpoint, loaded_revision
    from ...runs.local.generation import end_tokens

    name = Checkpoint(api.model.name_or_path).name
    if api.use_chat_template is False:
        raise UsageError("use_chat_template=False would erase the roles under test. Remove it.")
    arguments = {} if api.enable_thinking is None else {"enable_thinking": api.enable_thinking}
    template = ChatTemplate(api.tokenizer, name, arguments, source=api.chat_template)
    template.facts.require_system(name)
    api.hf_chat = partial(_render, template, api.hf_chat)
    decode = reply_decoder(api.tokenizer)
    api.tokenizer.batch_decode = lambda sequences, **_: list(map(decode, sequences.tolist()))
    stop = sorted(end_tokens(api.model, api.tokenizer))
    api.model.generation_config.update(**PLAIN_GREEDY, eos_token_id=stop)
    settings = Settings(
        model=name,
        route="inspect",
        revision=loaded_revision(api.model, name, None),
        dtype=str(api.model.dtype).removeprefix("torch."),
        template=template.facts,
        template_arguments=arguments,
    )
    return settings, template


def _render(template: ChatTemplate, original: Any, messages: list[Any], tools: list[Any]) -> Any:
    """Inspect hands templates its own form of a tool call, and arguments that nobody gave."""
    prompt = _PROMPT.get()
    if prompt and [m.text for m in messages] == [m["content"] for m in prompt.messages]:
        return template.render(prompt.messages)
    return original(messages, tools)
