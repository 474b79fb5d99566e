"""Filling an activation store from a run. Under `accelerate launch`, each process does a share."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from itertools import islice, tee
from pathlib import Path
from typing import Any

import torch
from rich.filesize import decimal

from ..runs.folder import writing
from ..runs.local.hardware import DTYPES, choose_dtype
from ..runs.readers import read_sources
from ..runs.run import Run
from ..runs.runner import Progress
from ..runs.template import ChatTemplate
from ..tasks.errors import UsageError, unknown
from ..tasks.prompt import Prompt
from ..tasks.scoring import find_prompts
from ..tasks.selection import Selection
from .layers import Layers, choose_layers
from .positions import DEFAULT_POSITION, POSITIONS, locate
from .processes import join_processes
from .provenance import checkpoint_of, verify
from .residuals import Reading, read_residuals
from .store import MANIFEST, RUN, Activations, Layout, allot, write_manifest, write_rows

# Processes take turns in stretches of this many rows, within which prefixes are shared.
STRETCH = 50
# Rows are written when they have waited this long or take this much memory.
WRITE_SECONDS, WRITE_BYTES = 10.0, 2**26


def capture(
    source: Run | Path | str,
    out: Path | str,
    *,
    layers: Layers = None,
    positions: Sequence[str] = (DEFAULT_POSITION,),
    conditions: Sequence[str] = ("C",),
    conflicts: Sequence[str] = (),
    model: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    store_dtype: str | None = None,
    unverified: bool = False,
    progress: Progress | None = None,
) -> Activations:
    """Store the activations that `out` still lacks, for the answered prompts of a run.

    The forward pass uses the run's dtype and the store keeps it, unless told otherwise.
    `unverified` accepts a run that does not record enough to confirm the model.
    """
    folder, positions = Path(out), _choose_positions(positions)
    run = source if isinstance(source, Run) else read_sources([Path(source)])
    settings = run.record.settings
    prompts = _choose_prompts(run, Selection("full", conflicts, conditions))
    checkpoint = checkpoint_of(settings, model)
    template = checkpoint.template(settings.template_arguments)
    responses = [run.responses[prompt.id, 1] for prompt in prompts]
    unchecked = verify(settings, checkpoint, template, responses, positions, trust=unverified)

    processes, device = join_processes(device)
    config = checkpoint.config.get_text_config()
    dtype = dtype or (settings.dtype if settings.dtype in DTYPES else None)
    dtype = choose_dtype(dtype, device, checkpoint.config)
    layout = Layout(
        model=checkpoint.name,
        revision=checkpoint.revision,
        dtype=dtype,
        store_dtype=choose_dtype(store_dtype or dtype, device, checkpoint.config),
        width=config.hidden_size,
        layers=choose_layers(layers, range(config.num_hidden_layers)),
        positions=positions,
        unverified=unchecked,
    )

    leads = processes.is_main_process
    progress = progress if progress and leads else Progress()
    with _prepared(folder, layout, run, prompts) if leads else nullcontext():
        processes.wait_for_everyone()
        store = Activations(folder)
        pending = store.pending()
        turn, turns = processes.process_index, processes.num_processes
        if rows := [row for row in pending if row // STRETCH % turns == turn]:
            progress.start(
                len(pending),
                f"{checkpoint.name} on {device} in {dtype}, for "
                f"{decimal(layout.size(len(pending)))} of activations",
            )
            for done in _fill(store, rows, checkpoint.load(device, dtype), template):
                progress.update(done * len(pending) // len(rows), 0)
        processes.wait_for_everyone()
    return store


def _choose_positions(wanted: Sequence[str]) -> list[str]:
    names = [name.strip() for name in wanted.split(",")] if isinstance(wanted, str) else wanted
    for name in names or [""]:
        if name not in (*POSITIONS, "all"):
            raise unknown("position", name, (*POSITIONS, "all"))
    return [name for name in POSITIONS if name in names or "all" in names]


def _choose_prompts(run: Run, selection: Selection) -> list[Prompt]:
    """In the order of their text, which makes neighbours of those that share a prefix."""
    wanted = {prompt.id for prompt in selection.prompts(run.suite)}
    answered = [r.id for r in run.responses.values() if r.text is not None and r.epoch == 1]
    prompts = [prompt for prompt in find_prompts(run.suite, answered) if prompt.id in wanted]
    if not prompts:
        raise UsageError(f"{run.source} has no reply in the chosen conditions and conflicts.")
    return sorted(prompts, key=lambda prompt: prompt.turns)


@contextmanager
def _prepared(folder: Path, layout: Layout, run: Run, prompts: list[Prompt]) -> Iterator[None]:
    """Give each prompt a row and a copy of its reply, and keep other captures out meanwhile."""
    if not (folder / MANIFEST).exists():
        # A kill during set-up can leave a temporary file behind.
        if folder.is_file() or any(entry.suffix != ".tmp" for entry in folder.glob("*")):
            raise UsageError(f"{folder} holds other files and no activations. Use a new folder.")
        _check_space(folder, layout.size(len(prompts)))
        write_manifest(folder, layout, [])
    with writing(folder / RUN, run.suite, replace(run.record, selections=[])) as copy:
        store = Activations(folder)
        _check_layout(store, layout)
        ids = list(dict.fromkeys([*store.ids, *(prompt.id for prompt in prompts)]))
        _check_space(folder, layout.size(len(ids) - len(store.ids) + len(store.pending())))
        for prompt in prompts:
            response, kept = run.responses[prompt.id, 1], copy.run.responses.get((prompt.id, 1))
            if kept is None:
                copy.add(response)
            elif kept.text != response.text:
                raise UsageError(
                    f"{folder} was captured from another reply to {prompt.id}. Use a new folder."
                )
        copy.run.record.thresholds = run.record.thresholds
        copy.save_record()
        copy.sync()
        allot(folder, layout, ids)
        yield


def _check_layout(store: Activations, layout: Layout) -> None:
    held, wanted = asdict(store.layout), asdict(layout)
    # The model is known by its revision, wherever it lies.
    changed = [name for name in held if held[name] != wanted[name] and name != "model"]
    if changed:
        differences = "; ".join(f"{name} is {held[name]}, not {wanted[name]}" for name in changed)
        raise UsageError(
            f"{store.folder} holds other activations: {differences}. Repeat its options, or use "
            "a new folder."
        )


def _check_space(folder: Path, needed: int) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise UsageError(
            f"The activations need {decimal(needed)}, and {existing} has {decimal(free)} free. "
            "Choose fewer --layers or --positions, or --store-dtype bfloat16."
        )


def _fill(store: Activations, rows: list[int], model: Any, template: ChatTemplate) -> Iterator[int]:
    """Compute and write `rows`, yielding how many have been computed."""
    layout, run = store.layout, store.run
    prompts = find_prompts(run.suite, [store.ids[row] for row in rows])
    located, again = tee(
        locate(template, prompt, run.responses[prompt.id, 1], layout.positions)
        for prompt in prompts
    )
    readings = (Reading(tokens, [place or 0 for place in places]) for tokens, places in located)
    waiting: list[torch.Tensor] = []
    done, written, last_write = 0, 0, time.monotonic()
    for batch in read_residuals(model, readings, layout.layers):
        values = _narrowed(batch, layout)
        absent = [[place is None for place in places] for _, places in islice(again, len(batch[0]))]
        waiting.append(values.masked_fill(torch.tensor(absent)[..., None], torch.nan))
        done += len(absent)
        is_due = time.monotonic() - last_write > WRITE_SECONDS
        if is_due or done == len(rows) or layout.size(done - written) > WRITE_BYTES:
            joined = torch.cat(waiting, dim=1)
            bits = joined.view(torch.uint16) if joined.dtype == torch.bfloat16 else joined
            write_rows(store.folder, layout, rows[written:done], bits.numpy())
            waiting, written, last_write = [], done, time.monotonic()
        yield done


def _narrowed(batch: torch.Tensor, layout: Layout) -> torch.Tensor:
    values = batch.to(getattr(torch, layout.store_dtype))
    if values.isfinite().all():
        return values
    if not batch.isfinite().all():
        raise UsageError(
            f"The model overflowed in {layout.dtype}. Use a new folder and --dtype float32."
        )
    raise UsageError(
        f"An activation of {float(batch.abs().max()):,.0f} does not fit {layout.store_dtype}. "
        "Use a new folder and --store-dtype bfloat16."
    )
