"""Which folder of a sweep's directory belongs to a job."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from roadweather.runs.folder import RunFolder
from roadweather.runs.identity import config_hash, differences, essential
from roadweather.schema.errors import InputError
from roadweather.schema.keys import flatten

_LONGEST_WORDS = 80


def job_folder(sweep_dir: Path, config: dict[str, Any], swept: list[str]) -> str:
    """Found by the config alone, so that sweeps in one directory share their common jobs."""
    flat = flatten(config)
    suffix, wanted = config_hash(flat), essential(flat)
    folders = sorted(sweep_dir.iterdir()) if sweep_dir.is_dir() else []
    for folder in folders:
        if folder.name.endswith(f"-{suffix}"):
            return folder.name
    for folder in folders:  # an earlier release had other keys, and so another hash
        stored = stored_config(folder)
        is_alike = stored and all(stored.get(key, value) == value for key, value in wanted.items())
        if is_alike and not differences(stored, wanted, may_import=True):
            return folder.name
    choices = config["choices"]
    words = [_brief(word) for word in swept if word.partition("=")[0] not in ("model", "data")]
    name = "-".join([str(choices.get("model")), str(choices.get("data")), *words])
    return re.sub(
        r"[^\w.+-]", "_", f"{name[:_LONGEST_WORDS]}-seed{config['seed']}-{suffix}", flags=re.A
    )


def stored_config(folder: Path) -> dict[str, Any]:
    """The essential config of the run in `folder`, or nothing."""
    with suppress(OSError, InputError):
        return _read(folder, RunFolder(folder).record_file.stat().st_mtime_ns)
    return {}


@lru_cache(maxsize=8192)
def _read(folder: Path, _written: int) -> dict[str, Any]:
    return essential(RunFolder(folder).record()["config"])


def _brief(word: str) -> str:
    """`model.dropout=0.2` as `dropout_0.2`. Hydra would stumble over `=` in a path."""
    key, _, value = word.partition("=")
    return f"{key.rpartition('.')[2]}_{value.strip('\'"')[-30:]}"
