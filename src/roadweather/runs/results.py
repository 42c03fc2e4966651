"""The end of a run: the best weights are calibrated, scored, drawn and exported."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from pytorch_lightning import Trainer

from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Case
from roadweather.nets.network import is_ours
from roadweather.runs.figures import save_figures
from roadweather.runs.fit import read_best
from roadweather.runs.folder import RunFolder
from roadweather.runs.settings import RunSettings
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head
from roadweather.schema.storage import write_text
from roadweather.schema.text import csv_text
from roadweather.training.checkpoints import save_weights
from roadweather.training.export import export, round_to_half
from roadweather.training.memory import memorise
from roadweather.training.modules import HeadsModule
from roadweather.training.scoring import Scored, flat_scores

log = logging.getLogger(__name__)


def finish(
    settings: RunSettings,
    folder: RunFolder,
    module: HeadsModule,
    data: PhotoDataModule[Any],
    trainer: Trainer,
    lazy_export: bool,
) -> tuple[dict[str, Any], Scored | None]:
    """The run's metrics, and its answers on the test set. One process scores each frame once."""
    model, cases = module.model, dict(data.partition.scored)
    model.load_weights(read_best(folder)[1], folder.best)
    if settings.export == "fp16":
        round_to_half(model)

    def answer(frames: Sequence[Case]) -> Scored:
        with trainer.precision_plugin.test_step_context():
            return module.to(trainer.strategy.root_device).answer(data.scoring_loader(frames))

    sets = {name: answer(frames) for name, frames in cases.items() if name != "test"}
    calibration = settings.calibration
    module.calibrate(
        sets[calibration.split],
        fit_threshold=calibration.fit_threshold,
        answered=calibration.answered,
        balanced=calibration.balanced,
    )
    if "test" in cases and trainer.world_size == 1:  # through the Trainer, for the user's callbacks
        trainer.test(module, datamodule=data, verbose=False)
        assert module.scored
        sets["test"], cases["test"] = module.scored, cases["test"][: len(module.scored.truth(0))]
    elif "test" in cases:
        sets["test"] = answer(cases["test"])

    heads = model.card.heads
    metrics: dict[str, Any] = {}
    for name, frames in cases.items():
        scores = flat_scores(sets[name], heads, [case.photo.group for case in frames])
        metrics |= {f"{name}/{key}": value for key, value in scores.items()}
        write_text(folder.predictions(name), _predictions_table(frames, sets[name], heads))
    if data.partition.unknown and isinstance(first := heads[0], Choice):
        verdicts = first.vote(answer(list(map(Case, data.partition.unknown))).outputs(0, first))
        metrics["val_unknown/answered"] = float((verdicts.max(1) >= first.min_confidence).mean())
    model.add_trained_on(data.partition.marks())
    if not model.card.memory:  # a fine-tuned model has that of the one it started from
        with trainer.precision_plugin.test_step_context():
            memorise(module.to(trainer.strategy.root_device), data)
    brief = {
        key: value for key, value in metrics.items() if "group/" not in key and "quorum_" not in key
    }
    model.update_card(scores=brief)
    save_weights(model.card, model.weights(), folder.best)
    save_figures(folder, model, data, {name: (cases[name], sets[name]) for name in cases})
    # Only a network of ours can be rebuilt from its checkpoint later.
    if settings.export and not (lazy_export and is_ours(model.card.network)):
        try:
            export(model, folder.model, settings.export)
        except InputError as error:
            # The scores of a network that ONNX lacks are still worth having.
            log.warning("No model.onnx: %s", error)
    return metrics | _costs(folder, module, data, sets["val"]), sets.get("test")


def _predictions_table(cases: Sequence[Case], scored: Scored, heads: Sequence[Head]) -> str:
    columns: dict[str, Any] = {
        "path": [str(case.photo.path) for case in cases],
        "variant": [case.variant for case in cases],
    }
    for at, head in enumerate(heads):
        prefix = f"{head.name}/" * (at > 0)
        columns |= {prefix + key: values for key, values in _head_columns(scored, at, head).items()}
    columns["group"] = [case.photo.group for case in cases]
    columns["photo"] = [case.photo.digest for case in cases]
    return csv_text([columns, *zip(*columns.values(), strict=True)])


def _head_columns(scored: Scored, at: int, head: Head) -> dict[str, Any]:
    outputs, truth = scored.outputs(at, head), scored.truth(at)
    verdicts = head.vote(outputs)
    if not isinstance(head, Choice):
        return {
            key: [None if np.isnan(value) else float(f"{value:.6g}") for value in column]
            for key, column in zip(
                ("label", "prediction", "low", "high"), (truth, *verdicts.T), strict=True
            )
        }
    return {
        "label": [None if np.isnan(index) else head.classes[int(index)] for index in truth],
        "prediction": [head.classes[index] for index in verdicts.argmax(1)],
        "confidence": verdicts.max(1).round(5),
        **{
            f"p_{name}": column
            for name, column in zip(head.classes, verdicts.T.round(5), strict=True)
        },
        **{
            f"{name}_blocks": (outputs.argmax(-1) == head.classes.index(name)).sum(1)
            for name in head.sought
        },
    }


def _costs(
    folder: RunFolder, module: HeadsModule, data: PhotoDataModule[Any], val: Scored
) -> dict[str, Any]:
    history = folder.history()
    seconds, counted = (
        sum(row["seconds"] for row in history),
        [row for row in history if "images" in row],
    )
    images, timed = (sum(row[key] for row in counted) for key in ("images", "seconds"))
    return {
        "train/images": len(data.partition.train),
        "train/epochs": len(history),
        "train/steps": int(history[-1]["step"]) if history else 0,
        "train/seconds": seconds,
        "train/images_per_second": images / timed if timed else None,
        "model/parameters": sum(weights.numel() for weights in module.model.parameters()),
        "model/megabytes": folder.best.stat().st_size / 1e6,
        "model/images_per_second": len(val.truth(0)) / val.seconds,
    }
