"""What a run is, whether a folder already holds it, and `run.json`."""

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

from roadweather.core.errors import InputError
from roadweather.core.files import remove_partial_files, write_json, write_text
from roadweather.core.run_folder import FORMAT_VERSION, RunFolder, config_hash, flatten

log = logging.getLogger(__name__)
_PACKAGES = {
    "roadweather", "torch", "torchvision", "pytorch-lightning", "torchmetrics", "timm",
    "hydra-core", "numpy", "pillow", "opencv-python-headless", "wandb", "onnx",
}  # fmt: skip


@contextmanager
def claim(
    folder: RunFolder, config: dict[str, Any], dataset: dict[str, str], in_sweep: bool
) -> Iterator[None]:
    """Make `folder` this run's alone. What another run has trained there is never overwritten."""
    folder.path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.path / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is training in {folder.path}") from None
    try:
        fingerprint = f"{config_hash(config)}-{dataset['hash']}"
        earlier = folder.record()["fingerprint"] if folder.record_file.exists() else None
        if earlier != fingerprint:
            if folder.status == "done" or folder.best.exists() or folder.last.exists():
                if not in_sweep:
                    raise InputError(
                        f"{folder.path} holds a run with another config or data set; "
                        "choose another hydra.run.dir"
                    )
                _set_aside(folder)
            _write_record(folder, config, dataset, fingerprint)
        remove_partial_files(folder.path)
        folder.error_file.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def _set_aside(folder: RunFolder) -> None:
    target = folder.path.parent / ".superseded" / f"{folder.path.name}-{uuid.uuid4().hex[:8]}"
    target.mkdir(parents=True)
    # In this order, so that a kill cannot leave old results under a new record.
    for entry in sorted(
        folder.path.iterdir(),
        key=lambda entry: (entry != folder.metrics_file, entry == folder.record_file),
    ):
        if entry.name != ".lock":
            entry.rename(target / entry.name)
    log.info("The config or data changed; the earlier run moved to %s", target)


def _write_record(
    folder: RunFolder, config: dict[str, Any], dataset: dict[str, str], fingerprint: str
) -> None:
    write_text(folder.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    record = {
        "format_version": FORMAT_VERSION,
        "id": uuid.uuid4().hex[:12],
        "fingerprint": fingerprint,
        "dataset": dataset,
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
