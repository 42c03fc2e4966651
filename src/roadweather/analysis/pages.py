"""Self-contained HTML pages from the templates."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from roadweather.schema.storage import write_text


def data_url(image: bytes) -> str:
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def write_page(template: str, path: Path, **values: Any) -> Path:
    environment = Environment(
        loader=PackageLoader("roadweather.analysis"), autoescape=True, undefined=StrictUndefined
    )
    write_text(path, environment.get_template(template).render(values))
    return path
