"""A camera's own baseline: how foggy its clearest hours look to the model.

A veiled lens, or a view that is mostly pale sky, makes a model see some fog in every frame. What
is left of it in the camera's clearest hours is not weather, so it is taken off later frames.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Self

import numpy as np

from roadweather.schema.errors import InputError, NewerFormatError, checking
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import fog_class

FORMAT_VERSION = 1

# An amount of fog is the log-odds of the class `foggy`.
_DENSE = 3.0  # an hour with more is real fog, however long it lasts
_CLEAR = -2.0  # a camera whose clearest hours have no more needs no correction
_CLEAR_METRES = 10_000  # the same for visibility
_ALIKE = 2.0  # a day whose clearest hour has this much more than another day's never cleared
_DAYS = 28  # remembered; a thin fog would have to outlast them to look normal
_DAYS_TO_TRUST = 4  # the correction grows over these, since the first may all be hazy

type _Outputs = dict[str, np.ndarray]


@dataclass
class _StoredHistory:
    hour: int
    frames: int
    mean: list[float]
    days: list[list[float]]
    day_began: int


@dataclass
class _Stored:
    format_version: int
    heads: dict[str, int]
    """The blocks of each, in the order of a reading."""
    lights: dict[str, _StoredHistory]


class _History:
    """One camera by day, or by night. Means over hours make the frame rate irrelevant.

    A reading is the fog in the whole frame, and then a number for each block of each head.
    """

    def __init__(self, clear: np.ndarray, stored: _StoredHistory | None = None) -> None:
        stored = stored or _StoredHistory(0, 0, [], [], 0)
        self._clear = clear
        self._hour = stored.hour
        """The one in progress, counted from 1970."""
        self._frames = max(0, stored.frames) if stored.mean else 0
        self._mean = np.array(stored.mean)
        """The mean reading of that hour's frames."""
        self._days = np.array(stored.days).reshape(-1, 1 + len(clear))
        """The clearest hour of each day that had frames."""
        self._day_began = stored.day_began
        """A day is any 24 hours, so that one night's fog does not count as two days."""
        self.excess = self._find_excess()
        """How far the camera's reading in clear weather lies above `clear`."""

    def turn_to(self, hour: int) -> None:
        if hour != self._hour and self._frames:
            mean = self._mean.round(3)
            if not len(self._days) or abs(self._hour - self._day_began) >= 24:
                self._days, self._day_began = np.vstack([self._days[1 - _DAYS :], mean]), self._hour
            elif mean[0] < self._days[-1, 0]:
                self._days[-1] = mean
            self._frames, self._mean, self.excess = 0, np.zeros(0), self._find_excess()
        self._hour = hour

    def add(self, reading: np.ndarray) -> None:
        mean = self._mean if self._frames else reading
        self._frames += 1
        self._mean = mean + (reading - mean) / self._frames

    def stored(self) -> _StoredHistory:
        mean, days = self._mean.tolist(), self._days.tolist()
        return _StoredHistory(self._hour, self._frames, mean, days, self._day_began)

    def _find_excess(self) -> np.ndarray:
        days = self._days[self._days[:, 0] < _DENSE]
        if not len(days):
            return np.zeros_like(self._clear)
        normal = days[days[:, 0] <= days[:, 0].min() + _ALIKE].mean(axis=0)
        return (normal[1:] - self._clear).clip(0) * min(1, len(days) / _DAYS_TO_TRUST)


class CameraBaseline:
    """Corrects one camera's frames from its earlier ones. It only ever takes fog off."""

    def __init__(self, heads: Sequence[Head]) -> None:
        """`heads` are all those of the model's file."""
        choices = [head for head in heads if isinstance(head, Choice)]
        foggy = [head for head in choices if fog_class(head.classes)]
        if not foggy:
            raise InputError("a baseline corrects fog, and this model has no class foggy")
        self.heads = [head for head in heads if head in foggy or _is_visibility(head)]
        """Those that it corrects."""
        self._judge = max(foggy, key=lambda head: head.blocks)
        self._screens = [head for head in choices if head.screens]
        self._light = next((head for head in choices if head.name == "light"), None)
        self._sizes = {head.name: head.blocks for head in self.heads}
        levels = [_CLEAR if head in foggy else -math.log(_CLEAR_METRES) for head in self.heads]
        self._clear = np.repeat(levels, list(self._sizes.values()))
        lights = self._light.classes if self._light else ["any"]
        self._histories = {light: _History(self._clear) for light in lights}

    def update(self, time: datetime, outputs: _Outputs) -> _Outputs:
        """Correct a frame's `Predictor.outputs`, and learn from them for the hours to come.

        A frame that a head screens out is returned as it is, and teaches nothing.
        """
        reading = self._read(outputs)
        if self._is_screened(outputs) or not np.isfinite(reading).all():
            return outputs
        histories = list(self._histories.values())
        lights = self._light.vote(outputs[self._light.name]) if self._light else np.ones(1)
        for history in histories:
            history.turn_to(int(time.timestamp() // 3600))
        histories[lights.argmax()].add(reading)
        # At dusk the correction passes gradually from the day's to the night's.
        excess = lights @ [history.excess for history in histories]
        if not excess.any():
            return outputs
        by_head = np.split(excess, np.cumsum(list(self._sizes.values()))[:-1])
        return outputs | {
            head.name: _without(part, head, outputs[head.name])
            for head, part in zip(self.heads, by_head, strict=True)
            if part.any()
        }

    def shows_view(self, outputs: _Outputs) -> bool:
        """Whether a frame shows the scene by day and without dense fog, so that it can be known."""
        frame = self._judge.vote(outputs[self._judge.name])[None]
        light = self._light and self._light.classes[self._light.vote(outputs["light"]).argmax()]
        is_hidden = light == "night" or self._is_screened(outputs)
        return not is_hidden and bool(_fog(self._judge, frame)[0] < _DENSE)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. They hold only for the model whose outputs they came from."""
        lights = {light: vars(history.stored()) for light, history in self._histories.items()}
        return {"format_version": FORMAT_VERSION, "heads": dict(self._sizes), "lights": lights}

    @classmethod
    def from_dict(cls, stored: object, heads: Sequence[Head]) -> Self:
        found = stored.get("format_version") if isinstance(stored, dict) else None
        if isinstance(found, int) and found > FORMAT_VERSION:
            raise NewerFormatError(f"the baseline has format version {found}; upgrade roadweather")
        with checking("baseline"):
            state = _validator()(stored)
        baseline = cls(heads)
        histories = state.lights.values()
        widths = {len(reading) for each in histories for reading in each.days}
        widths |= {len(each.mean) for each in histories if each.mean}
        if (
            list(state.heads.items()) != list(baseline._sizes.items())
            or list(state.lights) != list(baseline._histories)
            or widths - {1 + len(baseline._clear)}
        ):
            raise InputError("the baseline is damaged, or is of a model with other heads")
        baseline._histories = {
            light: _History(baseline._clear, each) for light, each in state.lights.items()
        }
        return baseline

    def _is_screened(self, outputs: _Outputs) -> bool:
        return any(head.vote(outputs[head.name]).argmax() for head in self._screens)

    def _read(self, outputs: _Outputs) -> np.ndarray:
        frame = self._judge.vote(outputs[self._judge.name])[None]
        by_head = (_fog(head, outputs[head.name]) for head in self.heads)
        return np.concatenate([_fog(self._judge, frame), *by_head])


@cache
def _validator() -> Callable[[object], _Stored]:
    from pydantic import TypeAdapter  # `eval` need not wait for it

    return TypeAdapter(_Stored).validate_python


def _is_visibility(head: Head) -> bool:
    return isinstance(head, Quantity) and (head.name, head.unit) == ("visibility", "metres")


def _foggy(head: Choice) -> np.ndarray:
    """A mask of the classes."""
    return np.array(head.classes) == fog_class(head.classes)


def _fog(head: Head, outputs: np.ndarray) -> np.ndarray:
    """For each block, a logarithm that grows with the fog."""
    if isinstance(head, Quantity):
        return -np.log(outputs[:, 0].clip(1))
    share = (outputs @ _foggy(head)).clip(1e-5, 1 - 1e-5)
    return np.log(share / (1 - share))


def _without(excess: np.ndarray, head: Head, outputs: np.ndarray) -> np.ndarray:
    factor = np.exp(excess)[:, None]
    if isinstance(head, Quantity):
        # A veil adds to the air's extinction, 1 / visibility, so it matters little in dense fog.
        veil = (factor - 1) / _CLEAR_METRES
        return outputs / np.maximum(1 - veil * outputs, 1 / factor)
    odds = outputs / factor ** _foggy(head)
    return odds / odds.sum(axis=1, keepdims=True)
