"""What `watch` made of a video file: an annotated copy and a timeline."""

from bisect import bisect_right
from fractions import Fraction
from itertools import cycle, groupby
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont

from roadweather.cameras.judge import crop_box
from roadweather.cameras.watch import CameraWatch
from roadweather.media.drawing import annotate
from roadweather.media.video import open_file, timed_frames, to_image
from roadweather.schema.storage import replacing

_TICK = Fraction(1, 1000)
_COLOURS = ("#8cc084", "#e8833a", "#4a7fd0", "#9fd8e6", "#c9a0dc", "#e6c84f")


def write_annotated(watch: CameraWatch, target: Path) -> None:
    """Every frame of the file, with the states and blocks of the sample before it."""
    times = [moment.seconds for moment in watch.timeline]
    source = Path(watch.camera.source.get_secret_value())
    with (
        open_file(source) as container,
        replacing(target) as partial,
        av.open(str(partial), "w", format="mp4") as copy,
    ):
        rate = container.streams.video[0].guessed_rate or 25
        stream = copy.add_stream("libx264", rate, options={"preset": "veryfast"}, time_base=_TICK)
        encoder, last = stream.codec_context, -1
        for seconds, frame in timed_frames(container):
            moment = watch.timeline[max(0, bisect_right(times, seconds) - 1)]
            image = to_image(frame, full_size=True)
            shares = next(filter(None, (each.shares for each in moment.answers if each)), [])
            box = crop_box(image, watch.camera)
            caption = ", ".join(state or "settling" for state in moment.states)
            image.paste(annotate(image.crop(box), caption, shares), box)
            if last < 0:  # H.264 needs even sides
                encoder.width, encoder.height = (max(2, side // 2 * 2) for side in image.size)
            drawn = av.VideoFrame.from_image(image)
            drawn.pts = last = max(last + 1, round(seconds / _TICK))
            drawn.time_base = _TICK
            copy.mux(stream.encode(drawn))
        copy.mux(stream.encode(None))


def write_timeline(watch: CameraWatch, target: Path) -> None:
    """A band for each channel: its states as colours, and each verdict's confidence as a line.

    Drawn with Pillow, because the install for roadside boxes has no matplotlib.
    """
    left, width, band = 50, 900, 130
    end = watch.timeline[-1].seconds + watch.camera.every
    picture = Image.new("RGB", (left + width + 30, band * len(watch.channels) + 30), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13)

    def x(seconds: float) -> float:
        return left + width * max(0, seconds) / end

    for row, channel in enumerate(watch.channels):
        colours = dict(zip(channel.head.labels, cycle(_COLOURS)))
        top, bottom = row * band + 28, (row + 1) * band
        draw.text(
            (left, top - 18),
            f"{channel.name}: state, and confidence of each verdict",
            "black",
            font,
        )
        draw.text((left - 6, top), "100%", "black", font, "ra")
        draw.text((left - 6, bottom), "0%", "black", font, "rd")
        for state, moments in groupby(watch.timeline, lambda moment: moment.states[row]):  # noqa: B023
            start = x(next(moments).seconds)
            draw.rectangle(
                (start, top, x(end), bottom), colours.get(state or "", "#dddddd"), "white"
            )
            draw.text((start + 4, bottom - 4), state or "settling", "black", font, "ld")
        line = [
            (x(moment.seconds), bottom - (bottom - top) * (prediction.confidence or 0))
            for moment in watch.timeline
            if (prediction := moment.answers[row])
        ]
        draw.line(line, "black", 2)
    for tick in range(6):
        draw.text(
            (x(end * tick / 5), picture.height - 22), f"{end * tick / 5:.1f} s", "black", font, "ma"
        )
    with replacing(target) as partial:
        picture.save(partial, "PNG")
