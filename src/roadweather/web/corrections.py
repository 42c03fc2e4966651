"""People's corrections of wrong verdicts."""

import math
from base64 import b64encode
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response

from roadweather.media.images import load_image
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head
from roadweather.schema.status import FleetStatus
from roadweather.sinks.history import Correction, History
from roadweather.web.archive import Archive
from roadweather.web.cameras import as_json, camera_named
from roadweather.web.label_zip import label_zip, standing
from roadweather.web.turns import NO_STORE, json_list
from roadweather.web.uploads import form_schema, photo_form

MAX_PICTURE_BYTES = 2 * 2**20
_SHOWN = 60
_FIELDS = ("camera", "head", "label")


def routes(fleet: FleetStatus, archive: Archive) -> APIRouter:
    router = APIRouter()

    # The client sends the picture back, since the camera has moved on while a person looked.
    @router.post("/corrections", status_code=201, openapi_extra=form_schema(*_FIELDS))
    async def correct(request: Request) -> dict[str, Any]:
        """Store the right `label` of a camera's JPEG in `file`. An empty one withdraws it."""
        async with photo_form(request) as (upload, form):
            if missing := [name for name in _FIELDS if not isinstance(form.get(name), str)]:
                raise HTTPException(422, f"the field `{missing[0]}` is missing")
            camera, name, label = (str(form[name]) for name in _FIELDS)
            picture = await upload.read(MAX_PICTURE_BYTES + 1)
        heads = {key: each.head for key, each in camera_named(fleet, camera).heads.items()}
        # A stored correction has the head's own name, which events may qualify or replace.
        heads = {head.name: head for head in heads.values()} | heads
        if name not in heads:
            raise HTTPException(422, f"that camera has only the heads: {', '.join(heads)}")
        label = _checked(heads[name], label) if label else ""
        correction = Correction(camera, heads[name].name, label, picture, datetime.now(UTC))
        await archive.run(partial(_store, correction))
        return _describe(correction)

    @router.get("/corrections")
    async def corrections() -> Response:
        """Those that stand, oldest first."""
        return json_list(await archive.run(_standing), _describe)

    @router.get("/corrections.zip")
    async def download() -> Response:
        """The pictures with a label table, for `recipe=finetune`."""
        if not (found := await archive.run(_standing)):
            raise HTTPException(404, "there are no corrections yet")
        headers = NO_STORE | {"Content-Disposition": 'attachment; filename="corrections.zip"'}
        content = await archive.run(lambda _: label_zip(found))
        return Response(content, 200, headers, "application/zip")

    @router.get("/wall/corrections", include_in_schema=False)
    async def newest() -> Response:
        found = await archive.run(_standing)
        return json_list(
            found[::-1][:_SHOWN],
            lambda each: _describe(each) | {"jpeg": b64encode(each.picture).decode()},
            ({"count": len(found)}, "newest"),
        )

    return router


def _checked(head: Head, label: str) -> str:
    if isinstance(head, Choice):
        if label not in head.classes:
            raise HTTPException(422, f"`label` must be one of: {', '.join(head.classes)}")
        return label
    try:
        value = float(label)
    except ValueError:
        value = math.nan
    is_too_low = value <= 0 if head.log else value < 0 and not head.signed
    if not abs(value) < 1e12 or is_too_low:
        kind = "a positive number" if head.log or not head.signed else "a number"
        raise HTTPException(422, f"`label` must be {kind}" + f" of {head.unit}" * bool(head.unit))
    # A label table reads three decimals as a possible mark of thousands.
    text = f"{value:.12g}"
    return text + "0" if len(text.partition(".")[2]) == 3 else text


def _store(correction: Correction, history: History) -> None:
    """One unreadable picture would stop the training on all of them."""
    picture = correction.picture
    if len(picture) > MAX_PICTURE_BYTES or not picture.startswith(b"\xff\xd8"):
        raise HTTPException(422, f"`file` must be a JPEG of {MAX_PICTURE_BYTES >> 20} MB at most")
    try:
        load_image(picture, 64)
    except InputError as error:
        raise HTTPException(422, str(error)) from None
    history.add_correction(
        correction.camera, correction.head, correction.label, picture, correction.time
    )


def _standing(history: History) -> list[Correction]:
    return standing(history.corrections())


def _describe(correction: Correction) -> dict[str, Any]:
    fields = {name: getattr(correction, name) for name in _FIELDS}
    return fields | {"time": as_json(correction.time)}
