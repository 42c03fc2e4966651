"""Verdicts drawn onto pictures."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from roadweather.schema.heads import block_boxes


def annotate(image: Image.Image, caption: str, shares: Sequence[float] = ()) -> Image.Image:
    """A copy with a caption. `shares` tint and label the blocks, in reading order."""
    picture = image.copy()
    draw = ImageDraw.Draw(picture, "RGBA")
    height = max(11, min(picture.size) // 20)
    font = ImageFont.load_default(height)
    if len(shares) > 1:
        boxes = block_boxes(*picture.size, round(len(shares) ** 0.5))
        for box, probability in zip(boxes, shares, strict=True):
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
    fits = draw.textlength(caption, font) + 8 <= picture.width
    for number, line in enumerate(filter(None, [caption] if fits else caption.split(", "))):
        top = number * (height + 7)
        draw.rectangle((0, top, draw.textlength(line, font) + 8, top + height + 6), (0, 0, 0, 180))
        draw.text((4, top + 2), line, "white", font)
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
