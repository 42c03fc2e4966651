"""What a model's name on the command line stands for."""

import os
from pathlib import Path

from roadweather.core.errors import InputError
from roadweather.core.run_folder import RunFolder

SHIPPED = {
    name: Path(__file__).parents[1] / "models" / f"{name}.onnx" for name in ("weather", "fog")
}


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


def needs_export(path: Path) -> bool:
    folder = RunFolder(path)
    return folder.status == "done" and not folder.model.exists()
