"""Photos that a client sends."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse, Response
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import FormData, UploadFile

from roadweather.inference.predictor import Predictor
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.images import load_image
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError
from roadweather.schema.prediction import Row

_PREVIEW_SIDE = 640


def routes(predictors: Sequence[Predictor], registry: CollectorRegistry) -> APIRouter:
    router = APIRouter()
    by_name = {predictor.name: predictor for predictor in predictors}
    workers = ThreadPoolExecutor(usable_cores(), "uploads")
    answers = Counter(
        "roadweather_predictions", "Uploads", ["model", "status", "label"], registry=registry
    )
    latency = Histogram(
        "roadweather_prediction_seconds", "From upload to answer", registry=registry
    )

    @router.post("/predict", openapi_extra=form_schema(), response_model=Row)
    async def predict(request: Request) -> Response:
        """Classify the photo in the multipart field `file`. `?model=` picks among those served."""
        start = time.perf_counter()
        predictor = by_name.get(request.query_params.get("model", predictors[0].name))
        if predictor is None:
            raise HTTPException(404, f"this server has only: {', '.join(by_name)}")
        async with photo_form(request) as (upload, _):
            result = await asyncio.wrap_future(
                workers.submit(lambda: predictor.predict(upload.file.read()))
            )
        answers.labels(predictor.name, result.status, result.label or "").inc()
        latency.observe(time.perf_counter() - start)
        row = replace(result, path=upload.filename).to_dict()
        if result.status == "error":
            return JSONResponse(row | {"detail": result.error}, 422)
        return JSONResponse(row)

    @router.post("/preview", openapi_extra=form_schema())
    async def preview(request: Request) -> Response:
        """The photo in the multipart field `file` as a small JPEG, which any browser can show."""
        async with photo_form(request) as (upload, _):
            picture = await asyncio.wrap_future(workers.submit(_preview, upload))
        return Response(picture, media_type="image/jpeg")

    return router


@asynccontextmanager
async def photo_form(request: Request) -> AsyncIterator[tuple[UploadFile, FormData]]:
    async with request.form(max_files=1, max_fields=8) as form:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise HTTPException(422, "send the photo in the multipart field `file`")
        yield upload, form


def form_schema(*fields: str) -> dict[str, Any]:
    """For /openapi.json: a form with a photo and these text fields."""
    properties = {"file": {"type": "string", "format": "binary"}}
    properties |= {name: {"type": "string"} for name in fields}
    schema = {"type": "object", "required": list(properties), "properties": properties}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    }


def _preview(upload: UploadFile) -> bytes:
    try:
        return jpeg_bytes(load_image(upload.file.read(), _PREVIEW_SIDE), _PREVIEW_SIDE)
    except InputError as error:
        raise HTTPException(422, str(error)) from None
