"""`roadweather export`: where training's exporter meets the runtime that judges its result."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roadweather.core.blocks import vote
from roadweather.core.errors import InputError
from roadweather.core.images import Frame
from roadweather.core.parallel import ordered_map
from roadweather.core.run_folder import RunFolder
from roadweather.training.checkpoints import load_classifier
from roadweather.training.export import export


def export_run(run: Path, target: Path | None, int8: bool) -> Path:
    folder = RunFolder(run.parents[1] if run.suffix == ".ckpt" and len(run.parents) > 1 else run)
    checkpoint = run if run.is_file() else folder.best
    if target is None:
        if checkpoint != folder.best:
            raise InputError("give -o FILE to export a checkpoint that is not a run's best")
        target = folder.path / "model-int8.onnx" if int8 else folder.model
    if target.suffix != ".onnx":
        raise InputError(f"{target} should end in .onnx")
    classifier = load_classifier(checkpoint)
    if run.is_dir() and folder.status != "done":
        raise InputError(
            f"{run} is not finished; continue it with `roadweather train resume={run}`"
        )
    if not int8:
        export(classifier, target, classifier.card.config.get("export") or "fp32")
        return target

    from roadweather.training.quantise import export_int8
    from roadweather.training.run import build_data

    data = build_data(folder.config())
    if data.identity["hash"] != classifier.card.dataset["hash"]:
        raise InputError(
            "the run's photos have changed, so int8 cannot be checked on its validation split"
        )
    export_int8(classifier, data, target, _judge)
    return target


def _judge(model: Path, frames: Iterable[Frame]) -> np.ndarray:
    from roadweather.inference.runtime import Runtime

    runtime = Runtime(model)
    return vote(np.array(list(ordered_map(runtime, frames))), runtime.card.quorum).argmax(axis=1)
