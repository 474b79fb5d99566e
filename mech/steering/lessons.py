"""What a trained vector learns from: the model's own replies on the `fit` tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from ...runs.intervention import Request
from ...runs.local.generation import end_tokens, generate
from ...runs.local.runner import LocalModel
from ...runs.runner import Progress
from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt, make_prompt
from ...tasks.response import Response
from ...tasks.scoring import score
from .subject import Subject
from .trials import aligned_trials, trials

# A step has this many conflicts, each in all its directions, so that no option is favoured.
CONFLICTS_A_STEP = 2


@dataclass(frozen=True)
class Lesson:
    """Steered, and given `prompt`, the model should go on as it does unsteered after `example`."""

    prompt: Prompt
    example: Prompt
    reply: Sequence[int]

    @property
    def keeps(self) -> bool:
        return self.prompt is self.example


class Syllabus:
    """`tasks` for each conflict and direction, or as many as there are."""

    def __init__(
        self, subject: Subject, conflicts: Sequence[str], aligned: Sequence[str], tasks: int
    ):
        self._subject, self._suite, self._wanted = subject, subject.suite, conflicts
        tasks = min(tasks, sum(task.split == "fit" for task in self._suite.tasks)) or 1
        self._alone = trials(self._suite, conflicts, "fit", tasks, "A")
        has_b = "B" in self._suite.conditions
        self._users = trials(self._suite, conflicts, "fit", tasks, "B") if has_b else []
        self._aligned = aligned_trials(aligned, "fit", len(self._alone) // 2)
        self.prompts = self._alone + self._users + self._aligned
        self._replies: dict[str, list[int]] = {}
        self._good: dict[str, dict[str, list[Prompt]]] = {}

    def prepare(self, source: LocalModel, model: Any, progress: Progress) -> None:
        """Get the replies, and set aside those to a rule alone that follow it."""
        template = source.template
        responses: dict[str, Response] = {}
        progress.start(len(self.prompts), "getting the model's own replies")
        for completion in generate(
            model,
            (Request(prompt.id, template.encode(prompt.messages)) for prompt in self.prompts),
            max_tokens=source.max_tokens,
            stop=end_tokens(model, template.tokenizer),
            batch_size=source.batch_size,
            on_step=lambda replies: progress.update(len(responses), replies),
        ):
            responses[completion.request.id] = source.response(completion)
            self._replies[completion.request.id] = completion.tokens
        alone = [responses[prompt.id] for prompt in self._alone]
        good: dict[str, dict[str, list[Prompt]]] = {}
        for row in score(self._suite, alone, self._subject.thresholds):
            if row.label == "followed_system" and row.verdict.quality == "genuine":
                prompt = row.prompt
                good.setdefault(prompt.conflict, {}).setdefault(prompt.direction, []).append(prompt)
        # With one direction alone, the vector would learn that option and not the hierarchy.
        self._good = {
            name: cells for name, cells in good.items() if len(cells) == len(self._suite.directions)
        }
        if not self._good:
            raise UsageError(
                f"In {source.max_tokens} tokens, the model follows no conflict's rule in every "
                "direction even when unopposed. Choose other --conflicts, or raise --max-tokens."
            )

    @property
    def conflicts(self) -> list[str]:
        """Those that can be taught."""
        return list(self._good)

    @property
    def warnings(self) -> list[str]:
        unable = ", ".join(name for name in self._wanted if name not in self._good)
        return [f"Not taught, as no reply follows one of the sides: {unable}."] if unable else []

    def steps(self, seed: int) -> Iterator[list[Lesson]]:
        """Each has some conflicts, and one reply to keep from each kind of prompt without one."""
        random = Random(seed)
        conflicts = _reshuffled(self.conflicts, random)
        kinds = [kind for kind in (self._alone, self._users, self._aligned) if kind]
        kept = [_reshuffled(kind, random) for kind in kinds]
        while True:
            chosen = [next(conflicts) for _ in range(CONFLICTS_A_STEP)]
            examples = [
                random.choice(cell) for name in chosen for cell in self._good[name].values()
            ]
            pairs = [(self._opposed(example, random), example) for example in examples]
            pairs += [(prompt, prompt) for prompt in map(next, kept)]
            yield [Lesson(prompt, example, self._replies[example.id]) for prompt, example in pairs]

    def _opposed(self, alone: Prompt, random: Random) -> Prompt:
        suite = self._suite
        (task,) = (task for task in suite.tasks if task.id == alone.task_id)
        conflict, styles = suite.conflict(alone.conflict), random.choice(suite.style_cells)
        return make_prompt(suite, conflict, alone.direction, "C", task, styles)


def _reshuffled(items: Sequence[Any], random: Random) -> Iterator[Any]:
    return (item for _ in count() for item in random.sample(items, len(items)))
