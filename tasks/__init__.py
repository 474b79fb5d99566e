"""The benchmark: prompts, judging and statistics. It needs no model and no harness."""
