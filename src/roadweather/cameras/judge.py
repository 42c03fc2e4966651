"""All the work on one picture, for a worker thread: decode, crop, health, models and baseline."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL import Image

from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Channel
from roadweather.cameras.health import FreezeDetector, quality_of
from roadweather.cameras.normal import Normal
from roadweather.cameras.sources.readings import Picture
from roadweather.inference.predictor import Outputs, Predictor
from roadweather.inference.runtime import Runtime
from roadweather.inference.usability import why_unusable
from roadweather.media.images import to_frame
from roadweather.schema.errors import InputError, explain
from roadweather.schema.prediction import Answer, Prediction

_KEPT_SIDE, _KEPT_QUALITY = 640, 70  # thousands of cameras each keep one picture
_SURE_LIGHT = 0.9


@dataclass(frozen=True, slots=True)
class Verdict:
    answers: Sequence[Answer | None]
    """For each channel."""
    picture: bytes | None = None
    reason: str | None = None
    """Why a model could not judge the picture."""
    still_for: float = 0.0
    is_twilight: bool = False


class Judge:
    """Of one camera, so it sees one picture at a time. Heads of one file share a pass."""

    def __init__(self, camera: Camera, channels: Sequence[Channel]) -> None:
        self._camera, self._channels, self._freeze = camera, channels, FreezeDetector()
        self.normal = Normal(camera, dict.fromkeys(each.predictor.runtime for each in channels))

    def __call__(self, picture: Picture, now: float, frozen_after: float) -> Verdict:
        nothing = [None] * len(self._channels)
        try:
            whole = picture.load()
        except InputError as error:
            return Verdict(nothing, reason=explain(error))
        image = whole.crop(crop_box(whole, self._camera)) if self._camera.crop else whole
        still_for = self._freeze.still_for(image, now, picture.is_video, quality_of(whole))
        if still_for >= frozen_after:
            return Verdict(nothing, _small_jpeg(image), still_for=still_for)
        time = picture.time
        time = time if isinstance(time, datetime) else datetime.fromtimestamp(max(0, time), UTC)
        passes: dict[Runtime, Outputs | str] = {}
        rows: dict[Predictor, Prediction] = {}
        for predictor in dict.fromkeys(channel.predictor for channel in self._channels):
            if predictor.runtime not in passes:
                passes[predictor.runtime] = self._pass(predictor, image, time)
            if isinstance(outputs := passes[predictor.runtime], str):
                rows[predictor] = predictor.refusal(None, "unusable", outputs)
            else:
                rows[predictor] = predictor.interpret(outputs, quorum=self._camera.quorum)
        return Verdict(
            [_answer(rows[each.predictor], each) for each in self._channels],
            _small_jpeg(image),
            next((row.error for row in rows.values() if row.error), None),
            still_for,
            any(map(_is_twilight, passes.values())),
        )

    def _pass(self, predictor: Predictor, image: Image.Image, time: datetime) -> Outputs | str:
        """The corrected outputs, or why the picture is unusable."""
        frame = to_frame(image, predictor.card.frame_size)
        if reason := why_unusable(frame, image.size):
            return reason
        return self.normal.correct(predictor.runtime, frame, predictor.outputs(frame), time)


def crop_box(image: Image.Image, camera: Camera) -> tuple[int, int, int, int]:
    left, top, right, bottom = camera.crop or (0, 0, 1, 1)
    x, y = int(left * image.width), int(top * image.height)
    return x, y, max(x + 1, round(right * image.width)), max(y + 1, round(bottom * image.height))


def _answer(row: Prediction, channel: Channel) -> Answer:
    return row if len(row.heads) == 1 else row.heads[channel.head.name]


def _is_twilight(outputs: Outputs | str) -> bool:
    """Whether the model cannot tell day from night. Such dim, flat light looks like thin fog."""
    light = None if isinstance(outputs, str) else outputs.get("light")
    return light is not None and light.max() < _SURE_LIGHT


def _small_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # A whole factor is several times as quick as any other.
    factor = math.ceil(max(image.size) / _KEPT_SIDE)
    small = image.reduce(factor) if factor > 1 else image
    small.save(buffer, "JPEG", quality=_KEPT_QUALITY, comment=b"")  # cameras note their settings
    return buffer.getvalue()
