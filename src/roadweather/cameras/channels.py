"""Which heads of which models a camera follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from roadweather.cameras.camera import Camera
from roadweather.cameras.states import StateTracker
from roadweather.inference.predictor import Predictor
from roadweather.schema.bands import EVEN_ODDS
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import fog_class
from roadweather.schema.prediction import Answer
from roadweather.schema.road import HEADS


@dataclass(frozen=True)
class Channel:
    """One head of one model, whose state is a class or a band."""

    name: str
    predictor: Predictor
    head: Head

    def tracker(self, camera: Camera) -> StateTracker:
        head = self.head
        bar = head.min_confidence if isinstance(head, Choice) else EVEN_ODDS
        bar = bar if camera.min_confidence is None else camera.min_confidence
        return StateTracker(camera.hold, bar, alarm=fog_class(head.labels))

    def details(self, answer: Answer) -> dict[str, Any]:
        """What an event tells of a frame: a quantity's value, or where a class was found."""
        if not isinstance(head := self.head, Choice):
            return {head.unit or "value": answer.value, "low": answer.low, "high": answer.high}
        if not (blocks := answer.blocks):
            return {}
        found = sum(block.label in head.sought for block in blocks)
        return {f"{head.name}_share": round(found / len(blocks), 3)} | {
            f"{name}_blocks": [[block.row, block.column] for block in blocks if block.label == name]
            for name in head.sought
        }


class Models:
    """The command's models, and those that single cameras name. Each is opened once."""

    def __init__(
        self, predictors: Sequence[Predictor], open_model: Callable[[str], Predictor] = Predictor
    ) -> None:
        self._given, self._open = predictors, open_model
        self._opened = {predictor.name: predictor for predictor in predictors}
        self._channels: dict[tuple[str, ...], list[Channel]] = {}

    def channels(self, camera: Camera) -> list[Channel]:
        """It may open a model, which takes a while."""
        names = camera.models or tuple(predictor.name for predictor in self._given)
        if names not in self._channels:
            self._channels[names] = _named([self._find(name) for name in dict.fromkeys(names)])
        channels = self._channels[names]
        if any(each.head.grid and (camera.quorum or 0) > each.head.blocks for each in channels):
            raise InputError("quorum is more than the model's blocks")
        return channels

    def _find(self, name: str) -> tuple[Predictor, list[Head]]:
        """A head's name means that head of the command's models, or else of `road`."""
        if all(predictor.name != name for predictor in self._given):
            for predictor in self._given:
                if heads := [head for head in predictor.card.heads if head.name == name]:
                    return predictor, heads
            if any(head.name == name for head in HEADS):
                road = self._model("road")
                return road, [head for head in road.card.heads if head.name == name]
        predictor = self._model(name)
        return predictor, list(predictor.card.heads)

    def _model(self, name: str) -> Predictor:
        if name not in self._opened:
            self._opened[name] = self._open(name)
        return self._opened[name]


def _named(chosen: Sequence[tuple[Predictor, list[Head]]]) -> list[Channel]:
    """A model with one head gives its own name. Otherwise the head does, unless that is taken."""
    channels: list[Channel] = []
    taken = {predictor.name for predictor, _ in chosen}
    for predictor, heads in chosen:
        if not any(head.labels for head in heads):
            raise InputError(f"{predictor.name} has no classes, which a camera's states need")
        for head in (head for head in heads if head.labels):
            if any(each.predictor is predictor and each.head is head for each in channels):
                continue
            name = predictor.name
            if len(predictor.card.heads) > 1:
                name = f"{name}:{head.name}" if head.name in taken else head.name
            taken.add(name)
            channels.append(Channel(name, predictor, head))
    return channels
