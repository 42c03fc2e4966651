"""What a run needs from the training loop, as Lightning callbacks."""

import logging
import math
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau

from roadweather.schema.errors import InputError
from roadweather.schema.storage import write_text
from roadweather.schema.text import csv_text, percent
from roadweather.training.checkpoints import save_weights

log = logging.getLogger(__name__)


def seed_generators(seed: int) -> None:
    """As `seed_everything`, which would also print a line and set environment variables."""
    for set_seed in (torch.manual_seed, np.random.seed, random.seed):
        set_seed(seed)


class SeedEachEpoch(Callback):
    """Dropout then depends on the epoch alone, and a resumed run repeats an unbroken one."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        entropy = [self.seed, trainer.current_epoch, trainer.global_rank]
        seed_generators(int(np.random.SeedSequence(entropy).generate_state(1)[0]))


class RefitSchedule(Callback):
    """A run that resumes with another length takes up the schedule of that length."""

    def __init__(self) -> None:
        self.length: int | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"length": self.length}

    def on_load_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Any) -> None:
        self.length = checkpoint["callbacks"].get(self.state_key, {}).get("length")
        if self.length is None:  # the state would be that of another class
            checkpoint["lr_schedulers"] = []

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        earlier, self.length = self.length, pl_module.schedule_length
        for config in trainer.lr_scheduler_configs if trainer.global_step else []:
            if earlier == self.length or isinstance(config.scheduler, ReduceLROnPlateau):
                continue
            optimizer = config.scheduler.optimizer
            for group in optimizer.param_groups:
                group["lr"] = group["initial_lr"]
            config.scheduler = pl_module.make_schedule(optimizer, self.length)
            optimizer.step()  # without gradients it does nothing, but torch expects it first
            for _ in range(
                trainer.global_step if config.interval == "step" else trainer.current_epoch
            ):
                config.scheduler.step()


class StopOnNaN(Callback):
    def on_train_batch_end(
        self, trainer: Trainer, _: Any, outputs: Any, __: Any, index: int
    ) -> None:
        if outputs["loss"].is_cpu or index % 20 == 0:  # reading a value stalls a GPU
            self._check(trainer, outputs["loss"])

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._check(trainer, trainer.callback_metrics["val/loss"])

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._check(trainer, trainer.callback_metrics["train/loss"])

    def _check(self, trainer: Trainer, loss: Tensor) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"the loss became NaN or infinite in epoch {trainer.current_epoch + 1}; "
                "try a lower optimizer.lr"
            )


class KeepProgress(Checkpoint):
    """After each epoch: the history, the best weights on validation, and what resuming needs."""

    def __init__(self, best: Path, last: Path, history: Path, limits: list[Any]) -> None:
        """`limits` are those of the run's length. They tell whether an early stop still holds."""
        self.best_file, self.last_file, self.history_file = best, last, history
        self.limits = limits
        self.stopped_within: list[Any] | None = None
        self.best: list[float] | None = None
        self.history: list[dict[str, float]] = []
        self.scored_step = -1
        self.announce = False
        self._scored_weights: dict[str, Tensor] = {}
        self._clock, self._images = 0.0, 0

    def state_dict(self) -> dict[str, Any]:
        kept = ("best", "history", "scored_step", "stopped_within")
        return {key: getattr(self, key) for key in kept}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.__dict__ |= {key: state_dict[key] for key in self.state_dict() if key in state_dict}

    def has_scored(self, trainer: Trainer, pl_module: Any) -> bool:
        """Whether validation has seen the module's weights. A callback may have averaged them."""
        weights = pl_module.model.weights()
        return self.scored_step == trainer.global_step and all(
            weights[key].equal(scored) for key, scored in self._scored_weights.items()
        )

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._clock = time.perf_counter()

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int
    ) -> None:
        self._images += len(batch[0]) * trainer.world_size

    def on_validation_batch_start(
        self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if batch_idx == 0:  # by the end, a callback may have swapped its averaged weights out
            self._scored_weights = pl_module.model.weights()

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.sanity_checking:
            return
        score, loss = (float(trainer.callback_metrics[f"val/{key}"]) for key in ("score", "loss"))
        self.scored_step = trainer.global_step
        if self.best is None or [score, -loss] > self.best:
            self.best = [score, -loss]
            if trainer.is_global_zero:
                save_weights(pl_module.card, self._scored_weights, self.best_file)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        is_scored = self.scored_step == trainer.global_step
        scores = {
            key: float(value)
            for key, value in trainer.callback_metrics.items()
            if key != "train/batch_loss" and (is_scored or not key.startswith("val/"))
        }
        start, self._clock = self._clock, time.perf_counter()
        row = {"epoch": trainer.current_epoch, "step": trainer.global_step}
        self.history.append(row | {"seconds": self._clock - start, "images": self._images} | scores)
        self._images, self.stopped_within = 0, self.limits if trainer.should_stop else None
        if trainer.is_global_zero:
            self.write_history()
        trainer.save_checkpoint(self.last_file, weights_only=False)
        if self.announce and trainer.is_global_zero:
            scored = f"  validation {percent(scores['val/score'])}" if is_scored else ""
            log.info("epoch %d  loss %.3f%s", row["epoch"] + 1, scores["train/loss"], scored)

    def write_history(self) -> None:
        columns = list(dict.fromkeys(key for row in self.history for key in row))
        rows = ([row.get(key) for key in columns] for row in self.history)
        write_text(self.history_file, csv_text([columns, *rows]))
