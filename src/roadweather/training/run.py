"""One run, assembled from its resolved config: data, model, training, scores and files."""

import logging
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_class
from pytorch_lightning import Trainer

from roadweather.core.card import Card
from roadweather.core.errors import InputError, checking
from roadweather.core.files import write_json, write_text
from roadweather.core.run_folder import RunFolder, flatten
from roadweather.data.base import Case, PhotoData
from roadweather.nets.classifier import BlockClassifier
from roadweather.training import finetune, scoring
from roadweather.training.checkpoints import load_classifier, save_weights
from roadweather.training.export import export, round_to_half
from roadweather.training.figures import save_figures
from roadweather.training.fit import build_trainer, fit
from roadweather.training.machine import keep_freed_memory
from roadweather.training.modules import FogModule, WeatherModule
from roadweather.training.record import claim
from roadweather.training.settings import RunSettings
from roadweather.training.tracking import Place, log_results, tracking

log = logging.getLogger(__name__)


def build_data(config: dict[str, Any]) -> PhotoData[Any]:
    options = dict(config["data"])
    with checking("data"):
        return get_class(options.pop("_target_"))(seed=config["seed"], **options)


def run(config: dict[str, Any], folder: RunFolder, place: Place) -> bool:
    """Bring the run in `folder` to its end. False if this process had nothing to report."""
    source = finetune.load_source(config["init"]) if config["init"] else None
    if source:
        config = finetune.adopt_architecture(config, source)
    with checking(""):
        settings = RunSettings(**config)
    keep_freed_memory()
    start = time.perf_counter()
    in_sweep = place.group is not None
    trainer = build_trainer(settings.trainer, folder)
    if in_sweep and trainer.world_size > 1:
        raise InputError("-m cannot run DDP jobs; use one device a job and a parallel launcher")
    data = build_data(config)
    if data.photos_per_batch % trainer.world_size:
        raise InputError(f"data.batch_size cannot be shared evenly by {trainer.world_size} devices")

    module = _build_module(settings, config, data)  # first, so that a bad model leaves no folder
    if source:
        finetune.copy_weights(source, module.classifier)

    with ExitStack() as stack:
        is_first_rank = trainer.is_global_zero and os.environ.get("LOCAL_RANK", "0") == "0"
        if is_first_rank:
            stack.enter_context(claim(folder, config, data.identity, in_sweep))
            if folder.status == "done":
                log.info("This run is already finished.")
                return True
        if settings.teacher.name:
            from roadweather.training.teacher import teach  # scikit-learn is slow to import

            module.imitation = teach(module.classifier, data, settings.teacher)
        logger = (
            stack.enter_context(tracking(settings.logger, folder, place)) if is_first_rank else None
        )
        log.info("Training on %d photos of %s.", len(data.train), data.identity["name"])
        if module.classifier.has_weights:
            fit(trainer, module, data, logger)
        else:
            save_weights(module.classifier, folder.best)
        if not is_first_rank:
            return False
        classifier, sets, metrics = _finish(settings, folder, data, trainer)
        if source:
            metrics |= finetune.accuracy_before(source, data)
        if settings.export and not in_sweep:
            _export(classifier, folder, settings.export)
        write_json(folder.metrics_file, metrics | {"run/seconds": time.perf_counter() - start})
        log_results(logger, folder, classifier.card, sets.get("test"), settings.upload)
        if in_sweep:
            folder.last.unlink(missing_ok=True)
    return True


def _build_module(
    settings: RunSettings, config: dict[str, Any], data: PhotoData[Any]
) -> WeatherModule:
    torch.manual_seed(settings.seed)
    card = Card(
        classes=data.classes,
        frame_size=data.settings.frame_size,
        network=settings.model,
        dataset=data.identity,
        config=_shareable(config),
        **data.card_fields(),
    )
    scoring.check_calibration(settings.calibration, data, card)
    classifier = BlockClassifier(card, pretrained=True)
    classifier.check_size()

    options = dict(settings.optimizer)
    kind = get_class(options.pop("_target_"))
    if settings.trainer.get("gradient_clip_val"):  # Lightning will not clip for a fused optimizer
        options.pop("fused", None)
    with checking("optimizer"):
        kind([torch.zeros(1)], **options)
    module = FogModule if card.task == "fog" else WeatherModule
    return module(classifier, lambda weights: kind(weights, **options), settings)


def _shareable(config: dict[str, Any]) -> dict[str, Any]:
    """The config for the card. Models get passed on, so it names folders without their paths."""
    flat = {
        key: value
        for key, value in flatten(config).items()
        if not key.startswith(("logger", "sweep"))
    }
    flat |= {key: Path(flat[key]).name for key in ("data.root", "init") if flat.get(key)}
    flat["data.extra"] = [
        {**extra, "root": Path(extra["root"]).name} for extra in flat["data.extra"]
    ]
    return flat


def _finish(
    settings: RunSettings, folder: RunFolder, data: PhotoData[Any], trainer: Trainer
) -> tuple[BlockClassifier, dict[str, scoring.Scored], dict[str, Any]]:
    """Calibrate and score the best weights, and write the results."""
    classifier = load_classifier(folder.best).to(trainer.strategy.root_device)
    if settings.export == "fp16":
        round_to_half(classifier)
    bf16 = not settings.exact_scores and trainer.precision == "bf16-mixed"
    sets = {
        name: scoring.answer(classifier, data, cases, bf16) for name, cases in data.scored.items()
    }
    scoring.calibrate_on(classifier, sets, settings.calibration)
    metrics = {
        f"{name}/{key}": value
        for name, scored in sets.items()
        for key, value in scoring.flat_scores(scored, classifier.card).items()
    }
    if data.unknown:
        unknown = scoring.answer(classifier, data, [Case(photo, 0) for photo in data.unknown], bf16)
        metrics["val_unknown/answered"] = scoring.flat_scores(unknown, classifier.card)["answered"]
    classifier.update_card(
        scores={key: value for key, value in metrics.items() if key.count("/") == 1}
    )
    save_weights(classifier, folder.best)

    for name, table in scoring.predictions_table(sets, classifier.card).items():
        write_text(folder.predictions(name), table)
    save_figures(folder, classifier, data, sets)
    return classifier, sets, metrics | _costs(folder, classifier, data, sets["val"])


def _export(classifier: BlockClassifier, folder: RunFolder, precision: str) -> None:
    try:
        export(classifier, folder.model, precision)
    except InputError as error:  # the scores of a network that ONNX lacks are still worth having
        log.warning("No model.onnx: %s", error)


def _costs(
    folder: RunFolder, classifier: BlockClassifier, data: PhotoData[Any], val: scoring.Scored
) -> dict[str, Any]:
    history = folder.history()
    seconds, steps = sum(row["seconds"] for row in history), history[-1]["step"] if history else 0
    batch = min(1, len(data.train) / data.photos_per_batch) * data.settings.batch_size
    return {
        "train/images": len(data.train),
        "train/epochs": len(history),
        "train/steps": int(steps),
        "train/seconds": seconds,
        "train/images_per_second": steps * batch / seconds if seconds else None,
        "model/parameters": sum(weights.numel() for weights in classifier.parameters()),
        "model/megabytes": folder.best.stat().st_size / 1e6,
        "model/images_per_second": len(val.cases) / val.seconds,
    }
