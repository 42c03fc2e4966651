"""The HTTP server. It reads no path and fetches no URL that a request names."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from starlette.datastructures import UploadFile

from roadweather.inference.predictor import Predictor
from roadweather.media.parallel import usable_cores
from roadweather.schema.prediction import Row
from roadweather.schema.status import CameraStatus, FleetStatus
from roadweather.sinks.relay import Sinks
from roadweather.web.guard import Guard

_PAGE = Path(__file__).with_name("page.html")
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
_FILE_FIELD = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}},
}
_UPLOAD = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE_FIELD}}}
}


def create_app(
    predictors: Sequence[Predictor],
    fleet: FleetStatus,
    sinks: Sinks,
    token: str | None = None,
    tiles: str | None = None,
) -> Guard:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="roadweather", docs_url=None, redoc_url=None)
    by_name = {predictor.name: predictor for predictor in predictors}
    workers = ThreadPoolExecutor(usable_cores())
    registry = CollectorRegistry()
    answers = Counter(
        "roadweather_predictions", "Uploads", ["model", "status", "label"], registry=registry
    )
    latency = Histogram(
        "roadweather_prediction_seconds", "From upload to answer", registry=registry
    )
    states = Gauge(
        "roadweather_camera_state",
        "1 for the state now",
        ["camera", "model", "state"],
        registry=registry,
    )

    @app.post("/predict", openapi_extra=_UPLOAD, response_model=Row)
    async def predict(request: Request) -> Response:
        """Classify the photo in the multipart field `file`. `?model=` picks among those served."""
        start = time.perf_counter()
        predictor = by_name.get(request.query_params.get("model", predictors[0].name))
        if predictor is None:
            raise HTTPException(404, f"this server has only: {', '.join(by_name)}")
        async with request.form(max_files=1, max_fields=8) as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise HTTPException(422, "send the photo in the multipart field `file`")
            result = await asyncio.wrap_future(
                workers.submit(lambda: predictor.predict(upload.file.read()))
            )
        answers.labels(predictor.name, result.status, result.label or "").inc()
        latency.observe(time.perf_counter() - start)
        row = replace(result, path=upload.filename).to_dict()
        if result.status == "error":
            return JSONResponse(row | {"detail": result.error}, 422)
        return JSONResponse(row)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "models": {name: p.card.classes for name, p in by_name.items()}}

    @app.get("/metrics")
    async def metrics() -> Response:
        """Prometheus' text format."""
        states.clear()
        for camera in fleet.cameras.values():
            for name, head in camera.heads.items():
                states.labels(camera.name, name, head.state or "settling").set(1)
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/cameras")
    async def cameras() -> list[dict[str, Any]]:
        """Each camera's states and recent events."""
        return [_describe(number, watch) for number, watch in enumerate(fleet.cameras.values())]

    @app.get("/cameras/{number}/frame")
    def frame(number: int) -> Response:
        """The camera's latest frame as a JPEG."""
        watches = list(fleet.cameras.values())
        image = watches[number].picture if 0 <= number < len(watches) else None
        if image is None:
            raise HTTPException(404, "there is no frame of that camera")
        return Response(image, headers={"Cache-Control": "no-store"}, media_type="image/jpeg")

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return HTMLResponse(_PAGE.read_bytes(), headers={"Content-Security-Policy": _POLICY})

    return Guard(app, token)


def _describe(number: int, watch: CameraStatus) -> dict[str, Any]:
    return {
        "name": watch.name,
        "frame": f"/cameras/{number}/frame" if watch.picture else None,
        "verdicts": watch.verdicts,
        "models": {
            name: {
                "state": channel.state,
                "confidence": channel.confidence,
                "latest": channel.latest and channel.latest.to_dict(),
            }
            for name, channel in watch.heads.items()
        },
        "events": list(watch.events),
    }
