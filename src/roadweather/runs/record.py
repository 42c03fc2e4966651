"""`run.json`, and whether a folder already holds a run."""

import json
import logging
import platform
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from roadweather.runs.folder import RunFolder
from roadweather.runs.identity import differences, essential
from roadweather.schema.errors import InputError
from roadweather.schema.keys import flatten
from roadweather.schema.storage import remove_partial_files, write_json, write_text
from roadweather.schema.upgrades import FORMAT_VERSION

log = logging.getLogger(__name__)
_PACKAGES = {
    "roadweather", "torch", "torchvision", "pytorch-lightning", "timm",
    "hydra-core", "numpy", "pillow", "opencv-python-headless", "wandb", "onnx",
}  # fmt: skip


@contextmanager
def locked(folder: RunFolder, wait: bool) -> Iterator[None]:
    """Make `folder` this process's alone."""
    folder.path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise InputError(f"another process is training in {folder.path}") from None
        log.info("Another process has this job. Waiting for it.")
        lock.acquire()
    try:
        remove_partial_files(folder.path)
        folder.error_file.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def changes(folder: RunFolder, config: dict[str, Any], inputs: dict[str, str]) -> list[str] | None:
    """The keys and inputs in which the folder's run differs. None if it holds no run."""
    if not folder.record_file.exists():
        return None
    record = folder.record()
    keys = differences(essential(record["config"]), essential(flatten(config)), may_import=True)
    return keys + [
        name for name, value in inputs.items() if record["inputs"].get(name, value) != value
    ]


def set_aside(folder: RunFolder) -> Path:
    """What another run has trained is never overwritten."""
    target = folder.path.parent / ".superseded" / f"{folder.path.name}-{uuid.uuid4().hex[:8]}"
    target.mkdir(parents=True)
    # In this order, so that a kill cannot leave old results under a new record.
    for entry in sorted(
        folder.path.iterdir(),
        key=lambda entry: (entry != folder.metrics_file, entry == folder.record_file),
    ):
        if entry.name != ".lock":
            entry.rename(target / entry.name)
    return target


def write_record(folder: RunFolder, config: dict[str, Any], facts: dict[str, Any]) -> None:
    write_text(folder.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    record = {
        "format_version": FORMAT_VERSION,
        "id": uuid.uuid4().hex[:12],
        **facts,
        "seeds": {"seed": config["seed"], "split_seed": config["data"].get("split_seed")},
        **_software(),
        "config": flatten(config),
    }
    write_json(folder.record_file, record)


@cache
def _software() -> dict[str, Any]:
    versions = {
        name: found.version for name in sorted(_PACKAGES) for found in distributions(name=name)
    }
    return {"git_commit": _commit(), "versions": {"python": platform.python_version(), **versions}}


def _commit() -> str | None:
    """Of the checkout that the code runs from, or of the git URL it was installed from."""
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return (
            subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
            or None
        )
    for found in distributions(name="roadweather"):
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
