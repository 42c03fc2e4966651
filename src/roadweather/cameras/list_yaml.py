"""Camera lists in YAML. Every value is text, so that a camera named `NO` or `010` stays so."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from roadweather.cameras.list_entry import KEYS, Entry, unknown_key
from roadweather.media.tables import as_text, read_limited
from roadweather.schema.errors import InputError
from roadweather.schema.secrets import host_and_port, is_evident_host, is_url, split_credentials

MAX_BYTES = 16 * 2**20
_NOTHING = ("", "null", "~")
_DEEPEST = 5  # an alias can also hold itself
_QUOTE_IT = "put the URL in quotes"
type _Pairs = dict[str, tuple[Node, Node]]


def read_yaml(file: Path) -> tuple[list[Entry], list[dict[str, Any]]]:
    """The cameras, and the rules under `alerts:`."""
    text = as_text(read_limited(file, MAX_BYTES), file)
    try:
        return _Document(file, text).read()
    except InputError as error:
        raise InputError(f"{file}{', ' if str(error).startswith('line') else ' '}{error}") from None
    except yaml.MarkedYAMLError as error:  # its own text would quote the line, password and all
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{file}, line {line}: not valid YAML; check the indentation (no tabs) and quotes"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{file} holds control characters: save it as UTF-8 text") from None


class _Document:
    def __init__(self, file: Path, text: str) -> None:
        self.file, self.lines = file, re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
        # The loader in C is ten times as fast, but refuses an empty value as in `{crop:}`.
        is_plain = yaml.__with_libyaml__ and not re.search(r"\w:[,\]}]", text)
        self.root = yaml.compose(text, yaml.CBaseLoader if is_plain else yaml.BaseLoader)

    def read(self) -> tuple[list[Entry], list[dict[str, Any]]]:
        cameras, alerts = self.root, None
        if isinstance(self.root, MappingNode):
            pairs = _pairs(self.root)
            sections = {key.strip().lower(): key for key in pairs}
            if "alerts" in sections and not _is_camera(pairs[sections["alerts"]][1]):
                alerts = pairs.pop(sections["alerts"])[1]
            cameras = MappingNode("", list(pairs.values()))
            if "cameras" in sections:
                cameras = pairs.pop(sections["cameras"])[1]
                for key, _ in pairs.values():
                    raise InputError(
                        f"line {_line(key)}: an entry beside `cameras:` and `alerts:`; "
                        "indent it under a camera"
                    )
        entries = list(self._entries(cameras))
        if not entries and alerts is None:
            raise InputError("needs `cameras:`, and under it `NAME: {source: URL}` for each")
        return entries, self._rules(alerts)

    def _rules(self, node: Node | None) -> list[dict[str, Any]]:
        if node is None or node.value in _NOTHING:
            return []
        rules = node.value if isinstance(node, SequenceNode) else [node]
        for rule in rules:
            if not isinstance(rule, MappingNode):
                raise InputError(f"line {_line(rule)}: `alerts:` needs a list of rules with keys")
        return [self._plain(rule) for rule in rules]

    def _entries(self, cameras: Node | None) -> Iterator[Entry]:
        if isinstance(cameras, MappingNode):
            for name, (key, node) in _pairs(cameras).items():
                yield self._entry(_line(key), node, {"name": name})
        elif isinstance(cameras, SequenceNode):
            for node in cameras.value:
                yield self._entry(_line(node), node, {})

    def _entry(self, line: int, node: Node, named: dict[str, str]) -> Entry:
        entry = Entry(f"{self.file}, line {line}")
        try:
            if isinstance(node, MappingNode):
                self._fill(entry.fields, node)
            elif node.value not in _NOTHING:
                entry.fields["source"] = self._plain(node)
        except InputError as error:
            entry.fault = str(error).removeprefix(f"line {line}: ")
        entry.fields |= named
        return entry

    def _fill(self, fields: dict[str, Any], mapping: MappingNode) -> None:
        for written, (place, node) in _pairs(mapping).items():
            key = written.strip().lower()
            key = "source" if key == "url" else key
            if key not in KEYS:
                # A mistyped line can turn a URL, or a password's tail after a comma, into a key.
                is_word = re.fullmatch(r"[a-z_ -]+", key) and node.value
                fault = unknown_key(key) if is_word else f"an unknown key; if in a URL, {_QUOTE_IT}"
                raise InputError(f"line {_line(place)}: {fault}")
            if node.value not in _NOTHING:
                if key in fields:
                    raise InputError(f"line {_line(place)} repeats '{key}'")
                fields[key] = self._plain(node)

    def _plain(self, node: Node, depth: int = 0) -> Any:
        if depth > _DEEPEST:
            raise InputError(f"line {_line(node)}: nested too deeply")
        if isinstance(node, MappingNode):
            return {key: self._plain(each, depth + 1) for key, (_, each) in _pairs(node).items()}
        if isinstance(node, SequenceNode):
            return [self._plain(each, depth + 1) for each in node.value]
        if is_url(node.value) and self._is_cut_short(node):
            raise InputError(f"line {_line(node)}: ` #` starts a comment in a login; {_QUOTE_IT}")
        return node.value

    def _is_cut_short(self, node: Node) -> bool:
        """A comment may hold a mail address, so the URL must also look unfinished."""
        rest = self.lines[node.end_mark.line][node.end_mark.column :] if node.end_mark else ""
        if getattr(node, "style", None) or not (comment := re.match(r"\s+#(\s?).*@", rest)):
            return False
        if not (found := host_and_port(node.value)):
            return True
        has_path = split_credentials(node.value)[0].count("/") > 2
        return is_evident_host(found[0]) + has_path + bool(comment[1]) < 2


def _pairs(mapping: MappingNode, depth: int = 0) -> _Pairs:
    """Each key's node and value, with what `<<` merges in."""
    own: _Pairs = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise InputError(f"line {_line(key)}: a key must be plain text")
        if key.value in own:
            what = f"'{key.value}'" if re.fullmatch(r"[\w .-]+", key.value) else "a name"
            raise InputError(f"line {_line(key)} repeats {what}")
        own[key.value] = key, value
    if "<<" not in own:
        return own
    key, merged = own.pop("<<")
    spelt = {name.strip().lower() for name in own}
    for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
        if not isinstance(other, MappingNode) or depth > 10 * _DEEPEST:
            raise InputError(f"line {_line(key)}: `<<` needs the alias of another camera")
        pairs = _pairs(other, depth + 1)
        own = {name: pair for name, pair in pairs.items() if name.lower() not in spelt} | own
    return own


def _is_camera(node: Node) -> bool:
    """Without `cameras:` above them, one of them can be named `alerts`."""
    if isinstance(node, MappingNode):
        return any(key.lower() in ("source", "url") for key in _pairs(node))
    return isinstance(node, ScalarNode) and is_url(node.value)


def _line(node: Node) -> int:
    return node.start_mark.line + 1 if node.start_mark else 1
