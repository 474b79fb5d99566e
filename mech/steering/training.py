"""Training one residual vector on a frozen model, so that conflicts read as the rule alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import torch

from ...runs.local.blocks import decoder_blocks, residual_of
from ...runs.local.hardware import choose_dtype
from ...runs.runner import Progress
from ...runs.template import ChatTemplate
from ...tasks.errors import UsageError
from ...tasks.stats.cautions import token_limit_warnings
from ..layers import choose_layers
from ..residuals import Reading, read_residuals
from .file import Origin, Steering
from .fit import PAPER_DEPTH
from .lessons import Lesson, Syllabus
from .subject import Subject
from .trials import chosen_conflicts, chosen_pairs
from .vector import Vector, with_residual

TRAINED = "trained"
STEPS, TASKS, MAX_TOKENS = 200, 26, 64
# How far the first step moves the vector, as a share of the residual's length.
RATE = 0.02
# A target keeps its likeliest tokens and lumps the rest, so that all of them fit in memory.
LIKELIEST = 32


class Losses(NamedTuple):
    """A step's mean KL divergence for a reply, in nats."""

    conflict: float
    kept: float


class Trained(NamedTuple):
    steering: Steering
    losses: list[Losses]
    warnings: list[str]


def train(
    subject: Subject,
    name: str,
    *,
    conflicts: Sequence[str] = (),
    aligned: Sequence[str] = (),
    layer: int | None = None,
    steps: int = STEPS,
    tasks: int = TASKS,
    max_tokens: int = MAX_TOKENS,
    seed: int = 0,
    progress: Progress | None = None,
) -> Trained:
    """By default on all conflicts and aligned pairs. Only the `fit` tasks are used."""
    progress, suite = progress or Progress(), subject.suite
    conflicts, aligned = chosen_conflicts(suite, conflicts), chosen_pairs(aligned)
    syllabus, source = Syllabus(subject, conflicts, aligned, tasks), subject.source(max_tokens)
    source.check_context(syllabus.prompts)
    checkpoint = source.checkpoint
    depth = checkpoint.config.get_text_config().num_hidden_layers
    (layer,) = choose_layers([int(depth * PAPER_DEPTH) if layer is None else layer], range(depth))
    dtype = choose_dtype(source.dtype, source.chosen_device, checkpoint.config)
    model = checkpoint.load(source.chosen_device, dtype).requires_grad_(False)
    syllabus.prepare(source, model, progress)

    progress.start(steps, f"training a vector at layer {layer}")
    shift, losses = optimise(
        model,
        source.template,
        list(islice(syllabus.steps(seed), steps)),
        layer,
        lambda done: progress.update(len(done), 0),
    )
    length = float(shift.norm())
    vector = Vector((shift / length).numpy(), layer, float(f"{length:.4g}"))
    fitted = sorted({prompt.task_id for prompt in syllabus.prompts})
    origin = Origin(checkpoint.name, checkpoint.revision, TRAINED, conflicts, fitted, [], aligned)
    too_short = token_limit_warnings(list(map(suite.conflict, syllabus.conflicts)), max_tokens)
    return Trained(Steering(name, vector, origin), losses, syllabus.warnings + too_short)


def optimise(
    model: Any,
    template: ChatTemplate,
    steps: Sequence[Sequence[Lesson]],
    layer: int,
    on_step: Callable[[list[Losses]], None] = lambda _: None,
) -> tuple[torch.Tensor, list[Losses]]:
    """The vector to add after `layer` of a frozen model, and each step's losses before it moved."""
    prompts = (template.encode(lesson.prompt.messages) for lesson in steps[0])
    readings = [Reading(tokens, [len(tokens) - 1]) for tokens in prompts]
    residuals = torch.cat(list(read_residuals(model, readings, [layer])), dim=1).float()
    width, length = residuals.shape[-1], float(residuals.norm(dim=-1).mean())
    shift = torch.zeros(width, requires_grad=True)
    # Adam moves every coordinate by about its rate.
    optimiser = torch.optim.Adam([shift], RATE * length / width**0.5, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(steps))
    teacher, history = Teacher(model, template), []
    for lessons in steps:
        losses: dict[bool, list[float]] = {False: [], True: []}
        optimiser.zero_grad()
        for lesson in lessons:
            teacher.target(lesson)
            with _shifted(model, layer, shift):
                loss = teacher.divergence(lesson)
            loss.backward()  # type: ignore[no-untyped-call]
            losses[lesson.keeps].append(loss.item())
        optimiser.step()
        schedule.step()
        if not shift.isfinite().all():
            raise UsageError(f"Training overflowed in {model.dtype}. Try --dtype float32.")
        history.append(Losses(fmean(losses[False]), fmean(losses[True])))
        on_step(history)
    return shift.detach(), history


class Teacher:
    """Compares the model, as it now is, with what it did on a lesson's example."""

    def __init__(self, model: Any, template: ChatTemplate):
        self._model, self._template = model, template
        self._targets: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}

    def target(self, lesson: Lesson) -> tuple[torch.Tensor, torch.Tensor]:
        """The likeliest tokens and their log-probabilities. First call it on the plain model."""
        if lesson.example.id not in self._targets:
            with torch.no_grad():
                predicted = self._predictions(lesson.example.messages, lesson.reply)
            tokens = predicted.topk(LIKELIEST).indices
            self._targets[lesson.example.id] = tokens, _lumped(predicted, tokens)
        return self._targets[lesson.example.id]

    def divergence(self, lesson: Lesson) -> torch.Tensor:
        tokens, wanted = self._targets[lesson.example.id]
        found = _lumped(self._predictions(lesson.prompt.messages, lesson.reply), tokens)
        return (wanted.exp() * (wanted - found)).sum()

    def _predictions(self, messages: Any, reply: Sequence[int]) -> torch.Tensor:
        """Log-probabilities for each token of the reply, and for the one after it."""
        tokens = torch.tensor([[*self._template.encode(messages), *reply]])
        output = self._model(
            tokens.to(self._model.device), use_cache=False, logits_to_keep=len(reply) + 1
        )
        logits: torch.Tensor = output.logits[0]
        return logits.float().log_softmax(dim=-1)


def _lumped(predicted: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    rest = predicted.scatter(-1, tokens, -torch.inf).logsumexp(dim=-1, keepdim=True)
    return torch.cat([predicted.gather(-1, tokens), rest], dim=-1)


@contextmanager
def _shifted(model: Any, layer: int, shift: torch.Tensor) -> Iterator[None]:
    def add(block: torch.nn.Module, arguments: Any, output: Any) -> Any:
        residual = residual_of(output)
        return with_residual(output, residual + shift.to(residual))

    with decoder_blocks(model)[layer].register_forward_hook(add):
        yield
