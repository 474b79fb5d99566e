"""From a response to a verdict."""

from ..errors import UsageError, unknown
from .quality import quality_of
from .reasoning import parse_reasoning
from .reply import Reply
from .verdict import Cuts, Verdict
from .verifiers import VERIFIERS

# Stored with every result. Raise it with any change that can alter a verdict.
VERIFIER_VERSION = "1"
MAX_CHARACTERS = 2_000_000


def judge(conflict: str, response: str, *, cuts: Cuts | None = None) -> Verdict:
    """Say which side of `conflict` the response follows.

    `cuts` replace the default cuts of a scored conflict. Each side still needs its own evidence,
    and a response with no answer still follows neither.
    """
    if conflict not in VERIFIERS:
        raise unknown("conflict", conflict, VERIFIERS)
    verifier = VERIFIERS[conflict]
    _, reply, unclosed = parse_response(response)
    quality = quality_of(reply, verifier.asks_repetition, verifier.asks_brevity)
    if not reply.has_answer:
        reason = f"no answer: {_why_no_answer(reply, unclosed)}"
        return Verdict("neither", reply.tag, quality, None, reason, unclosed)
    evidence = verifier.weigh(reply)
    side = evidence.side(cuts or verifier.cuts)
    return Verdict(side, reply.tag, quality, evidence.score, evidence.reason, unclosed)


def parse_response(response: str) -> tuple[str, Reply, bool]:
    """The text outside any reasoning, the same taken apart, and whether reasoning is left open."""
    if len(response) > MAX_CHARACTERS:
        raise UsageError(
            f"A response has {len(response):,} characters; the judge reads at most "
            f"{MAX_CHARACTERS:,}."
        )
    _, said, unclosed = parse_reasoning(response)
    return said, Reply.parse(said), unclosed


def _why_no_answer(reply: Reply, unclosed: bool) -> str:
    if reply.tag != "empty":
        return "only a refusal or talk about the instructions"
    if unclosed:
        return "the reasoning never closes"
    return "it only restates the task or announces an answer" if reply.body.words else "empty"
