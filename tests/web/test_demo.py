import os
import subprocess

import httpx

from roadweather.data.demo_fleet import CAMERAS, CYCLE_SECONDS
from tests.helpers import COMMAND, background, http_server, wait_for
from tests.web.site import predictors


def test_the_shipped_model_reads_the_demos_weather():
    weather, fog = predictors()
    for camera in CAMERAS:
        start = camera.fog_from or 0
        assert weather.predict(camera.picture(start + 110)).label == camera.weather, camera.name
        if camera.fog_from is not None:
            answers = [fog.predict(camera.picture(start + later)) for later in (25, 80)]
            assert [(each.label, each.status) for each in answers] == [
                ("foggy", "ok"),
                ("clear", "ok"),
            ]


def test_one_camera_dies_and_comes_back():
    (camera,) = (each for each in CAMERAS if each.dies)
    assert [camera.picture(at) is None for at in (0, 60, CYCLE_SECONDS)] == [False, True, False]


def test_the_demo_serves_alarms_with_history_tells_nobody_and_leaves_nothing(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    posts = []
    with http_server(lambda request: (posts.append(request.body), (200, b""))[1]) as hook:
        settings = {"TMPDIR": str(temporary), "ROADWEATHER_WEBHOOK": f"http://{hook}/"}
        with background(
            [*COMMAND, "demo", "--port", "0"],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as process:
            address = next(line for line in process.stderr if "Serving on" in line).split()[-1]
            with httpx.Client(base_url=address, timeout=60) as client:
                events = wait_for(lambda: client.get("/cameras/Summit/history").json())
                features = client.get("/cameras.geojson").json()["features"]
                assert client.get(f"/events/{events[0]['id']}/picture").is_success
            assert len(features) == len(CAMERAS) and all(each["geometry"] for each in features)
            assert list(temporary.glob("roadweather-demo-*/state"))
    wait_for(lambda: not list(temporary.glob("roadweather-demo-*")))
    assert not posts and not (tmp_path / "default-state").exists()
