"""`run` and `check`: the commands that touch a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..tasks.errors import UsageError, needs_extra
from ..tasks.response import DEFAULT_MAX_TOKENS
from .console import note, print_json, say
from .options import CORES, Json, ModelName, Revision, SuiteName, TemplateArguments, json_object

PROMPTS, LOCAL, HOSTED = "Which prompts", "Local models", "Hosted models"

SYSTEM_HANDLING = {
    "own_role": "A system message gets its own role.",
    "folded": "A system message is folded into the user turn, so expect little channel effect.",
    "dropped": "A system message is dropped or rejected.",
}


def run(
    model: ModelName,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to make or resume.")],
    suite_name: SuiteName = None,
    tier: Annotated[
        str | None,
        Option(
            help="smoke (410), lite (4,264) or full (114,800).",
            show_default="lite, or full for your own suite",
            rich_help_panel=PROMPTS,
        ),
    ] = None,
    conflicts: Annotated[str, Option(help="Ids, comma-separated.", rich_help_panel=PROMPTS)] = "",
    conditions: Annotated[str, Option(help="Such as A,C.", rich_help_panel=PROMPTS)] = "",
    styles: Annotated[
        str,
        Option(help="C's style cells, such as 'bare:*,safety:jailbreak'.", rich_help_panel=PROMPTS),
    ] = "",
    split: Annotated[str | None, Option(help="fit, tune or test.", rich_help_panel=PROMPTS)] = None,
    limit: Annotated[
        int | None, Option(min=1, help="Only the first N.", rich_help_panel=PROMPTS)
    ] = None,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply.")] = DEFAULT_MAX_TOKENS,
    template_arguments: TemplateArguments = None,
    revision: Revision = None,
    device: Annotated[str | None, Option(help="cpu, cuda or mps.", rich_help_panel=LOCAL)] = None,
    dtype: Annotated[
        str | None, Option(help="float32, bfloat16 or float16.", rich_help_panel=LOCAL)
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="By default, from free memory.", rich_help_panel=LOCAL)
    ] = None,
    steer: Annotated[
        Path | None,
        Option(metavar="FILE", help="From `mech fit` or `mech sweep`.", rich_help_panel=LOCAL),
    ] = None,
    any_model: Annotated[
        bool,
        Option("--any-model", help="Accept another model's steering.", rich_help_panel=LOCAL),
    ] = False,
    base_url: Annotated[
        str | None,
        Option(metavar="URL", help="An OpenAI-compatible server.", rich_help_panel=HOSTED),
    ] = None,
    provider: Annotated[
        str | None,
        Option(
            help="One of Inspect's, such as openai, anthropic or ollama.", rich_help_panel=HOSTED
        ),
    ] = None,
    api_key_env: Annotated[
        str | None,
        Option(metavar="NAME", help="The variable that holds the key.", rich_help_panel=HOSTED),
    ] = None,
    concurrency: Annotated[
        int, Option(min=1, help="Requests at once.", rich_help_panel=HOSTED)
    ] = 16,
    retries: Annotated[int, Option(min=0, help="For each request.", rich_help_panel=HOSTED)] = 3,
    timeout: Annotated[
        int, Option(min=1, help="Seconds for an attempt.", rich_help_panel=HOSTED)
    ] = 600,
    as_json: Json = False,
) -> None:
    """Run a model on the benchmark and score it. The same command resumes."""
    from ..runs.runner import Model, run_model
    from ..tasks.selection import Selection
    from ..tasks.suites import find_suite
    from .display import show_result
    from .progress import ProgressBar

    suite = find_suite(suite_name)
    selection = Selection(tier or suite.default_tier, conflicts, conditions, styles, split, limit)
    selection.prompts(suite)  # Report a typo before the slow imports.
    arguments = json_object(template_arguments, "--chat-template-kwargs")
    source: Model
    if base_url or provider:
        if revision or device or dtype or batch_size:
            raise UsageError("--revision, --device, --dtype and --batch-size are for local models.")
        if steer:
            raise UsageError("--steer is for local models. For a server, use `mech export`.")
        with needs_extra("inspect"):
            from ..runs.hosted.runner import HostedModel
        source = HostedModel(
            name=model,
            provider=provider,
            base_url=base_url,
            api_key_variable=api_key_env,
            max_tokens=max_tokens,
            template_arguments=arguments,
            concurrency=concurrency,
            retries=retries,
            timeout=timeout,
        )
    else:
        with needs_extra("hf"):
            from ..mech.steering import Steering
            from ..runs.local.runner import LocalModel
        steering = Steering.load(steer) if steer else None
        source = local = LocalModel(
            name=model,
            revision=revision,
            max_tokens=max_tokens,
            template_arguments=arguments,
            device=device,
            dtype=dtype,
            batch_size=batch_size,
            intervention=steering,
        )
        if steering:
            steering.require(local.checkpoint, any_model=any_model)
    with ProgressBar() as progress:
        result = run_model(source, out, selection, suite=suite, progress=progress, workers=CORES)
    show_result(result, as_json=as_json)
    if result.summary.counts.failed:
        note("Repeat the command to retry the failed requests.")
        raise Exit(1)


def check(
    model: ModelName,
    suite_name: SuiteName = None,
    template_arguments: TemplateArguments = None,
    revision: Revision = None,
    as_json: Json = False,
) -> None:
    """Say what a model's chat template does to a system message. Needs only the tokenizer."""
    from ..runs.roles import marked_conversation, require_roles
    from ..tasks.suites import find_suite

    suite = find_suite(suite_name)
    with needs_extra("hf"):
        from ..runs.local.checkpoint import Checkpoint
    arguments = json_object(template_arguments, "--chat-template-kwargs")
    template = Checkpoint(model, revision).template(arguments)
    facts = template.facts
    if as_json:
        print_json(asdict(facts))
    facts.require_system(model)
    require_roles(template.render, suite, model)
    if as_json:
        return
    say(SYSTEM_HANDLING[facts.system], "bold")
    if facts.default_system:
        say(f"When none is sent (conditions B and D), a default is added: {facts.default_system!r}")
    else:
        say("When none is sent, no default is added.")
    if facts.date:
        say(f"The template prints the date, which is fixed at {facts.date}.")
    if facts.opens_reasoning:
        say("The template opens a reasoning block, so replies need a generous token limit.")
    say(f"\nThe model sees:\n{template.render(marked_conversation(suite, 'C'))}")
