"""`roadweather sync`: the upload of offline W&B runs."""

import subprocess
import sys
from pathlib import Path

import wandb

from roadweather.schema.errors import InputError


def sync_runs(runs: Path) -> None:
    # Oldest first, so that the parts of a resumed run arrive in order.
    found = sorted(runs.glob("**/wandb/offline-run-*"), key=lambda run: run.name)
    if not found:
        raise InputError(f"there are no offline W&B runs in {runs}")
    require_key()
    subprocess.run([sys.executable, "-m", "wandb", "sync", "--yes", "--", *found], check=False)
    # `wandb sync` exits with 0 whatever happened, but marks each run that arrived.
    if failed := [str(run) for run in found if not any(run.glob("*.wandb.synced"))]:
        raise InputError(
            f"{len(failed)} of {len(found)} runs were not uploaded: {', '.join(failed)}"
        )


def require_key() -> None:
    if not wandb.login(prompt=False, verify=False):
        raise InputError("this needs a W&B key: run `wandb login`, or set WANDB_API_KEY")
