"""Loggers. Each job gets its own W&B run, which never prompts and never costs the job."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger, WandbLogger

from roadweather.core.card import Card
from roadweather.core.errors import checking
from roadweather.core.run_folder import RunFolder
from roadweather.core.text import printable
from roadweather.training.scoring import Scored
from roadweather.training.settings import Upload

log = logging.getLogger(__name__)
_PATIENCE = 30  # seconds to wait for W&B's server


@dataclass(frozen=True)
class Place:
    """Where a run belongs among others."""

    name: str
    group: str | None = None
    shared_folder: Path | None = None
    """A sweep keeps its W&B runs in one folder, as `wandb leet` wants them."""


@contextmanager
def _tolerating_wandb() -> Iterator[None]:
    """W&B's helper process can die, as when Slurm pre-empts a job. The run folder has it all."""
    try:
        yield
    except Exception as error:  # a lost helper shows as many types
        log.warning("W&B did not take the run's latest values: %s", error)


class _TolerantWandbLogger(WandbLogger):
    def log_metrics(self, *arguments: Any, **options: Any) -> None:
        with _tolerating_wandb():
            super().log_metrics(*arguments, **options)


@contextmanager
def tracking(options: dict[str, Any], folder: RunFolder, place: Place) -> Iterator[Logger | None]:
    options = dict(options)
    kind, record = options.pop("name"), folder.record()
    if kind == "none":
        yield None
    elif kind == "wandb":
        run = _start_wandb(options, record, place, place.shared_folder or folder.path)
        exit_code = 1
        try:
            yield _TolerantWandbLogger(experiment=run)
            exit_code = 0
        finally:
            with _tolerating_wandb():
                run.finish(exit_code)
    else:
        with checking("logger"):
            # Numbered versions keep the curves from before a resume.
            logger = {"csv": CSVLogger, "tensorboard": TensorBoardLogger}[kind](
                folder.path, kind, **options
            )
        logger.log_hyperparams(record["config"])
        yield logger
        logger.finalize("success")


def _start_wandb(
    options: dict[str, Any], record: dict[str, Any], place: Place, folder: Path
) -> Any:
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    mode: Any = options.pop("mode") or os.environ.get("WANDB_MODE")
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
    return run


def log_results(
    logger: Logger | None, folder: RunFolder, card: Card, test: Scored | None, upload: Upload
) -> None:
    if logger is None:
        return
    metrics = {key: value for key, value in folder.metrics().items() if value is not None}
    if not isinstance(logger, WandbLogger):
        logger.log_metrics(metrics, step=int(metrics["train/steps"]))
        return
    import wandb

    with _tolerating_wandb():
        run = logger.experiment
        # Not logged as history, where they would add a point to the validation curves.
        run.summary.update(metrics)
        if test:
            truth, guess = test.labels.tolist(), test.verdicts(card).argmax(axis=1).tolist()
            run.log(
                {"test/confusion": wandb.plot.confusion_matrix(None, truth, guess, card.classes)}
            )
        if upload.photos:
            run.log(
                {
                    f"figures/{file.stem}": wandb.Image(str(file))
                    for file in folder.figures.glob("*.jpg")
                }
            )
        if upload.checkpoints:
            run.log_artifact(str(folder.best), name=f"model-{run.id}", type="model")
