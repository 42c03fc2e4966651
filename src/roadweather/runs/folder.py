"""The files of a run."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadweather.schema import upgrades
from roadweather.schema.errors import InputError
from roadweather.schema.storage import read_json

_RECORD_KEYS = {"id", "dataset", "heads", "inputs", "seeds", "config"}
_METRIC_KEYS = {"val/score", "train/images_per_second", "model/parameters", "run/seconds"}


def is_ranked(config: Mapping[str, Any]) -> bool:
    """False for a run that only tried the plumbing on a batch or two."""
    return not (config.get("trainer.fast_dev_run") or config.get("trainer.overfit_batches"))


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
    def origin_file(self) -> Path:
        """What the run knows of the model that it started from."""
        return self.path / "init.json"

    @property
    def status(self) -> str:
        if self.metrics():
            return "done"
        if self.error_file.exists():
            return "failed"
        return "unfinished" if self.record_file.exists() else "missing"

    @property
    def has_results(self) -> bool:
        return any(file.exists() for file in (self.metrics_file, self.best, self.last))

    def record(self) -> dict[str, Any]:
        if not self.record_file.exists():
            raise InputError(f"{self.path} is not a run folder")
        with suppress(LookupError, TypeError, AttributeError):
            record = upgrades.record(read_json(self.record_file), self.record_file)
            if record.keys() >= _RECORD_KEYS:
                return record
        raise InputError(f"{self.record_file} is damaged")

    def config(self) -> dict[str, Any]:
        import yaml

        self.record()  # checks the format version
        with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError):
            config = upgrades.config(yaml.safe_load(self.config_file.read_bytes()))
            if all(isinstance(config[key], dict) for key in ("model", "data", "trainer")):
                return config
        raise InputError(f"{self.config_file} is damaged; run.json has the same values")

    def metrics(self) -> dict[str, Any]:
        """Empty if the file is missing or damaged. The run is then scored again."""
        with suppress(OSError, InputError, LookupError, TypeError):
            metrics = upgrades.metrics(read_json(self.metrics_file))
            if metrics.keys() >= _METRIC_KEYS:
                return metrics
        return {}

    def error(self) -> str:
        """The last line of what made the run fail."""
        text = self.error_file.read_text("utf-8", "replace") if self.error_file.exists() else ""
        return text.strip().rpartition("\n")[2]

    def history(self) -> list[dict[str, float]]:
        with suppress(ValueError, TypeError):
            rows = [
                {key: float(value) for key, value in row.items() if value}
                for row in read_rows(self.history_file)
            ]
            if all(row.keys() >= {"epoch", "step", "seconds"} for row in rows):
                return rows
        raise InputError(f"{self.history_file} is damaged; delete it to go on without the curves")


def read_rows(table: Path) -> list[dict[str, str]]:
    if not table.exists():
        return []
    with table.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            return list(csv.DictReader(file, restval=""))
        except csv.Error:
            raise InputError(f"{table} is damaged") from None
