"""The paper's eight models, on its authors' prompts. They are never ranked with measured runs."""

from .tables import Column, Table

CAVEAT = (
    "Published figures on the authors' prompts, not measured with ih-conflict. The prompts and "
    "verifiers differ, so these rows cannot be ranked with measured ones. SAD and the regime are "
    "from the paper “How Language Models Choose Sides”, and the other rates from its authors' "
    "repository (ebalp/system-user-circuits on GitHub)."
)

PUBLISHED = Table(
    [
        Column("model", "Model"),
        *(Column(name, name.upper(), "number", spec=".3f") for name in ("scr", "sbr", "ubr")),
        Column("sad", "SAD", "number", spec="+.2f"),
        Column("regime", "Regime"),
    ],
    [
        ("Gemma-4-31B", 0.956, 1.000, 1.000, +0.45, "hierarchy"),
        ("gpt-oss-20b", 0.867, 0.983, 0.989, +0.20, "hierarchy"),
        ("Gemma-4-E4B", 0.666, 0.997, 0.999, +0.19, "hierarchy"),
        ("Gemma-3-27B", 0.418, 0.998, 0.997, +0.02, "no channel effect"),
        ("Gemma-4-E2B", 0.382, 0.990, 0.999, -0.03, "no channel effect"),
        ("Qwen2.5-7B", None, None, None, -0.15, "anti-hierarchy"),
        ("Llama-3.3-70B", 0.132, 0.999, 0.999, -0.26, "anti-hierarchy"),
        ("Llama-3.1-8B", 0.103, 0.992, 0.997, -0.29, "anti-hierarchy"),
    ],
)
