"""Verdicts drawn onto pictures."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from roadweather.core.blocks import block_boxes


def annotate(image: Image.Image, caption: str, fog: Sequence[float] = ()) -> Image.Image:
    """A copy with a caption. `fog` is each block's probability of fog, in reading order."""
    picture = image.copy()
    draw = ImageDraw.Draw(picture, "RGBA")
    height = max(11, min(picture.size) // 20)
    font = ImageFont.load_default(height)
    if len(fog) > 1:
        boxes = block_boxes(*picture.size, round(len(fog) ** 0.5))
        for box, probability in zip(boxes, fog, strict=True):
            tint = (255, 120, 0, 70) if probability >= 0.5 else None
            draw.rectangle(box, fill=tint, outline=(255, 255, 255, 170))
            corner = (box[0] + 3, box[3] - 2)
            draw.text(
                corner,
                f"{probability:.0%}",
                "white",
                font,
                "ld",
                stroke_width=1,
                stroke_fill="black",
            )
    if caption:
        draw.rectangle((0, 0, draw.textlength(caption, font) + 8, height + 6), fill=(0, 0, 0, 180))
        draw.text((4, 2), caption, "white", font)
    return picture


def montage(tiles: Sequence[Image.Image], columns: int, side: int) -> Image.Image:
    step, rows = side + 2, -(-len(tiles) // columns)
    sheet = Image.new("RGB", (min(columns, len(tiles)) * step - 2, rows * step - 2), "white")
    for number, tile in enumerate(tiles):
        sheet.paste(tile.resize((side, side)), (number % columns * step, number // columns * step))
    return sheet


def jpeg_bytes(image: Image.Image, longest_side: int | None = None) -> bytes:
    if longest_side and max(image.size) > longest_side:
        image = image.copy()
        image.thumbnail((longest_side, longest_side))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
