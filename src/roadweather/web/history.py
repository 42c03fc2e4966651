"""Past events and their pictures."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import Response

from roadweather.schema.status import FleetStatus
from roadweather.sinks.rules import seconds_in
from roadweather.web.archive import Archive
from roadweather.web.cameras import camera_named
from roadweather.web.turns import json_list

_DEFAULT_LIMIT, _LARGEST_LIMIT = 10_000, 50_000
Time = Annotated[str | None, Query(description="ISO 8601, or an age such as 90m or 7d.")]
Limit = Annotated[int, Query(ge=1, le=_LARGEST_LIMIT, description="The newest are kept.")]


def routes(fleet: FleetStatus, archive: Archive) -> APIRouter:
    router = APIRouter()

    @router.get("/history")
    async def history(
        camera: str | None = None,
        since: Time = None,
        until: Time = None,
        limit: Limit = _DEFAULT_LIMIT,
    ) -> Response:
        """Stored events, oldest first, of one camera or of all."""
        start, end = _time("since", since), _time("until", until)
        events = await archive.run(lambda past: past.events(camera, start, end, limit))
        # A camera that has left the list keeps its past.
        is_unlisted = camera is not None and camera not in fleet.cameras and not events
        if is_unlisted and not await archive.run(lambda past: past.events(camera, limit=1)):
            camera_named(fleet, camera or "")
        return json_list(events, lambda event: event)

    @router.get("/cameras/{name:path}/history")
    async def camera_history(
        name: str, since: Time = None, until: Time = None, limit: Limit = _DEFAULT_LIMIT
    ) -> Response:
        """One camera's stored events, oldest first."""
        return await history(name, since, until, limit)

    @router.get("/events/{event_id}/picture")
    async def event_picture(event_id: str) -> Response:
        """The picture that caused an event."""
        picture = await archive.run(lambda past: past.picture(event_id))
        if picture is None:
            raise HTTPException(404, "no picture is stored for that event")
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(picture, media_type="image/jpeg", headers=headers)

    return router


def _time(name: str, text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        if text[-1].isalpha() and (age := seconds_in(text)) is not None:
            return datetime.now(UTC) - timedelta(seconds=age)
        # A zone's plus sign arrives as a space, unless the client has encoded it.
        moment = datetime.fromisoformat(re.sub(r"(:[\d.]+) (?=\d)", r"\1+", text))
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise HTTPException(
            422, f"`{name}` must be a time such as 2027-01-04T06:00Z or 7d"
        ) from None
