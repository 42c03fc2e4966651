"""How class and split names are spelt and matched."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from roadweather.core.errors import InputError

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


def normalise(name: str) -> str:
    """One spelling, whatever the letter case, spacing or Unicode form (macOS decomposes)."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).lower().split())


def match_class(label: str, classes: Sequence[str], class_map: Mapping[str, str]) -> str:
    """The class that `label` stands for: by the user's map, its own name or a synonym."""
    wanted = normalise(class_map.get(label, label))
    synonyms = next((group for group in SYNONYMS if wanted in group), ())
    for name in (wanted, *synonyms):
        if name in classes:
            return name
    raise InputError(
        f"the label '{wanted}' is none of the classes {', '.join(classes)}; "
        "map it to one (eval: --map LABEL=CLASS; train: +data.class_map.LABEL=CLASS)"
    )
