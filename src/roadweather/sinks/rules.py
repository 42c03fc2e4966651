"""The `alerts:` of a camera file."""

import fnmatch
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Any

from roadweather.schema.errors import InputError
from roadweather.schema.secrets import masked
from roadweather.schema.text import printable
from roadweather.sinks.addresses import target_for
from roadweather.sinks.target import Target

_KEYS = ("name", "cameras", "groups", "head", "states", "for", "quiet", "all_clear", "notify")
_UNITS = {
    **dict.fromkeys(["", "s", "sec", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_ANSWERS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    is_named: bool
    cameras: frozenset[str]
    groups: frozenset[str]
    head: str
    states: frozenset[str]
    lasting: float
    quiet: float
    all_clear: bool
    targets: tuple[Target, ...]
    pattern: re.Pattern[str] | None = None

    def among(self, names: Container[str]) -> Rule:
        """With its globs compiled. A camera's own name is no glob, whatever signs it has."""
        globs = [each for each in self.cameras if each not in names and re.search(r"[*?\[]", each)]
        pattern = re.compile("|".join(map(fnmatch.translate, globs))) if globs else None
        return replace(self, pattern=pattern)

    def covers(self, camera: str, group: str | None) -> bool:
        if camera in self.cameras or group in self.groups or not (self.cameras or self.groups):
            return True
        return bool(self.pattern and self.pattern.match(camera))


def read_rules(raw: Iterable[Any]) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for number, entry in enumerate(raw, 1):
        try:
            rule = _rule(entry, f"rule {number}")
            if rule.name in rules:
                raise InputError("an earlier rule has the same name")
        except InputError as error:
            raise InputError(printable(f"alerts, rule {number}: {error}")) from None
        rules[rule.name] = rule
    return list(rules.values())


def seconds_in(text: str) -> float | None:
    """Of a span such as `90`, `5 min` or `2h`."""
    span = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]*)", text.strip())
    return float(span[1]) * _UNITS[span[2]] if span and span[2] in _UNITS else None


def _rule(entry: Any, default_name: str) -> Rule:
    if not isinstance(entry, dict):
        raise InputError("it needs keys, such as head, states and notify")
    for key in entry:
        if key not in _KEYS:
            # A mistyped line can turn a whole URL into a key.
            shown = f" '{key}'" if re.fullmatch(r"[a-zA-Z_ -]{1,20}", str(key)) else ""
            raise InputError(f"unknown key{shown}; the keys are {', '.join(_KEYS)}")
    for key in ("head", "states", "notify"):
        if key not in entry:
            raise InputError(f"{key} is missing")
    name = masked(_one(entry, "name", default_name))
    if (all_clear := _ANSWERS.get(_one(entry, "all_clear", "true").lower())) is None:
        raise InputError("all_clear must be true or false")
    return Rule(
        name=name,
        is_named="name" in entry,
        cameras=frozenset(_texts(entry, "cameras")),
        groups=frozenset(_texts(entry, "groups")),
        head=_one(entry, "head", ""),
        states=frozenset(_texts(entry, "states")),
        lasting=_span(entry, "for"),
        quiet=_span(entry, "quiet"),
        all_clear=all_clear,
        targets=tuple(_target(url, name, at) for at, url in enumerate(_texts(entry, "notify"), 1)),
    )


def _target(url: str, rule: str, number: int) -> Target:
    try:
        return target_for(url, f"{rule}, target {number} ({url.partition('://')[0].lower()})")
    except InputError as error:
        raise InputError(f"target {number} of notify {error}") from None


def _texts(entry: dict[str, Any], key: str) -> list[str]:
    if key not in entry:
        return []
    values = entry[key] if isinstance(entry[key], list) else [entry[key]]
    if any(isinstance(value, dict | list) for value in values):
        raise InputError(f"{key} must be text or a list of texts; put quotes around each")
    texts = ["" if value is None else str(value).strip() for value in values]
    if not texts or not all(texts):
        raise InputError(f"{key} is empty")
    return texts


def _one(entry: dict[str, Any], key: str, default: str) -> str:
    first, *others = _texts(entry, key) or [default]
    if others:
        raise InputError(f"{key} takes one value")
    return first


def _span(entry: dict[str, Any], key: str) -> float:
    if (seconds := seconds_in(_one(entry, key, "0"))) is None:
        raise InputError(f"{key} must be a time such as 90s, 5m, 2h or 1d")
    return seconds
