"""Writing and reading checkpoints. They hold only tensors and plain values."""

import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from roadweather.core.card import Card
from roadweather.core.errors import InputError
from roadweather.core.files import replacing, write_text
from roadweather.core.run_folder import RunFolder
from roadweather.core.text import csv_text
from roadweather.nets.classifier import BlockClassifier

_PREFIX = "classifier."


def save_weights(classifier: BlockClassifier, path: Path) -> None:
    state = {key: value.cpu() for key, value in classifier.state_dict(prefix=_PREFIX).items()}
    _save({"card": classifier.card.to_dict(), "state_dict": state}, path)


def load_classifier(path: Path) -> BlockClassifier:
    """Rebuild a model from the file alone. Nothing is downloaded, and no stored code runs."""
    stored = read_checkpoint(path)
    classifier = BlockClassifier(Card.from_dict(stored.get("card"), path))
    state = {
        key.removeprefix(_PREFIX): value
        for key, value in stored["state_dict"].items()
        if key.startswith(_PREFIX)  # last.ckpt also holds what only training needs
    }
    classifier.load_state_dict(state)
    return classifier.eval()


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no checkpoint at {path}")
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception:  # a damaged archive or pickle can raise nearly any type
        raise InputError(f"{path} is damaged, or is not a roadweather checkpoint") from None


def _save(checkpoint: dict[str, Any], path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # torch hides a full disk behind its own complaint
            raise error.__context__ or error from None


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        _save(checkpoint, Path(path))


class KeepProgress(Checkpoint):
    """After each epoch: the history, the best weights on validation, and what resuming needs."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.best: list[float] | None = None
        self.history: list[dict[str, float]] = []
        self.scored_step = -1
        self._clock = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "history": self.history, "scored_step": self.scored_step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.__dict__.update(state_dict)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clock = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.sanity_checking:
            return
        accuracy, loss = (
            float(trainer.callback_metrics[f"val/{key}"]) for key in ("accuracy", "loss")
        )
        pl_module.require_finite(loss)
        self.scored_step = trainer.global_step
        if self.best is None or [accuracy, -loss] > self.best:
            self.best = [accuracy, -loss]
            if trainer.is_global_zero:
                save_weights(pl_module.classifier, self.folder.best)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        scores = {
            key: float(value)
            for key, value in trainer.callback_metrics.items()
            if key.startswith("train/") or self.scored_step == trainer.global_step
        }
        pl_module.require_finite(scores["train/loss"])
        start, self._clock = self._clock, time.perf_counter()
        place = {"epoch": trainer.current_epoch, "step": trainer.global_step}
        self.history.append({**place, "seconds": self._clock - start, **scores})
        if trainer.is_global_zero:
            columns = list(dict.fromkeys(key for row in self.history for key in row))
            rows = ([row.get(key) for key in columns] for row in self.history)
            write_text(self.folder.history_file, csv_text([columns, *rows]))
        trainer.save_checkpoint(self.folder.last, weights_only=False)
