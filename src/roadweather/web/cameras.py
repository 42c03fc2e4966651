"""The cameras as they are now: states, a map layer and pictures."""

from datetime import datetime
from itertools import islice
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from roadweather.schema.status import CameraStatus, FleetStatus, When
from roadweather.web.levels import condition_of
from roadweather.web.turns import NO_STORE, json_list


def routes(fleet: FleetStatus) -> APIRouter:
    router = APIRouter()

    @router.get("/cameras")
    async def cameras() -> Response:
        """Each camera's states and recent events."""
        return json_list(enumerate(fleet.cameras.values()), lambda pair: _describe(*pair))

    @router.get("/cameras.geojson")
    async def map_layer() -> Response:
        """A feature for each camera. One without a position has no geometry."""
        collection = ({"type": "FeatureCollection"}, "features")
        return json_list(fleet.cameras.values(), _feature, collection, "application/geo+json")

    @router.get("/cameras/{number}/frame")
    async def frame(number: int) -> Response:
        """The latest picture, by the camera's place in /cameras, which a reload may change."""
        found = islice(fleet.cameras.values(), number, None) if 0 <= number < 2**31 else iter(())
        return _picture(next(found, None))

    @router.get("/picture")
    async def picture(camera: str) -> Response:
        """The latest picture of the camera with this name."""
        return _picture(fleet.cameras.get(camera))

    return router


def camera_named(fleet: FleetStatus, name: str) -> CameraStatus:
    if name not in fleet.cameras:
        raise HTTPException(404, "there is no camera of that name")
    return fleet.cameras[name]


def as_json(when: When | None) -> str | float | None:
    """A time as events give it."""
    return when.isoformat(timespec="milliseconds") if isinstance(when, datetime) else when


def summary(camera: CameraStatus) -> dict[str, Any]:
    level, since = condition_of(camera)
    return {
        "name": camera.name,
        "group": camera.group,
        "lat": camera.lat,
        "lon": camera.lon,
        "level": level,
        "since": as_json(since),
        "reason": camera.reason,
        "is_live": camera.is_live,
        "has_ended": camera.has_ended,
        "picture_time": as_json(camera.picture_time),
    }


def head_states(camera: CameraStatus) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "state": head.state,
            "confidence": head.confidence,
            "since": as_json(head.since),
            "latest": head.latest and head.latest.to_dict(),
        }
        for name, head in camera.heads.items()
    }


def _describe(number: int, camera: CameraStatus) -> dict[str, Any]:
    return summary(camera) | {
        "frame": f"/cameras/{number}/frame" if camera.picture else None,
        "verdicts": camera.verdicts,
        "models": head_states(camera),
        "events": list(camera.events),
    }


def _feature(camera: CameraStatus) -> dict[str, Any]:
    """Its properties are flat, since map programs cannot style by nested ones."""
    properties = summary(camera)
    place = [properties.pop("lon"), properties.pop("lat")]
    address = f"/picture?camera={quote(camera.name, safe='', errors='replace')}"
    properties["picture"] = address if camera.picture else None
    states = {name: head.state for name, head in camera.heads.items()}
    return {
        "type": "Feature",
        "id": camera.name,
        "geometry": None if None in place else {"type": "Point", "coordinates": place},
        "properties": states | properties,
    }


def _picture(camera: CameraStatus | None) -> Response:
    if camera is None or camera.picture is None:
        raise HTTPException(404, "there is no frame of that camera")
    return Response(camera.picture, media_type="image/jpeg", headers=NO_STORE)
