"""What road cameras write on a usable picture, so that text alone never means a placeholder."""

import numpy as np
from numpy.random import Generator

from roadweather.data.icons import draw_logo
from roadweather.data.lettering import Canvas, pick, random_font
from roadweather.media.images import Frame

ASPECTS = (16 / 9, 16 / 9, 4 / 3, 4 / 3, 1.22, 1.0)
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_PLACES = ("Main St", "Mill Road", "Summit", "River Bridge", "Exit 42", "Airport", "North Pass")
_AGENCIES = ("DOT", "511", "Traffic", "Highways", "RoadCam", "Transport Agency", "City Live", "TMC")


def add_caption(frame: Frame, rng: Generator) -> Frame:
    """Bars, text, a logo or a privacy mask, over at most about a fifth of the frame."""
    canvas = Canvas(frame.copy(), pick(ASPECTS, rng))
    extra = pick((_side_bars, _privacy_mask, _corner_logo, _corner_logo, None, None), rng)
    if extra:
        extra(canvas, rng)
    font, edges = random_font(rng), pick(((0,), (0,), (1,), (0, 1)), rng)
    height = rng.uniform(0.035, 0.1 if len(edges) == 1 else 0.065)
    ink = pick((_WHITE,) * 5 + (_BLACK, (255, 235, 0), (80, 255, 80)), rng)
    behind = _WHITE if ink == _BLACK else pick((_BLACK,) * 4 + ((10, 40, 120), (70, 70, 70)), rng)
    style = pick(("bar", "bar", "box", "outline", "outline", "plain"), rng)
    for edge in edges:
        y = abs(edge - height / 2 - (0 if style == "bar" else rng.uniform(0, 0.06)))
        if style == "bar":
            canvas.box(0, y - height / 2, 1, y + height / 2, behind, min(1, rng.uniform(0.5, 1.5)))
        aligns = pick(((0,), (0,), (1,), (0.5,), (0, 1), (0, 1)), rng)
        for align in aligns:
            parts = [pick((place_name, time_stamp), rng)(rng) for _ in range(rng.integers(1, 3))]
            canvas.write(
                "  ".join(parts[: 3 - len(aligns)]),
                font,
                0.015 + 0.97 * align,
                y,
                0.9 * height,
                ink,
                align,
                room=0.96 / len(aligns),
                outline=behind if style == "outline" else None,
                ground=behind if style == "box" else None,
            )
    if rng.random() < 0.2:  # such as the name of a carriageway, in the middle of the scene
        x, y = rng.uniform(0.2, 0.8, 2)
        canvas.write(place_name(rng), font, x, y, height * 0.8, ink, room=0.45, outline=behind)
    return canvas.frame


def place_name(rng: Generator) -> str:
    road = pick(("I-", "US ", "SR ", "A", "M", "E", "Hwy ", "CAM ", "Camera "), rng)
    detail = pick((*_PLACES, "Looking north", "Facing West", "SB", "km 12.5", "Air -2C"), rng)
    return f"{road}{rng.integers(1, 200)}{pick((' @ ', ' - ', ' ', ' / '), rng)}{detail}"


def time_stamp(rng: Generator) -> str:
    year, month, day, hour, minute, second = rng.integers(
        (2010, 1, 1, 0, 0, 0), (2032, 13, 29, 24, 60, 60)
    )
    dates = (
        f"{year}-{month:02}-{day:02}",
        f"{month}/{day}/{year}",
        f"Tue {day:02}.{month:02}.{year}",
    )
    return f"{pick(dates, rng)} {hour:02}:{minute:02}:{second:02}"


def agency_name(rng: Generator) -> str:
    return pick(_AGENCIES, rng)


def _side_bars(canvas: Canvas, rng: Generator) -> None:
    width = rng.uniform(0.01, 0.045)
    canvas.box(0, 0, width, 1, _BLACK)
    canvas.box(1 - width, 0, 1, 1, _BLACK)


def _privacy_mask(canvas: Canvas, rng: Generator) -> None:
    width, height = rng.uniform(0.08, 0.28, 2)
    left, top = pick((0, 1), rng) * (1 - width), rng.uniform(0, 0.6)
    canvas.box(left, top, left + width, top + height, np.full(3, pick((0, 0, 90, 128, 200), rng)))


def _corner_logo(canvas: Canvas, rng: Generator) -> None:
    height, ink = rng.uniform(0.07, 0.16), rng.uniform(0, 170, 3)
    width = 2.6 * height / canvas.aspect
    left, y = pick((0.01, 0.99 - width), rng), pick((0.03 + height / 2, 0.97 - height / 2), rng)
    if rng.random() < 0.5:
        canvas.box(left, y - height / 2, left + width, y + height / 2, _WHITE, rng.uniform(0.6, 1))
    elif rng.random() < 0.6:
        ink = np.array(_WHITE)
    canvas.stamp(draw_logo(rng), left, y, 0.9 * height, ink, 0)
    name, font = agency_name(rng), random_font(rng)
    canvas.write(name, font, left + 0.68 * width, y, 0.6 * height, ink, room=0.6 * width)
