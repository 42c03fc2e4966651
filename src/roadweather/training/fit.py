"""The training loop of one run."""

import logging
import sys
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from tqdm import tqdm

from roadweather.core.errors import InputError, checking
from roadweather.core.run_folder import RunFolder
from roadweather.core.text import percent
from roadweather.data.base import PhotoData
from roadweather.training.checkpoints import AtomicCheckpointIO, KeepProgress, read_checkpoint
from roadweather.training.machine import best_precision, share_cores

log = logging.getLogger(__name__)


def build_trainer(options: dict[str, Any], folder: RunFolder) -> Trainer:
    options = dict(options)
    for key in ("max_epochs", "max_steps", "limit_train_batches", "limit_val_batches"):
        value = options.get(key)
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise InputError(f"trainer.{key}={value}: should be a number above 0")
    if options["max_steps"] is None:
        options["max_steps"] = -1
    if options["precision"] is None:
        options["precision"] = best_precision(options["accelerator"])
    callbacks: list[Callback] = [KeepProgress(folder)]
    if options.pop("enable_progress_bar"):
        callbacks.append(_Progress())
    # On one node, submitit owns Slurm's signals and requeueing.
    plugins = [
        AtomicCheckpointIO(),
        *([LightningEnvironment()] if options["num_nodes"] == 1 else []),
    ]
    fixed = {"logger": False, "enable_progress_bar": False, "use_distributed_sampler": False}
    try:
        with checking("trainer"):
            trainer = Trainer(callbacks=callbacks, plugins=plugins, **options, **fixed)  # type: ignore[arg-type]
    except MisconfigurationException as error:
        raise InputError(f"trainer: {error}") from None
    share_cores(trainer.num_devices)
    return trainer


def fit(
    trainer: Trainer, module: LightningModule, data: PhotoData[Any], logger: Logger | None
) -> None:
    """Train, or go on from `last.ckpt`, until `best.ckpt` holds the best weights."""
    progress = trainer.checkpoint_callback
    assert isinstance(progress, KeepProgress)
    last = progress.folder.last if progress.folder.last.exists() else None
    if last:
        log.info("Continuing after epoch %d.", read_checkpoint(last)["epoch"] + 1)
    trainer.logger = logger
    try:
        trainer.fit(module, datamodule=data, ckpt_path=last, weights_only=True)
    except SIGTERMException:  # whose exit code is 0
        sys.exit(143)
    if progress.scored_step != trainer.global_step:  # it stopped between two validations
        trainer.validate(module, datamodule=data, verbose=False)


class _Progress(Callback):
    """One bar for the whole run on a terminal, else a line an epoch; both on standard error."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar = tqdm(
            total=trainer.estimated_stepping_batches,
            initial=trainer.global_step,
            unit="step",
            leave=False,
            disable=None if trainer.is_global_zero else True,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.bar.update(trainer.global_step - self.bar.n)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        scores = {key: float(value) for key, value in trainer.callback_metrics.items()}
        line = f"epoch {trainer.current_epoch + 1}  loss {scores['train/loss']:.3f}"
        if getattr(trainer.checkpoint_callback, "scored_step", None) == trainer.global_step:
            line += f"  validation {percent(scores['val/accuracy'])}"
        if not self.bar.disable:
            self.bar.set_description(line)
        elif trainer.is_global_zero:
            log.info(line)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
