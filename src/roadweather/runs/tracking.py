"""Loggers. Each job gets its own W&B run, which never prompts and never costs the job."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning.loggers import Logger, WandbLogger

from roadweather.runs.folder import RunFolder
from roadweather.runs.settings import Upload
from roadweather.runs.targets import build, members
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError, checking
from roadweather.schema.heads import Choice
from roadweather.schema.text import printable
from roadweather.training.scoring import Scored

log = logging.getLogger(__name__)
_PATIENCE = 30  # seconds to wait for W&B's server


@dataclass(frozen=True)
class Place:
    """Where a run belongs among others."""

    name: str
    group: str | None = None
    shared_folder: Path | None = None
    """A sweep keeps its W&B runs in one folder, as `wandb leet` wants them."""
    gpu: int | None = None


@contextmanager
def _tolerating_wandb() -> Iterator[None]:
    """W&B's helper process can die, as when Slurm pre-empts a job. The run folder has it all."""
    try:
        yield
    except Exception as error:  # a lost helper shows as many types
        log.warning("W&B did not take the run's latest values: %s", error)


class _TolerantWandbLogger(WandbLogger):
    def log_hyperparams(self, *arguments: Any, **options: Any) -> None:
        """The run has had the whole config from its start."""

    def log_metrics(self, *arguments: Any, **options: Any) -> None:
        with _tolerating_wandb():
            super().log_metrics(*arguments, **options)


@contextmanager
def tracking(
    node: dict[str, Any] | None, folder: RunFolder, place: Place
) -> Iterator[list[Logger]]:
    record, loggers, exit_code = folder.record(), [], 1
    offered = {"save_dir": folder.path, "record": record, "place": place}
    try:
        for section, member in members(node, "logger").items():
            loggers.append(logger := build(member, section, **offered))
            if not isinstance(logger, _TolerantWandbLogger):
                logger.log_hyperparams(record["config"])
        yield loggers
        exit_code = 0
    finally:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                with _tolerating_wandb():
                    logger.experiment.finish(exit_code)
            elif not exit_code:  # Lightning has told them of a failure
                logger.finalize("success")


def wandb_logger(
    save_dir: Path, record: dict[str, Any], place: Place, mode: Any = None, **options: Any
) -> WandbLogger:
    """`options` go to `wandb.init`."""
    if "settings" in options:  # a stored config could send the user's key to another server
        raise InputError("logger.settings is not passed on; use W&B's environment variables")
    folder = place.shared_folder or save_dir
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    mode = mode or os.environ.get("WANDB_MODE")
    if mode is None:
        mode = "online" if wandb.login(prompt=False, verify=False) else "offline"
    arguments: dict[str, Any] = {
        "dir": folder,
        "name": place.name,
        "group": place.group,
        "config": record["config"]
        | {f"dataset.{key}": value for key, value in record["dataset"].items()},
        "settings": wandb.Settings(
            console="off",
            save_code=False,
            init_timeout=_PATIENCE,
            finish_timeout=_PATIENCE,
            x_save_requirements=False,  # run.json has the versions, and this takes a second
        ),
        **options,
    }
    if "WANDB_RUN_ID" not in os.environ:  # `wandb agent` names its runs itself
        arguments |= {"id": record["id"], "resume": "allow"}
    try:
        with checking("logger"):
            run = wandb.init(mode=mode, **arguments)
    except wandb.Error as error:
        log.warning("W&B is out of reach (%s).", str(error).splitlines()[0])
        # The failed attempt still holds the id.
        arguments["id"] = f"{record['id']}-offline"
        run = wandb.init(mode="offline", **arguments)
    if run.offline:
        log.info("W&B is offline. Upload later with: roadweather sync %s", printable(folder))
    elif run.url:
        log.info("W&B: %s", run.url)
    return _TolerantWandbLogger(experiment=run)


def log_results(
    loggers: list[Logger], folder: RunFolder, card: Card, test: Scored | None, upload: Upload
) -> None:
    metrics = {key: value for key, value in folder.metrics().items() if value is not None}
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            with _tolerating_wandb():
                # Not logged as history, where they would add a point to the validation curves.
                logger.experiment.summary.update(metrics)
                _log_media(logger.experiment, folder, card, test, upload)
        else:
            logger.log_metrics(metrics, step=int(metrics["train/steps"]))


def _log_media(
    run: Any, folder: RunFolder, card: Card, test: Scored | None, upload: Upload
) -> None:
    import wandb

    for at, head in enumerate(card.heads):
        if test and isinstance(head, Choice) and (known := ~np.isnan(test.truth(at))).any():
            truth = test.truth(at)[known].astype(int).tolist()
            guess = head.vote(test.outputs(at, head)).argmax(axis=1)[known].tolist()
            key = f"test/{head.name}/confusion" if at else "test/confusion"
            run.log({key: wandb.plot.confusion_matrix(None, truth, guess, head.classes)})
    if upload.photos:
        pictures = folder.figures.glob("*.jpg")
        run.log({f"figures/{file.stem}": wandb.Image(str(file)) for file in pictures})
    if upload.checkpoints:
        run.log_artifact(str(folder.best), name=f"model-{run.id}", type="model")
