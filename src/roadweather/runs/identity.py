"""When two configs describe the same run."""

import hashlib
import inspect
import json
import pkgutil
from contextlib import suppress
from typing import Any

from roadweather.runs.conditions import NO_DEFAULT, Flat, default_of, idle_keys
from roadweather.schema.keys import is_under

INCIDENTAL = (
    "logger",
    "upload",
    "data.workers",
    "trainer.enable_progress_bar",
    "trainer.enable_model_summary",
    "trainer.log_every_n_steps",
    "trainer.profiler",
)
"""These change how a run is shown or fed, but not its result."""
_SAID_ELSEWHERE = ("sweep", "choices", "pretrained", "data.rules")
# These differ only in their defaults, and a config spells every value out.
_PRESETS = {
    "roadweather.Weather4DataModule": "roadweather.FolderDataModule",
    "roadweather.BlockCropDataModule": "roadweather.SyntheticFogDataModule",
}


def essential(config: Flat) -> dict[str, Any]:
    """The keys that decide a run's result."""
    idle = idle_keys(config)
    kept = {
        key: value
        for key, value in config.items()
        if key not in idle and not is_under(key, *INCIDENTAL, *_SAID_ELSEWHERE)
    }
    target = kept.get("data._target_", "")
    return kept | {"data._target_": _PRESETS.get(target, target)}


def config_hash(config: Flat) -> str:
    return hashlib.sha256(json.dumps(essential(config), sort_keys=True).encode()).hexdigest()[:10]


def differences(stored: Flat, now: Flat, may_import: bool = False) -> list[str]:
    """Between two essential configs. A key that one lacks counts as its default.

    So a new key needs no migration. With `may_import`, the targets of `now` are trusted, and
    their signatures give defaults too.
    """
    changed = [key for key in now if key in stored and stored[key] != now[key]]
    may_import = may_import and not any(key.endswith("_target_") for key in changed)
    both = {**stored, **now}
    return changed + [
        key
        for key in sorted(stored.keys() ^ now.keys())
        if both[key] != _default(key, now, may_import)
    ]


def _default(key: str, config: Flat, may_import: bool) -> Any:
    if (default := default_of(key, config)) is not NO_DEFAULT or not may_import:
        return default
    section, _, name = key.rpartition(".")
    target = (
        "pytorch_lightning.Trainer" if section == "trainer" else config.get(f"{section}._target_")
    )
    with suppress(ImportError, AttributeError, KeyError, ValueError):
        return inspect.signature(pkgutil.resolve_name(target or "")).parameters[name].default
    return NO_DEFAULT
