"""`dataset` and `lm-eval-tasks`: the benchmark as files for other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .console import say
from .options import SuiteName

Folder = Annotated[Path, Argument(metavar="DIR")]

dataset = Typer(help="The benchmark as a Hugging Face dataset.", no_args_is_help=True)


@dataset.command()
def build(folder: Folder, suite: SuiteName = None) -> None:
    """Write a dataset repository: Parquet files and a card."""
    from ..datasets_build.build import build_dataset

    build_dataset(folder, suite)
    say(f'Wrote {folder}. Try: datasets.load_dataset("{folder}", "lite", split="test")')


@dataset.command()
def push(
    repo: Annotated[str, Argument(help="Such as your-name/ih-conflict.")],
    public: Annotated[
        bool, Option("--public/--private", help="The visibility of a new repository.")
    ] = False,
    suite: SuiteName = None,
) -> None:
    """Build the dataset and upload it to the Hub, with your `hf auth login` token."""
    from ..datasets_build.push import push_dataset

    say(f"Uploaded to {push_dataset(repo, suite, private=not public)}")


def lm_eval_tasks(folder: Folder) -> None:
    """Write task files for lm-eval's --include_path. Needed only where .pth files do not run."""
    from ..harness_ext.lm_eval import write_task_files

    write_task_files(folder)
    say(f"Wrote {folder}. Try: lm_eval --include_path {folder} --tasks ih_smoke ...")
