"""What the page asks for. These paths change with it, and are no part of the API."""

import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import Response

from roadweather.inference.predictor import Predictor
from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.heads import Head, Quantity
from roadweather.schema.status import FleetStatus
from roadweather.sinks.relay import Sinks
from roadweather.web.board import Board, picture_tag, tile
from roadweather.web.cameras import camera_named, head_states
from roadweather.web.levels import level_of
from roadweather.web.turns import NO_STORE, compact_json, json_list

_SHOWN_PROBLEMS = 20


def routes(
    predictors: Sequence[Predictor], fleet: FleetStatus, sinks: Sinks, tiles: str | None
) -> APIRouter:
    router, board = APIRouter(include_in_schema=False), Board(fleet)

    @router.get("/wall")
    async def wall(after: Annotated[str, Query(max_length=40)] = "") -> Response:
        """The cameras that have changed since the revision `after`."""
        changes = await board.changes_after(after)
        fields = {
            "revision": changes.revision,
            "is_whole": changes.is_whole,
            "now": time.time(),
            "tiles": tiles,
            "models": [predictor.name for predictor in predictors],
            "problems": fleet.problems[:_SHOWN_PROBLEMS],
            "problem_count": len(fleet.problems),
            "failing_sinks": [asdict(sink) for sink in sinks.statuses() if sink.problem],
        }
        return json_list(changes.cameras, tile, (fields, "cameras"))

    @router.get("/wall/camera")
    async def camera(name: str, picture: str = "") -> Response:
        """One camera. Its picture comes along, so that the answers shown are those for it."""
        camera = camera_named(fleet, name)
        heads = head_states(camera)
        for key, status in camera.heads.items():
            heads[key] |= _meaning(status.head)
        body = tile(camera) | {"heads": heads, "events": list(camera.events)}
        if camera.picture and picture != picture_tag(camera):
            body["jpeg"] = b64encode(camera.picture).decode()
        return Response(compact_json(body), 200, NO_STORE, "application/json")

    return router


def _meaning(head: Head) -> dict[str, Any]:
    is_quantity = isinstance(head, Quantity)
    return {
        "classes": None if is_quantity else head.labels,
        "unit": getattr(head, "unit", None),
        "levels": {state: level_of(head, state) for state in (*head.labels, UNCERTAIN, NO_SIGNAL)},
    }
