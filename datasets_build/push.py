"""Uploading the dataset to the Hugging Face Hub."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..tasks.errors import UsageError, needs_extra
from .build import build_dataset


def push_dataset(repo: str, suite_name: str | None = None, *, private: bool = True) -> str:
    """Upload a fresh build in one commit, replacing an earlier build's files. Returns the URL."""
    with needs_extra("hub"):
        from huggingface_hub import HfApi

    api = HfApi()
    with TemporaryDirectory() as folder:
        build_dataset(Path(folder), suite_name)
        try:
            url = api.create_repo(repo, repo_type="dataset", private=private, exist_ok=True)
            stale = [
                f"data/{file.name.split('-')[0]}-????????????.parquet"
                for file in Path(folder, "data").iterdir()
            ]
            api.upload_folder(
                repo_id=url.repo_id,
                repo_type="dataset",
                folder_path=folder,
                delete_patterns=stale,
                commit_message="Upload the ih-conflict benchmark",
            )
        # The client raises its HTTP library's types as well as its own.
        except Exception as error:
            cause = " ".join(str(error).split())
            raise UsageError(
                f"Cannot upload to {repo}: {cause} Check the name, and run `hf auth login`."
            ) from error
    return str(url)
