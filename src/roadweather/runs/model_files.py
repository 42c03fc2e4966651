"""What a model's name on the command line stands for."""

import hashlib
import os
from pathlib import Path

from roadweather.runs.folder import RunFolder
from roadweather.schema.errors import InputError
from roadweather.schema.storage import cache_folder

_FOLDER = Path(__file__).parents[1] / "models"
_HEADS_OF_ROAD = ("weather", "fog")
SHIPPED = {
    "road": _FOLDER / "road.onnx",
    "road-large": _FOLDER / "road-large.onnx",
    **dict.fromkeys(_HEADS_OF_ROAD, _FOLDER / "road.onnx"),
}
"""The package's file for each name."""
THIN = ("road-large",)
"""Their files lack the backbone."""


def head_of(model: str | os.PathLike[str]) -> str | None:
    """The one head that a name stands for, or None where it means the whole model."""
    return model if isinstance(model, str) and model in _HEADS_OF_ROAD else None


def onnx_file(model: str | os.PathLike[str]) -> Path:
    """Of a shipped model's name, a run folder or an ONNX file. It may fetch a backbone."""
    if isinstance(model, str) and model in THIN:
        if not (joined := joined_file(model)).exists():
            from roadweather.runs.thin_models import add_backbone_once

            add_backbone_once(SHIPPED[model], joined)
        return joined
    path = SHIPPED.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if needs_export(path) or path.suffix == ".ckpt":
        raise InputError(f"{path} is not exported yet: run `roadweather export` on it")
    file = RunFolder(path).model if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"there is no model at {path}; "
            f"give {', '.join(SHIPPED)}, a finished run folder or an ONNX file"
        )
    return file


def joined_file(name: str) -> Path:
    """Where a thin model is kept with its backbone. Another release's heads get another file."""
    version = hashlib.sha256(SHIPPED[name].read_bytes()).hexdigest()[:16]
    return cache_folder("models") / f"{name}-{version}.onnx"


def weights_file(model: str) -> Path:
    """Like `onnx_file`, for training, which can also start from a checkpoint."""
    path = Path(model)
    if model not in SHIPPED and (path.is_dir() or path.suffix == ".ckpt"):
        return RunFolder(path).best if path.is_dir() else path
    return onnx_file(model)


def needs_export(path: Path) -> bool:
    folder = RunFolder(path)
    return folder.status == "done" and not folder.model.exists()
