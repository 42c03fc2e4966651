"""Whether the service does its job."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response

from roadweather.inference.predictor import Predictor
from roadweather.schema.status import CameraStatus, FleetStatus
from roadweather.sinks.relay import Sinks
from roadweather.web.turns import NO_STORE, compact_json

type Delivery = Literal["delivering", "failing", "starting", "ended"]

STARTING_SECONDS = 600.0
"""How long a fleet may go without any picture or any failure before it counts as broken."""
_NAMED = 50


def delivery_of(camera: CameraStatus) -> Delivery:
    if camera.reason:
        return "failing"
    if camera.has_ended:
        return "ended"
    return "delivering" if camera.picture or camera.verdicts else "starting"


def routes(predictors: Sequence[Predictor], fleet: FleetStatus, sinks: Sinks) -> APIRouter:
    router = APIRouter()
    models = {predictor.name: predictor.card.classes for predictor in predictors}
    last_alive = time.monotonic()

    @router.get("/health", responses={503: {"description": "No camera delivers."}})
    async def health(request: Request) -> Response:
        """`ok`, `starting`, `degraded`, or `broken` with a 503. Names need the token."""
        nonlocal last_alive
        counts = Counter(map(delivery_of, fleet.cameras.values()))
        if counts["delivering"]:
            last_alive = time.monotonic()
        may_start = counts["starting"] and time.monotonic() - last_alive < STARTING_SECONDS
        outputs = sinks.statuses()
        troubles = {
            "cameras without a usable picture": counts["failing"],
            "problems with the camera list or a camera's task": len(fleet.problems),
            "failing sinks": sum(sink.problem is not None for sink in outputs),
        }
        reasons = [f"{what}: {count}" for what, count in troubles.items() if count]
        status = "degraded" if reasons else "ok"
        if not counts["delivering"] and (counts["failing"] or counts["starting"]):
            status = "starting" if may_start else "broken"
            reasons.insert(0, "no camera delivers" + " yet" * bool(may_start))
        body: dict[str, Any] = {
            "status": status,
            "reasons": reasons,
            "cameras": {"total": len(fleet.cameras)}
            | {name: counts[name] for name in ("delivering", "failing", "starting", "ended")},
            "backlog": sum(sink.backlog for sink in outputs),
            "models": models,
        }
        if request.scope["is_trusted"]:
            failing = [camera for camera in fleet.cameras.values() if camera.reason]
            body["failing"] = {camera.name: camera.reason for camera in failing[:_NAMED]}
            body["problems"] = fleet.problems[:_NAMED]
            body["sinks"] = list(map(asdict, outputs))
        code = 503 if status == "broken" else 200
        return Response(compact_json(body), code, NO_STORE, "application/json")

    return router
