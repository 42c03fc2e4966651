"""Which of a trained model's heads a user's labels teach, and which they replace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roadweather.data.labels import head_for
from roadweather.media.label_cells import Label
from roadweather.media.label_table import plain
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import find_class, normalise

UNNAMED = "label"
"""Stands for class folders too. Such labels go where their classes fit."""


@dataclass
class HeadPlan:
    heads: list[Head]
    """Of the fine-tuned model. At first, those of the starting model."""
    class_map: Mapping[str, str] = field(default_factory=dict)
    taught: dict[str, list[int]] = field(default_factory=dict)
    """For each head that learns, its columns. The first that has a label for a photo counts."""
    new: set[str] = field(default_factory=set)

    def add(
        self, column: int, name: str, labels: Sequence[Label], classes: list[str] | None = None
    ) -> list[str]:
        """Find or make the heads that learn a column. `classes` are exactly those to have."""
        words = {
            normalise(self.class_map.get(label, label))
            for label in classes or labels
            if isinstance(label, str)
        }
        named = named_head(self.heads, name)
        is_unnamed = plain(name) == UNNAMED and words and not named
        found = [
            head
            for head in (self.heads if is_unnamed else filter(None, [named]))
            if _fits(head, words) and classes in (None, getattr(head, "classes", None))
        ]
        if found:
            # `clear` is a class of one head and a synonym in another. Rows must follow it too.
            best = max(found, key=lambda head: len(words & {*getattr(head, "classes", ())}))
            names = [head.name for head in found if head is best or head is self.heads[0]]
        else:
            old = self._closest(words) if is_unnamed else named
            head = head_for(old.name if old else name, classes or labels, self.class_map)
            self._put(head, old)
            names = [head.name]
        for each in names:
            self.taught.setdefault(each, []).append(column)
        return names

    def put_first(self, name: str) -> None:
        """The first head gives a row its fields."""
        self.heads.sort(key=lambda head: head.name != name or getattr(head, "screens", False))

    def _closest(self, words: set[str]) -> Head | None:
        """The head that classes of the user's own replace, if any is close to them or is first."""
        free = [h for h in self.heads if h.name not in self.taught and self._is_replaceable(h)]
        first = next(filter(self._is_replaceable, self.heads), None)
        closest = max(free, key=lambda head: _known(head, words), default=None)
        return closest if closest and (_known(closest, words) or closest is first) else None

    def _is_replaceable(self, head: Head) -> bool:
        """The others rely on a head that screens, and on the grid of a head by block."""
        is_relied_on = isinstance(head, Choice) and (head.screens or head.grid)
        return isinstance(head, Choice) and (not is_relied_on or len(self.heads) == 1)

    def _put(self, head: Head, old: Head | None) -> None:
        if old and not (isinstance(head, Choice) and self._is_replaceable(old)):
            wanted = ", ".join(old.classes) if isinstance(old, Choice) else "numbers"
            given = ", ".join(head.classes) if isinstance(head, Choice) else "numbers"
            raise InputError(
                f"the head {old.name} takes {wanted}, but its labels are {given}: map them with "
                "+data.class_map.LABEL=CLASS, or rename the column and list it in data.heads"
            )
        self.heads = [head if each is old else each for each in self.heads] + [head] * (not old)
        self.new.add(head.name)


def named_head(heads: Sequence[Head], column: str) -> Head | None:
    """A quantity's column may carry its unit, as `visibility_m` does."""
    for head in heads:
        unit = getattr(head, "unit", None) or ""
        if plain(column) in (plain(head.name + ending) for ending in ("", unit, unit[:1])):
            return head
    return None


def _fits(head: Head, words: set[str]) -> bool:
    return not words if isinstance(head, Quantity) else 0 < _known(head, words) == len(words)


def _known(head: Head, words: set[str]) -> int:
    return sum(bool(find_class(word, getattr(head, "classes", []))) for word in words)
