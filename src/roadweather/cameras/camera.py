"""One camera's settings. Its source is a secret, since URLs hold passwords."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from roadweather.media.finding import IMAGE_SUFFIXES
from roadweather.schema.secrets import is_url

DAY = 86_400
Fraction = Annotated[float, Field(ge=0, le=1)]
type Kind = Literal["url", "video", "picture", "folder"]


class Settings(BaseModel):
    """What a command line can set for all cameras, and a list for each."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )

    crop: tuple[Fraction, Fraction, Fraction, Fraction] | None = None
    """Left, top, right and bottom, as shares of the frame."""
    every: Annotated[float, Field(ge=0.001, le=DAY)] = 1.0
    """Seconds between verdicts."""
    hold: Annotated[float, Field(ge=0, le=7 * DAY)] = 7.0
    """Seconds over which verdicts must agree before the state changes."""
    frozen_after: Annotated[float, Field(gt=0, le=3650 * DAY)] | None = None
    min_confidence: Fraction | None = None
    quorum: Annotated[int, Field(ge=1, le=10_000)] | None = None
    group: str | None = None
    models: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The models or heads to follow. By default, those of the command."""
    ca_file: Path | None = None
    """A certificate to trust for this camera."""
    follow: bool = False
    """Follow a folder as it fills, instead of replaying it."""
    baseline: bool = True

    @field_validator("crop")
    @classmethod
    def _has_area(cls, crop: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if crop and (crop[0] >= crop[2] or crop[1] >= crop[3]):
            raise ValueError("must be [left, top, right, bottom] with some area")
        return crop


class Camera(Settings):
    name: Annotated[str, Field(min_length=1)]
    source: SecretStr
    """A URL, or an absolute path."""
    kind: Kind = "url"
    """Found from the source once, so that it holds while a file is being replaced."""
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=180)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _find_kind(cls, fields: dict[str, Any]) -> dict[str, Any]:
        source = fields.get("source")
        source = source.get_secret_value() if isinstance(source, SecretStr) else source
        return {"kind": _kind(source), **fields} if isinstance(source, str) else fields

    @model_validator(mode="after")
    def _has_whole_position(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("a position needs both lat and lon")
        return self

    @property
    def is_live(self) -> bool:
        return self.kind in ("url", "picture") or (self.kind == "folder" and self.follow)


def _kind(source: str) -> Kind:
    if is_url(source):
        return "url"
    if (path := Path(source)).is_dir():
        return "folder"
    if path.suffix.lower() in ("", ".cgi") and path.is_file():  # snapshots are often saved so
        with suppress(OSError), path.open("rb") as file:
            if file.read(4).startswith((b"\xff\xd8\xff", b"\x89PNG")):
                return "picture"
    return "picture" if path.suffix.lower() in IMAGE_SUFFIXES else "video"
