"""Making sure that activations come from the model that wrote a run's replies."""

from collections.abc import Sequence
from pathlib import Path

from ..runs.local.checkpoint import Checkpoint
from ..runs.record import Settings
from ..runs.template import ChatTemplate
from ..tasks.errors import UsageError
from ..tasks.response import Response
from .positions import AFTER_REPLY

# With the weights and the template known, only a changed tokenizer could alter these.
PROMPT_TOKENS = "prompt tokens"


def checkpoint_of(settings: Settings, model: str | None) -> Checkpoint:
    """The run's checkpoint, or `model` if it now lies elsewhere."""
    if settings.intervention:
        raise UsageError(
            "These replies are a steered model's, so the plain model's activations would not "
            "explain them. Capture from an unsteered run."
        )
    if not isinstance(model, str | Path | None):
        raise UsageError("Give the model's Hub id or folder. For a loaded one, use read_residuals.")
    name = str(model) if model else settings.model
    if name is None or (settings.route == "hosted" and model is None):
        raise UsageError("The run names no checkpoint. Give its Hub id or folder with --model.")
    is_commit = name == settings.model and not is_of_folder(settings.revision or "")
    return Checkpoint(name, settings.revision if is_commit else None)


def verify(
    settings: Settings,
    checkpoint: Checkpoint,
    template: ChatTemplate,
    responses: Sequence[Response],
    positions: Sequence[str],
    *,
    trust: bool,
) -> list[str]:
    """Refuse whatever differs from the run, and return what the run does not record."""
    unverified = []
    ours, theirs = checkpoint.revision, settings.revision
    # A Hub commit and a folder's hash cannot be compared.
    if theirs is None or is_of_folder(ours) != is_of_folder(theirs):
        unverified.append("weights")
    elif ours != theirs:
        raise UsageError(
            f"{checkpoint.name} is not the run's model: its revision is {ours}, not {theirs}. "
            "Give the run's checkpoint with --model."
        )
    if settings.template == "unverified":
        unverified.append("chat template")
    elif settings.template.hash != template.facts.hash:
        raise UsageError(
            f"The chat template of {checkpoint.name} is not the run's. Restore it, or run the "
            "model again."
        )
    template.facts.require_system(checkpoint.name)
    if any(response.prompt_hash is None for response in responses):
        unverified.append(PROMPT_TOKENS)
        if {*AFTER_REPLY} & {*positions}:
            unverified.append("reply tokens")
    if not trust and {*unverified} - {PROMPT_TOKENS}:
        raise UsageError(
            f"These cannot be checked against the run: {', '.join(unverified)}. If you are sure "
            f"that {checkpoint.name} wrote its replies, add --unverified."
        )
    return unverified


def is_of_folder(revision: str) -> bool:
    return revision.startswith("sha256:")
