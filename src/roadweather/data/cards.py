"""Pictures that a camera sends in place of a scene: placeholders, test pictures and dialogs."""

import textwrap

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.captions import ASPECTS, add_caption, agency_name, place_name, time_stamp
from roadweather.data.icons import draw_icon, draw_logo
from roadweather.data.layers import log_uniform, soften
from roadweather.data.lettering import Canvas, pick, random_font
from roadweather.data.patterns import draw_pattern
from roadweather.media.images import Frame

__all__ = ["add_caption", "draw_card"]

_SUBJECTS = (
    "Camera",
    "Image",
    "Video",
    "Stream",
    "This camera is",
    "Live feed",
    "Webcam",
    "Signal",
)
_STATES = (
    "offline|unavailable|not available|temporarily unavailable|out of service|under maintenance|"
    "disconnected|down|being serviced|disabled|not found|coming soon|in use by an operator"
)
_MESSAGES = (
    "No signal|No video|No image|Video loss|Offline|Connecting...|Loading|Please stand by|No input|"
    "No live camera feed at this time|We'll be right back|Connection lost|Privacy mode|Sorry!|N/A|"
    "Kein Bild verfuegbar|Kamera ausser Betrieb|Image non disponible|Camara fuera de servicio|"
    "Geen beeld|Bilde mangler|Technical difficulties|Blocked for operational reasons|640 x 480"
)
_ERRORS = (
    "404 Not Found|403 Forbidden|503 Service Unavailable|502 Bad Gateway|Error|Access denied|"
    "This page cannot be reached|Login|Settings|Main menu|Firmware update|Session expired"
)
_DETAILS = (
    "Please try again later.|We apologise for any inconvenience.|Check the cable and the network.|"
    "The server did not answer in time.|For road conditions, call 511.|www.example.org/cameras|"
    "Our crews are working to restore the picture as soon as they can.|Error code 0x8004"
)
_FIELDS = ("User name", "Password", "Address", "Language", "Exposure", "Network", "Preset", "Exit")
_GROUNDS = (
    *((0, 0, 255), (0, 0, 170), (15, 40, 95), (20, 90, 170), (90, 150, 215), (200, 222, 242)),
    *((0, 105, 70), (0, 135, 0), (255, 205, 0), (245, 130, 20), (170, 20, 25), (245, 238, 215)),
)


def draw_card(side: int, rng: Generator, backdrop: Frame | None = None) -> Frame:
    """Now and then the card lies over a dimmed and heavily blurred `backdrop`, of any side."""
    # Small frames are drawn larger, so that text blurs as it does in a picture that was shrunk.
    size, aspect, kind = max(side, 192), pick(ASPECTS, rng), rng.random()
    if kind < 0.2:
        canvas = Canvas(draw_pattern(size, aspect, rng), aspect)
        if rng.random() < 0.45:
            y, height = rng.uniform(0.2, 0.8), rng.uniform(0.06, 0.16)
            canvas.write(
                _message(rng), random_font(rng), 0.5, y, height, (255,) * 3, ground=(0,) * 3
            )
    elif kind < 0.3 and backdrop is not None:
        blurred = soften(cv2.resize(backdrop, (size, size)), rng.uniform(0.03, 0.08))
        canvas = Canvas((blurred * np.float32(rng.uniform(0.25, 0.7))).astype(np.uint8), aspect)
        pick((_panel, _panel, _dialog), rng)(canvas, rng)
    else:
        canvas = Canvas(_background(size, rng), aspect)
        pick((_placeholder,) * 8 + (_panel, _panel, _dialog, _error_page, _tiles), rng)(canvas, rng)
    if rng.random() < 0.25:
        canvas.frame = add_caption(canvas.frame, rng)
    return np.asarray(cv2.resize(canvas.frame, (side, side), interpolation=cv2.INTER_AREA))


def _phrase(options: str, rng: Generator) -> str:
    return pick(options.split("|"), rng)


def _message(rng: Generator) -> str:
    if rng.random() < 0.45:
        return _phrase(_MESSAGES, rng)
    return f"{pick(_SUBJECTS, rng)} {_phrase(_STATES, rng)}"


def _colour(rng: Generator) -> np.ndarray:
    grey, other = np.full(3, rng.uniform(20, 245)), rng.uniform(0, 255, 3)
    usual = (pick(_GROUNDS, rng) + rng.normal(0, 8, 3)).clip(0, 255)
    white, black = (
        np.full(3, min(255, rng.uniform(235, 275))),
        np.full(3, max(0, rng.uniform(-25, 25))),
    )
    return pick((grey, grey, grey, white, white, black, black, usual, usual, usual, other), rng)


def _ink(canvas: Canvas, rng: Generator, x: float = 0.5, y: float = 0.5) -> np.ndarray:
    """A colour that can be read on what lies at (x, y)."""
    ground = canvas.frame[int(y * len(canvas.frame)), int(x * len(canvas.frame))].astype(float)
    weights = (0.3, 0.59, 0.11)
    opposite = np.full(3, 255.0 * (ground @ weights < 140))
    muted = ground + (opposite - ground) * rng.uniform(0.35, 0.8)
    ink = pick((opposite, opposite, muted, muted, _colour(rng), np.array([215.0, 25, 25])), rng)
    return ink if abs((ink - ground) @ weights) > 45 else opposite


def _background(side: int, rng: Generator) -> Frame:
    colour, kind = _colour(rng), rng.random()
    shares: np.ndarray = np.zeros((1, 1))
    if kind < 0.25:
        shares = np.array(pick(([[0], [1]], [[0, 1]], [[0, 0.5], [0.5, 1]], [[1], [0], [1]]), rng))
    elif kind < 0.33:
        shares = np.hypot(*np.meshgrid(*[np.linspace(-0.7, 0.7, 9)] * 2))
    elif kind < 0.39:
        rows, columns = np.indices((64, 64))
        shares = (rows * rng.integers(2) + columns) // rng.integers(2, 9) % 2 * 0.3
    other = colour * rng.uniform(0.3, 0.8) if rng.random() < 0.6 else _colour(rng)
    cells = (colour + shares[..., None] * (other - colour)).astype(np.uint8)
    return np.asarray(cv2.resize(cells, (side, side)))


def _placeholder(canvas: Canvas, rng: Generator) -> None:
    if rng.random() < 0.2:
        _border(canvas, rng.uniform(0, 0.06), rng.uniform(0, 0.06), rng)
    if rng.random() < 0.1:
        for left in (0, 0.875):
            canvas.box(left, 0, left + 0.125, 1, (0, 0, 0))
    for top in (0, 0.84):
        if rng.random() < 0.15:
            canvas.box(0, top, 1, top + 0.16, _colour(rng))
            x, ink = rng.uniform(0.03, 0.4), _ink(canvas, rng, y=top + 0.08)
            canvas.stamp(draw_logo(rng), x, top + 0.08, 0.13, ink, 0)
            canvas.write(
                agency_name(rng), random_font(rng), x + 0.15, top + 0.08, 0.09, ink, 0, 0.4
            )
    if rng.random() < 0.1:
        mark = draw_logo(rng) // int(rng.integers(3, 8))
        canvas.stamp(mark, 0.5, 0.5, rng.uniform(0.6, 1), _ink(canvas, rng))
    x, y = rng.uniform(0.25, 0.75, 2) if rng.random() < 0.2 else (0.5, rng.normal(0.5, 0.02))
    _notice(canvas, x, y, 1.85 * min(x, 1 - x), 1.7 * min(y, 1 - y), rng)


def _notice(
    canvas: Canvas, x: float, y: float, width: float, height: float, rng: Generator
) -> None:
    """An icon, a message or both, within a box that is centred on (x, y)."""
    font, ink = random_font(rng), _ink(canvas, rng, x, y)
    icon = rng.uniform(0.15, 0.7) if rng.random() < 0.6 else 0
    lines = []
    if not icon or rng.random() < 0.8:
        size = log_uniform(0.045, 0.24, rng)
        lines = [(line, size) for line in textwrap.wrap(_message(rng), pick((12, 18, 40), rng))]
        for _ in range(pick((0, 0, 0, 1, 1, 2), rng)):
            detail = pick((_phrase(_DETAILS, rng), place_name(rng), time_stamp(rng)), rng)
            lines += [(line, max(0.04, size / 2)) for line in textwrap.wrap(detail, 40)]
    beside, spacing = bool(icon and lines) and rng.random() < 0.2, rng.uniform(1.05, 1.4)
    total = sum(size * spacing for _, size in lines) + (0 if beside else 1.1 * icon)
    fit = min(1, height / total)
    top = y - fit * total / 2
    if icon:
        mask = pick((draw_icon, draw_icon, draw_icon, draw_logo), rng)(rng)
        colour = ink if rng.random() < 0.6 else _ink(canvas, rng, x, y)
        if beside:
            canvas.stamp(mask, x - 0.33 * width, y, min(icon, 0.3 * width * canvas.aspect), colour)
            x, width = x + 0.16 * width, 0.62 * width
        else:
            canvas.stamp(mask, x, top + fit * icon / 2, fit * icon, colour)
            top += 1.1 * fit * icon
    align = pick((0.5, 0.5, 0.5, 0.5, 0), rng) if beside or not icon else 0.5
    for line, size in lines:
        step, left = fit * size * spacing, x + (align - 0.5) * width
        canvas.write(line, font, left, top + step / 2, fit * size, ink, align, width)
        top += step


def _border(canvas: Canvas, x: float, y: float, rng: Generator) -> None:
    ink, line = _ink(canvas, rng), log_uniform(0.004, 0.035, rng)
    for left, top in ((x, y), (1 - x - line, 1 - y - line)):
        canvas.box(left, y, left + line, 1 - y, ink)
        canvas.box(x, top, 1 - x, top + line, ink)


def _panel(canvas: Canvas, rng: Generator) -> None:
    x, y = max(0, rng.uniform(-0.05, 0.2)), rng.uniform(0.12, 0.35)
    canvas.box(x, y, 1 - x, 1 - y, _colour(rng), min(1, rng.uniform(0.7, 1.6)))
    if rng.random() < 0.4:
        _border(canvas, x, y, rng)
    _notice(canvas, 0.5, 0.5, 0.9 - 2 * x, 0.92 - 2 * y, rng)


def _dialog(canvas: Canvas, rng: Generator) -> None:
    """A login form or a menu."""
    x, y, rows = rng.uniform(0.04, 0.28), rng.uniform(0.05, 0.25), int(rng.integers(4, 10))
    font, step, accent = random_font(rng), (1 - 2 * y) / rows, _colour(rng)
    canvas.box(x, y, 1 - x, 1 - y, _colour(rng))
    ink, size, is_form = _ink(canvas, rng), min(0.07, 0.7 * step), rng.random() < 0.6
    canvas.box(x, y, 1 - x, y + step, accent)
    on_accent = _ink(canvas, rng, y=y + step / 2)
    canvas.write(_phrase(_ERRORS, rng), font, 0.5, y + step / 2, size, on_accent, room=0.9 - 2 * x)
    for at in y + step * (np.arange(1, rows - 1) + 0.6):
        canvas.write(pick(_FIELDS, rng), font, x + 0.02, at, size, ink, 0, 0.45 - x)
        if is_form:
            canvas.box(0.5, at - size / 2, 0.97 - x, at + size / 2, ink, 0.3)
        else:
            canvas.write(pick(("On", "Off", "Auto", ">"), rng), font, 0.6, at, size, ink, 0)
    canvas.write("   OK   ", font, 0.5, 1 - y - step / 2, size, on_accent, ground=accent)


def _error_page(canvas: Canvas, rng: Generator) -> None:
    font, ink, size = random_font(rng), _ink(canvas, rng), log_uniform(0.03, 0.07, rng)
    x, y = rng.uniform(0.01, 0.15), rng.uniform(0.06, 0.3)
    if y > 0.2:
        canvas.box(0, 0, 1, 0.1, ink, 0.2)
        canvas.write("http://camera.example/live.jpg", font, 0.1, 0.05, 0.05, ink, 0)
    canvas.write(_phrase(_ERRORS, rng), font, x, y, 2 * size, ink, 0, 0.95 - x)
    canvas.box(x, y + 1.3 * size, 1 - x, y + 1.3 * size, ink, rng.random())
    for row in range(rng.integers(1, 10)):
        canvas.write(_phrase(_DETAILS, rng), font, x, y + size * (2.5 + 1.3 * row), size, ink, 0)


def _tiles(canvas: Canvas, rng: Generator) -> None:
    """A recorder's split screen, with no camera on any channel."""
    count, font, ink = int(rng.integers(2, 4)), random_font(rng), _ink(canvas, rng)
    message, size = _message(rng), rng.uniform(0.1, 0.2) / count
    for start in np.arange(count) / count:
        canvas.box(start, 0, start, 1, ink)
        canvas.box(0, start, 1, start, ink)
        for y in (np.arange(count) + 0.5) / count:
            canvas.write(message, font, start + 0.5 / count, y, size, ink, room=0.9 / count)
