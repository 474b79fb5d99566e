"""Generation, with Inspect's `hf` provider made to decode as every other local route does."""

from dataclasses import asdict, replace
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai.model import Model, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ...runs.hosted.messages import SETTINGS_KEY
from ...runs.record import PLAIN_GREEDY, Settings, describe_decoding
from ...runs.secrets import public_url
from ...runs.template import ChatTemplate, reply_decoder, with_fixed_date
from ...tasks.errors import UsageError

_PREPARED: WeakKeyDictionary[Any, Settings] = WeakKeyDictionary()


@solver
def guarded_generate() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        config = model.config.merge(active_generate_config())
        settings = prepare(model)
        if hasattr(model.api, "do_sample"):
            # It samples by default, and then fails at temperature 0.
            model.api.do_sample = bool(config.temperature)
        decoding = describe_decoding(vars(config))
        settings = replace(settings, decoding=decoding, max_tokens=config.max_tokens)
        state.store.set(SETTINGS_KEY, asdict(settings))
        return await generate(state)

    return solve


def prepare(model: Model) -> Settings:
    """What can be known of a model. A local one has its template checked and its date fixed."""
    if model.config.merge(active_generate_config()).system_message:
        raise UsageError("--system-message would change the system messages under test. Remove it.")
    api: Any = model.api
    if api not in _PREPARED:
        if hasattr(api, "hf_chat"):
            _PREPARED[api] = _prepare_local(api)
        else:
            _PREPARED[api] = Settings(str(model), "inspect", endpoint=public_url(api.base_url))
    return _PREPARED[api]


def _prepare_local(api: Any) -> Settings:
    from ...runs.local.checkpoint import Checkpoint, loaded_revision
    from ...runs.local.generation import end_tokens

    name = Checkpoint(api.model.name_or_path).name
    if api.use_chat_template is False:
        raise UsageError("use_chat_template=False would erase the roles under test. Remove it.")
    arguments = {} if api.enable_thinking is None else {"enable_thinking": api.enable_thinking}
    template = ChatTemplate(api.tokenizer, name, arguments, source=api.chat_template)
    template.facts.require_system(name)
    api.chat_template = with_fixed_date(template.source)
    decode = reply_decoder(api.tokenizer)
    api.tokenizer.batch_decode = lambda sequences, **_: list(map(decode, sequences.tolist()))
    stop = sorted(end_tokens(api.model, api.tokenizer))
    api.model.generation_config.update(**PLAIN_GREEDY, eos_token_id=stop)
    return Settings(
        model=name,
        route="inspect",
        revision=loaded_revision(api.model, name, None),
        dtype=str(api.model.dtype).removeprefix("torch."),
        template=template.facts,
        template_arguments=arguments,
    )
