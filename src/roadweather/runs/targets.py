"""Building what a `_target_` names, and deciding which targets may be built.

What the user names is trusted. What a stored file names is not, unless it is built in.
"""

import inspect
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hydra.errors import HydraException
from hydra.utils import instantiate

from roadweather.runs.overrides import escaped
from roadweather.schema.errors import InputError, checking

_BUILT_IN = re.compile(
    r"roadweather\.([A-Z]\w+DataModule|training\.losses\.FocalLoss|runs\.tracking\.wandb_logger)"
    r"|roadweather\.training\.schedules\.(constant|step|one_cycle)"
    r"|torch\.(optim\.(lr_scheduler\.)?[A-Z]\w+|nn\.[A-Z]\w+Loss)"
    r"|pytorch_lightning\.(callbacks\.[A-Z]\w+|loggers\.(CSV|TensorBoard)Logger)"
)


def targets_in(node: Any) -> set[str]:
    if isinstance(node, Mapping):
        own = {str(node["_target_"])} if "_target_" in node else set()
        return own.union(*map(targets_in, node.values()))
    return set().union(*map(targets_in, node)) if isinstance(node, list | tuple) else set()


def targets_in_folder(folder: Path) -> set[str]:
    texts = (file.read_text(errors="replace") for file in folder.rglob("*.yaml"))
    return {target for text in texts for target in re.findall(r"_target_:\s*[\"']?([\w.]+)", text)}


def admit(config: Mapping[str, Any], named: Collection[str], folders: Iterable[Path]) -> None:
    """Refuse the targets that the user has not `named`, and find the modules of the others."""
    for target in sorted(targets_in(config)):
        if target in named:
            _make_importable(target.partition(".")[0], folders)
        elif not (_BUILT_IN.fullmatch(target) or _is_our_network(target)):
            raise InputError(
                f"the stored config names the code {target}, which is not run unasked. If you "
                "trust it, repeat the --config-dir or the _target_= that it was trained with"
            )


def maker(node: Mapping[str, Any], section: str) -> Any:
    """The target of an admitted node, with the node's arguments bound."""
    if "_target_" not in node:
        raise InputError(f"{section} needs a _target_")
    try:
        with checking(section):
            bound = instantiate(
                _literal({**node, "_partial_": True}),
                _convert_="all",
                _execution_whitelist_=sorted(targets_in(node)),
            )
        # Hydra's own partial would check the whitelist again, by the defining module's name.
        return partial(bound.func, *bound.args, **bound.keywords)
    except HydraException as error:
        cause = str(error).partition("Are you sure")[0].partition("full_key")[0]
        raise InputError(f"{section}: {' '.join(cause.split())}") from None


def build(node: Mapping[str, Any], section: str, **offered: Any) -> Any:
    """The target also gets those of `offered` that it has a parameter for and the node lacks."""
    make = maker(node, section)
    with checking(section):
        return make(**accepted(make, offered))


def accepted(make: Any, offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(make.func).parameters.keys() - make.keywords.keys()
    return {key: value for key, value in offered.items() if key in parameters}


def members(node: Mapping[str, Any] | None, section: str) -> dict[str, Mapping[str, Any]]:
    """Of a group that holds several things by name, and maybe one more at its top."""
    named = {
        f"{section}.{key}": value
        for key, value in (node or {}).items()
        if isinstance(value, Mapping) and "_target_" in value
    }
    rest = {key: value for key, value in (node or {}).items() if f"{section}.{key}" not in named}
    for key, value in rest.items():
        if value is not None and "_target_" not in rest:
            raise InputError(f"{section}.{key} would have no effect: it belongs to no _target_")
    return named | ({section: rest} if "_target_" in rest else {})


def _is_our_network(target: str) -> bool:
    if not target.startswith("roadweather.nets."):
        return False
    from roadweather.nets.network import is_ours  # torch is slow to import

    return is_ours({"_target_": target})


def _make_importable(package: str, folders: Iterable[Path]) -> None:
    """An installed command does not look beside the user's files, as `python` would."""
    if package.isidentifier() and package not in sys.modules and find_spec(package) is None:
        found = (folder for folder in map(str, folders) if PathFinder.find_spec(package, [folder]))
        sys.path += list(found)[:1]


def _literal(value: Any) -> Any:
    """The config is resolved already: a `${` in it is part of a name."""
    if isinstance(value, Mapping):
        return {key: _literal(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return escaped(value) if isinstance(value, str) else value
