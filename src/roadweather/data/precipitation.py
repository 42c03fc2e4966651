"""Rain and snow, on the ground and in the air, for cameras that look down on a dry road."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.ground import road_mask, vanishing_point
from roadweather.data.layers import brightness, log_uniform, paint, rough_noise, soften, uneven
from roadweather.data.night import is_dark
from roadweather.media.images import Frame

_LUMA = np.array([0.299, 0.587, 0.114])


def wet_road(frame: Frame, rng: Generator) -> Frame:
    """Dark asphalt that mirrors an overcast sky, lamps and whatever stands on or beside it."""
    road, night = road_mask(frame), is_dark(frame)
    frame = _overcast(frame, rng.uniform(0.55, 1), rng)
    return _wet(frame, road, _lanes(frame, road, rng), night, rng)


def snow_cover(frame: Frame, rng: Generator) -> Frame:
    """Snow on verges and trees, and on the road, where tyres have worn tracks of slush."""
    side, road, night = len(frame), road_mask(frame), is_dark(frame)
    frame = _overcast(frame, rng.uniform(0.3, 0.95), rng)
    light, colour = _snow_light(frame, night, rng)
    lanes, grain = _lanes(frame, road, rng), rough_noise(side, 6, rng, 0.85)
    relief = _relief(frame)
    worn = (lanes + grain * rng.uniform(0.3, 0.8)) * rng.uniform(0.15, 0.4) + rng.uniform(-0.1, 0.3)
    slush = np.array([1, 1 - (dirt := max(0, rng.uniform(-0.04, 0.04))), 1 - 2.2 * dirt])
    packed = light * (1 - worn.clip(-0.1, 1) * rng.uniform(0.3, 0.6) + 0.02 * grain)
    packed *= 1 + 0.35 * relief.clip(-0.5, 0.05)
    depth = (rng.uniform(1, 1.3) - 0.6 * worn).clip(0.3, rng.uniform(0.88, 1))
    snow = paint(packed, colour * slush * rng.uniform(0.88, 1.05))
    # The markings go under the snow too.
    covered = cv2.morphologyEx(road, cv2.MORPH_CLOSE, np.ones((side // 50 + 1,) * 2, np.uint8))
    verges = _snow_beside(frame, road, relief, light, colour, grain, rng)
    return blend(snow, verges, covered * depth)


def snowy_verges(frame: Frame, rng: Generator) -> Frame:
    """Snow on grass, roofs and trees, beside a road that is only wet."""
    side, road, night = len(frame), road_mask(frame), is_dark(frame)
    frame = _overcast(frame, rng.uniform(0.3, 0.95), rng)
    light, colour = _snow_light(frame, night, rng)
    wet = _wet(frame, road, _lanes(frame, road, rng), night, rng, sheen=0.45)
    grain = rough_noise(side, 6, rng, 0.85)
    return _snow_beside(wet, road, _relief(frame), light, colour, grain, rng)


def add_snowfall(frame: Frame, rng: Generator) -> Frame:
    """Many small flakes far off, and a few large, blurred ones near the lens."""
    wind, fall = rng.normal(0, 0.5), log_uniform(0.3, 4, rng)
    count, flakes = log_uniform(150, 1500, rng), np.zeros((256, 256), np.float32)
    for size, share in ((1, 1), (2, 0.2), (int(rng.integers(3, 6)), 0.015)):
        layer = _strokes(int(count * share), fall * size**0.7, wind, 0.3, size, rng)
        flakes += cv2.GaussianBlur(layer, (0, 0), size * rng.uniform(0.35, 0.6))
    return _fall(frame, flakes * rng.uniform(0.4, 1.1) / 255, rng)


def add_rainfall(frame: Frame, rng: Generator) -> Frame:
    """Thin, faint streaks that all slant the same way."""
    wind, length = rng.normal(0, 0.2), log_uniform(6, 24, rng)
    count = log_uniform(2500, 14000, rng) / length
    far = _strokes(int(count), length, wind, 0.04, 1, rng).astype(np.float32)
    near = _strokes(int(count / 25), 2.5 * length, wind, 0.06, 2, rng)
    streaks = cv2.blur(far + np.float32(0.6) * cv2.blur(near, (3, 3)), (1, 5))
    return _fall(frame, streaks * rng.uniform(0.15, 0.45) / 255, rng)


def _overcast(frame: Frame, colour: float, rng: Generator) -> Frame:
    """Weaker and cooler colours, of which the share `colour` is left."""
    cool = rng.uniform(-0.01, 0.035)
    gains = rng.uniform(0.8, 1) * np.array([[1 - cool], [1], [1 + cool]])
    return np.asarray(cv2.transform(frame, gains * (colour * np.eye(3) + (1 - colour) * _LUMA)))


def _lanes(frame: Frame, road: np.ndarray, rng: Generator) -> np.ndarray:
    """A field of about unit variance, in streaks that run along the road."""
    x, y = vanishing_point(frame, road)
    axis = np.linspace(0, 1, 128, dtype=np.float32)
    across, down = np.meshgrid(axis - x, axis - y + 0.05)
    bearing = np.arctan2(across, down) + np.float32(rng.normal(0, 0.04)) * down**2
    streaks: np.ndarray = cv2.resize(rng.standard_normal((4, 128), np.float32), (512, 16))
    streaks += 0.6 * cv2.resize(rng.standard_normal((8, 512), np.float32), (512, 16))
    columns = bearing * np.float32(rng.uniform(60, 160) * (1 - y))
    rows = np.hypot(across, down) * 8
    lanes = cv2.remap(streaks, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return cv2.resize(lanes * 1.2, frame.shape[:2])


def _wet(
    frame: Frame,
    road: np.ndarray,
    lanes: np.ndarray,
    night: bool,
    rng: Generator,
    sheen: float = 1,
) -> Frame:
    side, grey = len(frame), brightness(frame)
    level = float((grey * road).sum() / (road.sum() + 1))
    # Water darkens asphalt more than paint.
    paintwork = ((grey - cv2.blur(grey, (side // 20 + 1,) * 2)) / 40).clip(0, 1)
    soaked = road * (1 - paintwork)
    patches = rough_noise(128, 4, rng, 0.7)[
        : int(rng.integers(70, 128)), : int(rng.integers(50, 90))
    ]
    patches = cv2.resize(patches, (side, side))
    puddles = ((patches + 0.4 * lanes - rng.uniform(0, 1.6)) * 6).clip(0, 1)
    # Water mirrors more at a flat angle, so further off.
    height = np.linspace(1, 0, side, dtype=np.float32)[:, None]
    gloss = rng.uniform(0.08, 0.35) + rng.uniform(0.3, 1) * height**1.5
    gloss = gloss * (1 + rng.uniform(0.05, 0.22) * lanes + 0.08 * patches + 0.5 * puddles)
    sky = level * rng.uniform(0.5, 1) if night else sheen * rng.uniform(200, 255)
    tint = np.array([1 - (cool := rng.uniform(-0.02, 0.06)), 1, 1 + cool])
    mirrored = _mirror(frame, road, sky * tint, rng)
    dark: np.ndarray = cv2.convertScaleAbs(frame, alpha=rng.uniform(0.4, 0.7))
    wet = blend(blend(mirrored, dark, gloss.clip(0, 0.9)), frame, soaked)
    glints = _lamp_glints(frame, road, night, rng)
    return np.asarray(cv2.add(wet, glints))


def _mirror(frame: Frame, road: np.ndarray, sky: np.ndarray, rng: Generator) -> Frame:
    """The sky, but for what stands on or beside the road, which hangs upside down from its foot."""
    small, road = cv2.resize(frame, (128, 128)), cv2.resize(road, (128, 128))
    rows = np.arange(128, dtype=np.float32)[:, None]
    foot = np.maximum.accumulate(np.where(road < 0.5, rows, np.float32(-128)))
    x = rows.T + cv2.resize(rng.standard_normal((100, 8), np.float32), (128, 128)) * 0.6
    seen = cv2.remap(small, x, 2 * foot - rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    reach = cv2.resize(np.exp(rng.normal(2.6, 0.5, (4, 24))).astype(np.float32), (128, 128))
    hidden = (2 - 2 * (rows - foot) / reach).clip(0, 1)
    skylight = paint(uneven(128, 3, 0.1, rng), sky)
    mirrored = blend(cv2.convertScaleAbs(seen, alpha=0.6), skylight, hidden)
    return np.asarray(cv2.resize(cv2.blur(mirrored, (1, 3)), frame.shape[:2]))


def _lamp_glints(frame: Frame, road: np.ndarray, night: bool, rng: Generator) -> np.ndarray:
    """Streaks under what is bright, and under the lamps that drivers switch on in rain."""
    small, road = cv2.resize(frame, (128, 128)), cv2.resize(road, (128, 128))
    bright = cv2.morphologyEx(small, cv2.MORPH_TOPHAT, np.ones((11, 11), np.uint8))
    lamps = cv2.subtract(bright, np.full_like(bright, 60 if night else 120))
    lamps[:10] = 0  # captions
    if not night:  # by day, what is bright on the road is mostly paint
        lamps[road > 0.3] = 0
    bumpers = np.argwhere((road[3:] - road[:-3] > 0.7) & (cv2.blur(road, (21, 21))[3:] > 0.55))
    for y, x in rng.permutation(bumpers)[: rng.integers(7)].tolist():
        hue = (1, 0.25, 0.15) if rng.random() < 0.25 else (1, 0.88, rng.uniform(0.55, 0.9))
        colour = (np.array(hue) * rng.uniform(130, 255)).tolist()
        for left in (x - 1 - y // 40, x + 1 + y // 40):
            cv2.rectangle(lamps, (left, y), (left + y // 70, y + 3), colour, -1)
    if np.ptp(small[::8, ::8], axis=2).mean() < 2:  # an infrared camera sees no colour
        lamps = paint(brightness(np.asarray(lamps)), (1, 1, 1))
    rows = int(rng.integers(10, 32))
    streaks = cv2.blur(cv2.blur(lamps, (1, rows), anchor=(0, rows - 1)), (2, 7))
    gain = rng.uniform(2, 4) if night else rng.uniform(1, 2.5)
    ripples = 1 + 0.25 * cv2.resize(rng.standard_normal((64, 16), np.float32), (128, 128))
    glints = cv2.multiply(streaks, paint(road * ripples, (128,) * 3), scale=gain / 128)
    return cv2.resize(glints, frame.shape[:2])


def _snow_light(frame: Frame, night: bool, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """How brightly snow is lit, around 1, and its colour. By night, the lamps give both."""
    lit = soften(brightness(frame), 0.04) + 10
    if night:
        cast = np.array(cv2.mean(frame)[:3]) + 5
        return (lit / lit.mean()) ** 0.65, cast / cast.mean() * rng.uniform(95, 150)
    cool = rng.uniform(-0.01, 0.07)
    return (lit / lit.mean()) ** 0.12, rng.uniform(175, 235) * np.array([1 - cool, 1, 1 + cool])


def _relief(frame: Frame) -> np.ndarray:
    """By what share each pixel is brighter than its surroundings."""
    grey = brightness(frame)
    local = cv2.blur(grey, (len(frame) // 28 + 2,) * 2)
    return (grey - local) / (local + 15)


def _snow_beside(
    frame: Frame,
    road: np.ndarray,
    relief: np.ndarray,
    light: np.ndarray,
    colour: np.ndarray,
    grain: np.ndarray,
    rng: Generator,
) -> Frame:
    """Snow lies on what is flat or faces the sky. Dark gaps and vehicles stay as they are."""
    side, grey = len(frame), cv2.blur(brightness(frame), (5, 5))
    rough = cv2.blur(np.abs(relief), (side // 28 + 2,) * 2)
    exposed = ((grey - 15) / max(float(grey.mean()), 60)).clip(-0.3, 0.7)
    lying = 2.2 * relief - 3.5 * rough + 1.7 * exposed + 0.12 * grain + rng.uniform(-0.1, 0.4)
    # A vehicle has road on all sides, whereas a central reservation is long.
    around = cv2.resize(cv2.blur(cv2.resize(road, (64, 64)), (21, 21)), (side, side))
    vehicles = (6 * around - 2).clip(0, 1) * (16 * rough - 0.6).clip(0, 1)
    beside = (1 - 1.5 * road).clip(0) * (1 - vehicles)
    snow = paint(light * (1 + 0.3 * relief + 0.02 * grain), colour)
    return blend(cv2.max(snow, frame), frame, lying.clip(0, 0.95) * beside)


def _strokes(
    count: int, length: float, wind: float, scatter: float, width: int, rng: Generator
) -> np.ndarray:
    """Short lines of three strengths, on black (256, 256)."""
    layer = np.zeros((256, 256), np.uint8)
    starts, angles = rng.uniform(-10, 256, (count, 2)), rng.normal(wind, scatter, count)
    steps = np.stack([np.sin(angles), np.cos(angles)], 1) * rng.uniform(0.5, 1.5, (count, 1))
    lines = np.stack([starts, starts + length * steps], 1).astype(np.int32)
    for third, ink in enumerate((110, 180, 255)):
        cv2.polylines(layer, list(lines[third::3]), False, (ink,), width)
    return layer


def _fall(frame: Frame, opacity: np.ndarray, rng: Generator) -> Frame:
    """What falls is lit by the sky, or at night by the nearest lamp, and dims the view a little."""
    side = len(frame)
    opacity = cv2.resize(opacity, (side, side), interpolation=cv2.INTER_AREA)
    glow = soften(frame, 0.06)
    if is_dark(frame):
        lit = cv2.convertScaleAbs(glow, alpha=rng.uniform(2, 3.5), beta=rng.uniform(10, 60))
        opacity *= 0.5 + brightness(glow) / 90
    else:
        lit = cv2.convertScaleAbs(glow, alpha=0.25, beta=rng.uniform(180, 220))
    opacity = opacity * uneven(side, 4, 0.25, rng) + rng.uniform(0, 0.1)
    return blend(lit, frame, opacity.clip(0, 0.95))
