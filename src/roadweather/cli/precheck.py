"""The mistakes that can be named at once, before torch takes seconds to load."""

from typing import Any

from roadweather.core.errors import checking
from roadweather.data.settings import FogSettings, FolderSettings, require_root
from roadweather.training.settings import RunSettings

_DATA_SETTINGS = {"FolderData": FolderSettings, "FoggedData": FogSettings}


def precheck(config: dict[str, Any]) -> None:
    with checking(""):
        RunSettings(**config)
    data = dict(config["data"])
    if kind := _DATA_SETTINGS.get(data.pop("_target_").rpartition(".")[2]):
        with checking("data"):
            settings = kind(**data)
        if not settings.demo:
            require_root(settings)
