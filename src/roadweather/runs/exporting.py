"""`roadweather export`: a run folder or checkpoint as one ONNX file."""

import platform
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import onnx

from roadweather.nets.network import is_ours
from roadweather.runs.assembly import build_data
from roadweather.runs.folder import RunFolder
from roadweather.runs.targets import admit
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.storage import write_bytes
from roadweather.training.checkpoints import read_checkpoint
from roadweather.training.export import export, to_onnx
from roadweather.training.modules import HeadsModule


def export_run(run: Path, target: Path | None, judge: Any = None) -> Path:
    """With a `quantise.Judge`, in int8."""
    if judge and not find_spec("onnxruntime"):
        raise InputError(
            "--int8 needs ONNX Runtime, which has no build for "
            f"Python {platform.python_version()}; use Python 3.14"
        )
    folder = RunFolder(run.absolute().parent.parent if run.suffix == ".ckpt" else run)
    checkpoint = run if run.is_file() else folder.best
    is_best = checkpoint.absolute() == folder.best.absolute()
    if target is None:
        if not is_best:
            raise InputError("give -o FILE to export a checkpoint that is not a run's best")
        target = folder.path / "model-int8.onnx" if judge else folder.model
    card = Card.from_dict(read_checkpoint(checkpoint)["card"], checkpoint)
    # Each validation calibrates on `val`. Any other choice is applied at the run's end.
    calibration = [
        card.config.get(f"calibration.{key}") for key in ("split", "fit_threshold", "answered")
    ]
    is_pending = card.config and not card.scores and calibration != ["val", False, 0.93]
    if (run.is_dir() and folder.status != "done") or is_pending:
        raise InputError(
            f"{run} is not finished, and so not calibrated; continue it with "
            f"`roadweather train resume={folder.path}`, then export the run"
        )
    # The user's own network cannot be rebuilt, but its run has exported it.
    exported = (
        folder.model if is_best and not is_ours(card.network) and folder.model.exists() else None
    )
    model = None if exported else HeadsModule.load_from_checkpoint(checkpoint).model
    if judge:
        from roadweather.training.quantise import export_int8

        config = folder.config()
        admit(config["data"], (), ())
        data = build_data(config["data"], config["seed"])
        if data.card.dataset["hash"] != card.dataset["hash"]:
            raise InputError(
                "the run's photos have changed, so int8 cannot be checked on its validation split"
            )
        graph = (
            to_onnx(model, fold=True)
            if model
            else onnx.load(folder.model, load_external_data=False)
        )
        export_int8(graph, card, data, target, judge)
    elif model:
        export(model, target, card.config.get("export") or "fp32")
    else:
        write_bytes(target, folder.model.read_bytes())
    return target
