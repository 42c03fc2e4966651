"""Training a run, or going on with it, until `best.ckpt` holds the best weights."""

import logging
import sys
from dataclasses import replace
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from roadweather.data.base import PhotoDataModule
from roadweather.runs.folder import RunFolder
from roadweather.runs.settings import RunSettings
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.training.callbacks import KeepProgress
from roadweather.training.checkpoints import read_checkpoint, save_weights
from roadweather.training.modules import HeadsModule

log = logging.getLogger(__name__)


def fit(
    trainer: Trainer,
    module: HeadsModule,
    data: PhotoDataModule[Any],
    progress: KeepProgress,
    folder: RunFolder,
) -> None:
    if not module.model.has_weights:
        save_weights(module.card, {}, folder.best)
        return
    last, is_trained = folder.last if folder.last.exists() else None, is_scored(folder)
    if last:
        stored = read_checkpoint(last, "; delete it to go on without it")
        if progress.state_key not in stored.get("callbacks", {}):
            raise InputError(f"{last} holds only weights; delete it to go on without it")
        progress.load_state_dict(stored["callbacks"][progress.state_key])
        if progress.best:
            read_best(folder)
        if trainer.is_global_zero:
            progress.write_history()
        is_trained |= (
            progress.stopped_within == progress.limits
            and progress.scored_step == stored["global_step"]
        )
        if not is_trained:
            module.model.load_weights(stored["state_dict"], last)  # says so if they do not fit
            log.info("Continuing after epoch %d.", stored["epoch"] + 1)
    if is_trained:
        return
    try:
        trainer.fit(module, datamodule=data, ckpt_path=last, weights_only=True)
        if not progress.has_scored(trainer, module):
            trainer.validate(module, datamodule=data, verbose=False)
    except SIGTERMException:  # whose exit code is 0
        sys.exit(143)
    except MisconfigurationException as error:
        raise InputError(f"trainer: {error}") from None
    except RuntimeError as error:
        if str(error).startswith("Early stopping conditioned on"):  # a mistyped monitor
            raise InputError(str(error)) from None
        raise


def read_best(folder: RunFolder) -> tuple[Card, dict[str, Any]]:
    advice = "; to train again, delete the run's checkpoints and any metrics.json"
    stored = read_checkpoint(folder.best, advice)
    return Card.from_dict(stored["card"], folder.best), stored["state_dict"]


def is_scored(folder: RunFolder) -> bool:
    """Scores enter the card once training has ended."""
    return folder.best.exists() and bool(read_best(folder)[0].scores)


def reopen(folder: RunFolder, settings: RunSettings) -> None:
    """Prepare a run for going on under other limits."""
    if is_scored(folder) and not folder.last.exists():
        raise InputError(
            f"{folder.path} has kept no last.ckpt to go on from; init={folder.path} starts a new "
            "run from its best weights"
        )
    if not folder.last.exists():
        return
    stored = read_checkpoint(folder.last, "; init=RUN starts a new run from the best weights")
    for key, done in (("max_epochs", stored["epoch"] + 1), ("max_steps", stored["global_step"])):
        if (limit := settings.trainer.get(key)) and limit < done + is_scored(folder):
            raise InputError(
                f"trainer.{key}={limit} leaves nothing to do: the run has reached {done}"
            )
    if is_scored(folder):
        card, weights = read_best(folder)
        save_weights(replace(card, scores={}), weights, folder.best)
    for outdated in (folder.metrics_file, folder.model):
        outdated.unlink(missing_ok=True)
