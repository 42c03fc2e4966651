"""`init.json`: what a run knows of the model that it started from."""

from dataclasses import asdict, dataclass, field

from roadweather.runs.folder import RunFolder
from roadweather.schema.errors import InputError
from roadweather.schema.storage import read_json, write_json


@dataclass
class Origin:
    """The run folder keeps it, so that resuming does not need the starting model."""

    trained_on: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    memory: str = ""
    notes: list[str] = field(default_factory=list)
    """Sentences for the summary, on what became of the model's heads."""


def remember(origin: Origin, folder: RunFolder) -> None:
    if origin != Origin():
        write_json(folder.origin_file, asdict(origin))
    else:  # it may be left from a run that failed before its first epoch
        folder.origin_file.unlink(missing_ok=True)


def recall(folder: RunFolder) -> Origin:
    try:
        return Origin(**read_json(folder.origin_file)) if folder.origin_file.exists() else Origin()
    except TypeError:
        raise InputError(f"{folder.origin_file} is damaged") from None
