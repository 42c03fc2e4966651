"""How class and split names are spelt and matched."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from roadweather.schema.errors import InputError

_INVISIBLE = re.compile("[\x00\u200b\ufeff]")  # left by exports and by pasting
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
SYNONYMS = (
    ("foggy", "fog"),
    ("rainy", "rain"),
    ("snowy", "snow"),
    ("sunny", "clear", "sun", "cloudy"),  # the paper's name for no adverse weather
)
CONDITIONS = {name for group in SYNONYMS for name in group} | {"wet", "dry", "icy"}


def normalise(name: str) -> str:
    """One spelling, whatever the letter case, spacing or Unicode form (macOS decomposes)."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).lower().split())


def find_class(label: str, classes: Sequence[str]) -> str | None:
    """The class that `label` stands for, by its own name or a synonym."""
    wanted, spelt = normalise(label), {normalise(name): name for name in classes}
    synonyms = next((group for group in SYNONYMS if wanted in group), ())
    return next((spelt[name] for name in (wanted, *synonyms) if name in spelt), None)


def match_class(label: str, classes: Sequence[str], class_map: Mapping[str, str]) -> str:
    """As `find_class`, but the user's map comes first, and no match is an error."""
    wanted = normalise(class_map.get(label, label))
    if found := find_class(wanted, classes):
        return found
    raise InputError(
        f"the label '{wanted}' is none of the classes {', '.join(classes)}; "
        "map it to one (eval: --map LABEL=CLASS; train: +data.class_map.LABEL=CLASS)"
    )


def fog_class(classes: Sequence[str]) -> str | None:
    """A camera's baseline corrects it, and its state is quick to come and slow to go."""
    return find_class("foggy", classes)
