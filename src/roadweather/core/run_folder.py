"""The files of a run, and of a sweep's plan."""

import csv
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadweather.core.errors import InputError
from roadweather.core.files import check_format, read_json

FORMAT_VERSION = 1
PLAN_SUFFIX = ".sweep.json"
# These change how a run is shown or fed, but not its result.
_INCIDENTAL = ("logger", "upload", "sweep", "resume", "choices", "data.workers", "trainer.enable_")
# Keys that came after format version 1. At these values they leave a config's hash alone, so that
# stored runs and sweeps are still found.
_ADDED = {"teacher.features": 0, "data.backdrops": 0}


def read_versioned(path: Path) -> dict[str, Any]:
    stored = read_json(path)
    found = stored.get("format_version") if isinstance(stored, dict) else None
    check_format(found, FORMAT_VERSION, path)
    return stored


def flatten(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Dotted keys, as they are typed on the command line."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= (
            flatten(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {f"{prefix}{key}": value}
        )
    return flat


def config_hash(config: dict[str, Any]) -> str:
    essential = {
        key: value
        for key, value in flatten(config).items()
        if not key.startswith(_INCIDENTAL) and (key, value) not in _ADDED.items()
    }
    return hashlib.sha256(json.dumps(essential, sort_keys=True).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record_file(self) -> Path:
        """Written first: format version, config, data set, seeds, commit and package versions."""
        return self.path / "run.json"

    @property
    def metrics_file(self) -> Path:
        """Written last, so that it marks the run as finished."""
        return self.path / "metrics.json"

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def history_file(self) -> Path:
        return self.path / "history.csv"

    def predictions(self, scored_set: str) -> Path:
        return self.path / (
            "predictions.csv" if scored_set == "test" else f"predictions/{scored_set}.csv"
        )

    @property
    def error_file(self) -> Path:
        return self.path / "error.txt"

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def model(self) -> Path:
        return self.path / "model.onnx"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def status(self) -> str:
        if self.metrics_file.exists():
            return "done"
        if self.error_file.exists():
            return "failed"
        return "unfinished" if self.record_file.exists() else "missing"

    def record(self) -> dict[str, Any]:
        return read_versioned(self.record_file)

    def config(self) -> dict[str, Any]:
        if not self.record_file.exists():
            raise InputError(f"{self.path} is not a run folder")
        self.record()  # checks the format version
        import yaml

        return yaml.safe_load(self.config_file.read_bytes())

    def metrics(self) -> dict[str, Any]:
        return read_json(self.metrics_file) if self.metrics_file.exists() else {}

    def error(self) -> str:
        """The last line of what made the run fail."""
        text = self.error_file.read_text(encoding="utf-8") if self.status == "failed" else ""
        return text.strip().rpartition("\n")[2]

    def history(self) -> list[dict[str, float]]:
        rows = read_rows(self.history_file)
        return [{key: float(value) for key, value in row.items() if value} for row in rows]


def read_rows(table: Path) -> list[dict[str, str]]:
    if not table.exists():
        return []
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
