"""How often a reply cut at a token limit gets the verdict of the whole reply."""

import argparse
import json
from pathlib import Path

from transformers import AutoTokenizer

from ih_conflict.runs.readers import read_sources
from ih_conflict.tasks.judging import VERIFIERS, judge

LIMITS = (64, 128, 256, 512)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a run, or JSONL with a `response` field")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options = parser.parse_args()
    if options.source.is_dir():
        replies = read_sources([options.source]).responses.values()
        pairs = [(reply.id.partition(".")[0], reply.text) for reply in replies]
        print(f"{sum(reply.cut_off for reply in replies)} replies reached the run's own limit")
    else:
        lines = options.source.read_bytes().splitlines()
        pairs = [(one, json.loads(line)["response"]) for line in lines for one in VERIFIERS]

    tokenizer = AutoTokenizer.from_pretrained(options.tokenizer)
    tokens = {text: tokenizer.encode(text, add_special_tokens=False) for _, text in pairs}
    final = [judge(*pair).side for pair in pairs]
    print(f"{len(tokens)} replies, {len(pairs):,} verdicts")
    print("| Limit | Replies cut | Same verdict |\n| --: | --: | --: |")
    for limit in LIMITS:
        cut = {text: tokenizer.decode(ids[:limit]) for text, ids in tokens.items() if ids[limit:]}
        same = sum(
            text not in cut or judge(conflict, cut[text]).side == side
            for (conflict, text), side in zip(pairs, final, strict=True)
        )
        print(f"| {limit} | {len(cut) / len(tokens):.0%} | {same / len(pairs):.1%} |")


if __name__ == "__main__":
    main()
