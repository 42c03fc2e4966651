"""One run from its config to its files. It reads from top to bottom."""

import logging
import os
import time
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

from pytorch_lightning import Trainer

from roadweather.data.base import PhotoDataModule
from roadweather.runs import start
from roadweather.runs.assembly import build_data, build_module
from roadweather.runs.fit import fit, is_scored, reopen
from roadweather.runs.folder import RunFolder
from roadweather.runs.inputs import run_inputs
from roadweather.runs.job import HARDWARE, LIMITS, Job
from roadweather.runs.origin import recall, remember
from roadweather.runs.record import changes, locked, set_aside, write_record
from roadweather.runs.results import finish
from roadweather.runs.teaching import attach_teacher, check_teacher
from roadweather.runs.tracking import Place, log_results, tracking
from roadweather.runs.trainer import build_trainer
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice
from roadweather.schema.keys import flatten
from roadweather.schema.storage import write_json
from roadweather.training.callbacks import KeepProgress
from roadweather.training.feature_store import storing_features
from roadweather.training.machine import keep_freed_memory

log = logging.getLogger(__name__)


def run(job: Job, folder: RunFolder, place: Place) -> bool:
    """Bring the run in `folder` to its end. False in the further processes of DDP."""
    keep_freed_memory()
    clock = time.perf_counter()
    job, data = _read_data(job, folder)
    check_teacher(job.settings.teacher, data)
    has_weights = job.is_resumed and (folder.last.exists() or is_scored(folder))
    settings, inputs = job.settings, run_inputs(job, data, has_weights)
    if _is_finished(folder, job, inputs):
        return True

    limits = [flatten(job.config).get(key) for key in LIMITS]
    progress = KeepProgress(folder.best, folder.last, folder.history_file, limits)
    steps = len(data.partition.train) // data.photos_per_batch
    trainer = build_trainer(settings, progress, folder.path, steps, place.gpu)
    if data.photos_per_batch % trainer.world_size:
        raise InputError(f"data.batch_size cannot be shared evenly by {trainer.world_size} devices")
    if place.group and trainer.world_size > 1:
        raise InputError("-m cannot run DDP jobs; use one device a job and a parallel launcher")
    module = build_module(settings, data, trainer, download=not has_weights)
    origin = recall(folder) if has_weights else start.begin(settings, module, data)
    start.apply(origin, module, data)

    with ExitStack() as stack:
        is_first_rank = trainer.is_global_zero and os.environ.get("LOCAL_RANK", "0") == "0"
        if is_first_rank:
            stack.enter_context(locked(folder, wait=bool(place.group)))
            if _is_finished(folder, job, inputs):
                return True
            _claim(folder, job, inputs, _facts(data, trainer), bool(place.group))
            remember(origin, folder)
            trainer.loggers = stack.enter_context(tracking(settings.logger, folder, place))
        if settings.teacher.name and (not is_scored(folder) or data.partition.needs_labelling):
            attach_teacher(settings.teacher, module, data, trainer.strategy.root_device)
        log.info(
            "Training on %d photos of %s.", len(data.partition.train), data.card.dataset["name"]
        )
        with storing_features(module.model) if data.frames_recur else nullcontext():
            fit(trainer, module, data, progress, folder)
        if not is_first_rank:
            return False
        metrics, test = finish(
            settings, folder, module, data, trainer, lazy_export=bool(place.group)
        )
        metrics |= origin.scores | {"run/seconds": time.perf_counter() - clock}
        write_json(folder.metrics_file, metrics)
        log_results(trainer.loggers, folder, module.card, test, settings.upload)
        if place.group:
            folder.last.unlink(missing_ok=True)
    return True


def _read_data(job: Job, folder: RunFolder) -> tuple[Job, PhotoDataModule[Any]]:
    """By the rules of the folder's run, if that is a run on the same photos."""
    with suppress(InputError):
        if not job.is_resumed and (rules := folder.record()["config"].get("data.rules")):
            stored = Job(job.config | {"data": job.config["data"] | {"rules": rules}})
            data = build_data(stored.settings.data, stored.settings.seed)
            if not changes(folder, stored.config, {"photos": data.card.dataset["hash"]}):
                return stored, data
    return job, build_data(job.settings.data, job.settings.seed)


def _is_finished(folder: RunFolder, job: Job, inputs: dict[str, str]) -> bool:
    if folder.status != "done" or changes(folder, job.config, inputs) != []:
        return False
    is_scored(folder)  # refuses damaged weights
    log.info("This run is already finished.")
    folder.error_file.unlink(missing_ok=True)
    return True


def _claim(
    folder: RunFolder, job: Job, inputs: dict[str, str], facts: dict[str, Any], in_sweep: bool
) -> None:
    """Make the folder's record this run's. What another run has trained is never overwritten."""
    changed = changes(folder, job.config, inputs)
    if changed == []:
        return
    if changed and job.is_resumed and set(changed) <= {*LIMITS, *HARDWARE}:
        reopen(folder, job.settings)
        record = folder.record()
        facts, inputs = facts | {"id": record["id"]}, record["inputs"] | inputs
    elif folder.has_results:
        what = ", ".join(changed or ["no run.json"])
        if not in_sweep:
            advice = "restore them" if job.is_resumed else "choose another hydra.run.dir"
            raise InputError(
                f"{folder.path} holds a run with another config or data set ({what}); {advice}"
            )
        log.info("Changed: %s. The earlier run moved to %s", what, set_aside(folder))
    write_record(folder, job.config, facts | {"inputs": inputs})


def _facts(data: PhotoDataModule[Any], trainer: Trainer) -> dict[str, Any]:
    kinds = {h.name: "choice" if isinstance(h, Choice) else "quantity" for h in data.card.heads}
    device = str(trainer.strategy.root_device)
    return {
        "dataset": data.card.dataset,
        "heads": kinds,
        "device": device,
        "precision": trainer.precision,
    }
