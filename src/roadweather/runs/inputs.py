"""What a run is made from besides its config, by content: photos, weights and code."""

import ast
import hashlib
import os
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roadweather.data.base import PhotoDataModule
from roadweather.media.fingerprints import digest
from roadweather.runs.job import Job
from roadweather.runs.model_files import weights_file
from roadweather.runs.targets import maker, targets_in
from roadweather.runs.teaching import teacher_identity
from roadweather.schema.keys import flatten

# Their releases are recorded, but a new one does not make a finished job stale.
_FRAMEWORKS = ("roadweather", "torch", "torchvision", "timm", "pytorch_lightning")
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def run_inputs(job: Job, data: PhotoDataModule[Any], has_weights: bool) -> dict[str, str]:
    """A run that goes on from weights of its own needs only the same photos."""
    inputs = {"photos": data.card.dataset["hash"], "split": data.partition.digest}
    if has_weights:
        return inputs
    settings = job.settings
    if settings.init:
        inputs["starting weights"] = digest(weights_file(settings.init))
    if settings.teacher.name:
        inputs["teacher"] = teacher_identity(settings.teacher.name)
    shaping = {key: node for key, node in job.config.items() if key != "logger"}
    # A network of the user's may load weights from a file that its config names.
    for key, value in flatten(settings.model, "model.").items():
        if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (never raises)
            inputs[key] = digest(Path(value))
    return inputs | {"code": code_digest(targets_in(shaping))}


def code_digest(targets: set[str]) -> str:
    """Of the networks and of the user's own classes, with the modules that they import.

    Comments, docstrings and layout do not count.
    """
    seen: dict[str, str] = {}
    waiting = [
        (module, target)
        for target in sorted(targets)
        for module in (_defining_module(target), target.rpartition(".")[0])
    ]
    while waiting:
        name, target = waiting.pop()
        if name not in seen and (file := _source_file(name)) and _is_followed(name, file, target):
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            seen[name], imports = _read_module(file.read_bytes(), package)
            waiting += [(imported, target) for imported in imports]
    return hashlib.sha256(repr(sorted(seen.items())).encode()).hexdigest()[:16]


def _defining_module(target: str) -> str:
    return maker({"_target_": target}, "_target_").func.__module__


def _source_file(module: str) -> Path | None:
    """Found without importing it: some modules are imported only when a function runs."""
    top, *rest = module.split(".")
    if top == "__main__" or not top or not (spec := find_spec(top)):
        return None
    places = [Path(folder, *rest) for folder in spec.submodule_search_locations or []]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    files += [] if rest else [Path(spec.origin or "")]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)


def _is_followed(module: str, file: Path, target: str) -> bool:
    package = module.partition(".")[0]
    if package in _FRAMEWORKS:
        return module.startswith("roadweather.nets.")
    is_installed = any(file.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
    return package == target.partition(".")[0] or not is_installed


@lru_cache(maxsize=256)
def _read_module(source: bytes, package: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_docstring(line)]
    return ast.unparse(tree), list(_imports(tree, package))


def _is_docstring(line: ast.AST) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = (
                package.split(".")[: len(package.split(".")) + 1 - node.level] if node.level else []
            )
            module = ".".join(filter(None, [*parents, node.module]))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
