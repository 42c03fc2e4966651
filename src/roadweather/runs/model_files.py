"""What a model's name on the command line stands for."""

import os
from pathlib import Path

from roadweather.runs.folder import RunFolder
from roadweather.schema.errors import InputError

SHIPPED = {
    name: Path(__file__).parents[1] / "models" / f"{name}.onnx" for name in ("weather", "fog")
}


def head_of(model: str | os.PathLike[str]) -> str | None:
    """The one head that a name stands for, or None where it means the whole model."""
    return model if isinstance(model, str) and model in ("weather", "fog") else None


def onnx_file(model: str | os.PathLike[str]) -> Path:
    """Of a shipped model's name, a run folder or an ONNX file."""
    path = SHIPPED.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if needs_export(path) or path.suffix == ".ckpt":
        raise InputError(f"{path} is not exported yet: run `roadweather export` on it")
    file = RunFolder(path).model if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"there is no model at {path}; give weather, fog, a finished run folder or an ONNX file"
        )
    return file


def weights_file(model: str) -> Path:
    """The same for training, which can also start from a checkpoint."""
    path = Path(model)
    if model not in SHIPPED and (path.is_dir() or path.suffix == ".ckpt"):
        return RunFolder(path).best if path.is_dir() else path
    return onnx_file(model)


def needs_export(path: Path) -> bool:
    folder = RunFolder(path)
    return folder.status == "done" and not folder.model.exists()
