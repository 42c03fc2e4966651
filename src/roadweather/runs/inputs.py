"""What a run is made from besides its config, by content: photos, weights and code."""

import ast
import hashlib
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from roadweather.data.base import PhotoDataModule
from roadweather.media.fingerprints import digest
from roadweather.runs.job import Job
from roadweather.runs.model_files import weights_file
from roadweather.runs.targets import targets_in
from roadweather.training.teacher_features import teacher_identity

# Their releases are recorded, but a new one does not make a finished job stale.
_FRAMEWORKS = ("roadweather", "torch", "torchvision", "timm", "pytorch_lightning")
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def run_inputs(job: Job, data: PhotoDataModule[Any]) -> dict[str, str]:
    """A resumed run goes on from its checkpoint, and so needs only the same photos."""
    inputs = {"photos": data.card.dataset["hash"], "split": data.partition.digest}
    if job.is_resumed:
        return inputs
    settings = job.settings
    if settings.init:
        inputs["starting weights"] = digest(weights_file(settings.init))
    if settings.teacher.name:
        inputs["teacher"] = teacher_identity(settings.teacher.name)
    shaping = {key: node for key, node in job.config.items() if key != "logger"}
    return inputs | {"code": code_digest(targets_in(shaping))}


def code_digest(targets: set[str]) -> str:
    """Of the networks and of the user's own classes, with the modules that they import.

    Comments, docstrings and layout do not count.
    """
    seen: dict[str, str] = {}
    waiting = [(pkgutil.resolve_name(target).__module__, target) for target in sorted(targets)]
    while waiting:
        name, target = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in seen or not (file and file.endswith(".py") and _is_followed(name, file, target)):
            continue
        seen[name], imports = _read_module(Path(file).read_bytes(), sys.modules[name].__package__)
        waiting += [(imported, target) for imported in imports]
    return hashlib.sha256(repr(sorted(seen.items())).encode()).hexdigest()[:16]


def _is_followed(module: str, file: str, target: str) -> bool:
    package = module.partition(".")[0]
    if package in _FRAMEWORKS:
        return module.startswith("roadweather.nets.")
    is_installed = any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
    return package == target.partition(".")[0] or not is_installed


@lru_cache(maxsize=256)
def _read_module(source: bytes, package: str | None) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_docstring(line)]
    return ast.unparse(tree), list(_imports(tree, package or ""))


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
