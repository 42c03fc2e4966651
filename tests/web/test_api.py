"""The cameras' present and past, health and metrics."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from roadweather.schema.heads import Choice
from roadweather.web import health, stream, turns
from roadweather.web.levels import condition_of, level_of
from tests.helpers import http_server, wait_for
from tests.web.site import DEAD, camera, picture, running_site

pytestmark = pytest.mark.xdist_group("api")
DAWN = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=5)


def samples(site, name):
    families = text_string_to_metric_families(site.client.get("/metrics").text)
    found = (each for family in families for each in family.samples)
    return {tuple(each.labels.values()): each.value for each in found if each.name == name}


def test_cameras_have_their_states_events_and_frame(site):
    site.show(camera("new", picture=None), camera("bridge", picture=picture(1), verdicts=3))
    event = site.change("bridge", "fog", "foggy")
    new, bridge = site.client.get("/cameras").json()
    assert (new["frame"], bridge["frame"]) == (None, "/cameras/1/frame")
    assert (bridge["verdicts"], bridge["events"], bridge["level"]) == (3, [event], "alarm")
    fog = bridge["models"]["fog"]
    assert (fog["state"], fog["confidence"], fog["since"]) == ("foggy", 0.9, event["time"])
    assert len(fog["latest"]["blocks"]) == 9
    assert site.client.get(bridge["frame"]).content == picture(1)
    for number in (0, 2, -1, 10**30):
        assert site.client.get(f"/cameras/{number}/frame").status_code == 404


def test_the_map_layer_has_longitude_first_and_flat_properties(site):
    site.show(camera("a/b & c", {"fog": "foggy"}, lat=0.0, lon=9.5, group="A7"), camera("nowhere"))
    response = site.client.get("/cameras.geojson")
    placed, unplaced = response.json()["features"]
    assert response.headers["Content-Type"] == "application/geo+json"
    assert response.json()["type"] == "FeatureCollection"
    assert placed["geometry"] == {"type": "Point", "coordinates": [9.5, 0.0]}
    assert unplaced["geometry"] is None
    assert placed["properties"].items() >= {"fog": "foggy", "level": "alarm", "group": "A7"}.items()
    assert site.client.get(placed["properties"]["picture"]).content == picture()


@pytest.mark.parametrize(
    "name", ["7", "rtsp://host/a/b", "/x/history", "0/frame", "Süd 100% ?#", "a%2Fb"]
)
def test_history_takes_any_name(site, name):
    site.show(camera(name), camera("other"))
    site.change("other", "fog", "foggy")
    event = site.change(name, "fog", "foggy", jpeg=picture(2))
    for safe in ("", "/"):
        found = site.client.get(f"/cameras/{quote(name, safe=safe)}/history").json()
        assert found == [event | {"has_picture": True}]
    assert site.client.get(f"/events/{event['id']}/picture").content == picture(2)


def test_history_is_narrowed_by_time_and_count_and_outlives_its_camera(site):
    site.show(camera("pass"), camera("quiet"))
    times = [DAWN + timedelta(hours=hour) for hour in range(4)]
    ids = [site.change("pass", "fog", "foggy", each)["id"] for each in times]
    site.show(camera("quiet"))

    def found(query):
        return [event["id"] for event in site.client.get(f"/cameras/pass/history?{query}").json()]

    assert found("") == ids
    assert found("limit=1") == ids[3:]
    assert found(f"since={times[1].isoformat()}&until={times[2]:%Y-%m-%dT%H:%M:%SZ}") == ids[1:3]
    assert found("since=90m") == []
    assert found("since=2.5h") == ids[3:]
    assert site.client.get("/cameras/quiet/history").json() == []
    statuses = {
        "/cameras/unknown/history": 404,
        "/cameras/pass/history?since=dawn": 422,
        "/cameras/pass/history?limit=0": 422,
        f"/events/{ids[0]}/picture": 404,
    }
    assert {path: site.client.get(path).status_code for path in statuses} == statuses


def test_events_are_streamed_until_the_server_stops():
    with running_site() as site:
        site.show(camera("a"), camera("b"))
        with site.client.stream("GET", "/events?camera=b") as response:
            lines = filter(None, response.iter_lines())
            assert response.headers["Content-Type"].startswith("text/event-stream")
            assert next(lines) == ": connected"
            site.change("a", "fog", "foggy")
            event = site.change("b", "fog", "foggy")
            assert next(lines) == f"id: {event['id']}"
            assert json.loads(next(lines).removeprefix("data: ")) == event
            site.stop()
            assert all(line.startswith(":") for line in lines)


def test_a_slow_reader_loses_its_oldest_events_and_is_told(site, monkeypatch):
    monkeypatch.setattr(stream, "MAX_WAITING", 3)
    monkeypatch.setattr(stream, "MAX_READERS", 1)
    site.show(camera("burst"))
    with site.client.stream("GET", "/events") as response:
        lines = filter(None, response.iter_lines())
        next(lines)
        assert site.client.get("/events").status_code == 503
        with site.paused():
            passed = []
            unsubscribe = site.sinks.subscribe(passed.append)
            events = [site.change("burst", "fog", "foggy") for _ in range(10)]
            wait_for(lambda: events[-1] in passed)
            unsubscribe()
        told = [next(lines) for _ in range(8)]
    assert told[:2] == ["event: lost", 'data: {"count":7}']
    assert told[2::2] == [f"id: {event['id']}" for event in events[-3:]]

    def is_admitted():
        with site.client.stream("GET", "/events") as response:
            return response.status_code == 200

    wait_for(is_admitted)


def test_health_follows_the_cameras(site, monkeypatch):
    good, dead = camera("good"), camera("dead", DEAD, reason="connection refused")
    new, ended = camera("new", picture=None), camera("clip", is_live=False, has_ended=True)

    def verdict(*cameras):
        site.show(*cameras)
        response = site.client.get("/health")
        return response.status_code, response.json()["status"]

    assert verdict() == verdict(good, new) == verdict(ended) == (200, "ok")
    assert verdict(new) == (200, "starting")
    assert verdict(good, dead) == (200, "degraded")
    assert verdict(dead, ended) == (503, "broken")
    body = site.client.get("/health").json()
    assert (body["reasons"][0], body["failing"]) == ("no camera delivers", {"dead": dead.reason})
    site.fleet.problems = ["good: its task keeps failing"]
    assert verdict(good) == (200, "degraded")
    monkeypatch.setattr(health, "STARTING_SECONDS", 0)
    assert verdict(new) == (503, "broken")


def test_health_and_metrics_show_a_failing_webhook_and_its_backlog(tmp_path):
    with (
        http_server(lambda _: (503, b"")) as host,
        running_site(is_live=True, state=tmp_path, webhook=f"http://u:SECRET@{host}/") as site,
    ):
        site.show(camera("a"))
        site.change("a", "fog", "foggy")
        wait_for(lambda: site.client.get("/health").json()["status"] == "degraded")
        (name,) = (name for name, up in samples(site, "roadweather_sink_up").items() if not up)
        assert samples(site, "roadweather_sink_backlog")[name] == 1
        assert site.client.get("/health").json()["backlog"] >= 1
        assert not any(
            "SECRET" in site.client.get(p).text for p in ("/health", "/metrics", "/wall")
        )


def test_metrics_have_each_cameras_state_and_age(site):
    odd = 'say "a\\b"\nnow'
    site.show(camera(odd, picture_time=DAWN), camera("new", picture=None, picture_time=None))
    ages = samples(site, "roadweather_camera_age_seconds")
    assert ages[odd,] == pytest.approx(time.time() - DAWN.timestamp(), abs=60)
    assert 0 <= ages["new",] < 3600
    assert samples(site, "roadweather_camera_up") == {(odd,): 1, ("new",): 0}
    assert samples(site, "roadweather_camera_state")[odd, "fog", "clear"] == 1


@pytest.mark.parametrize("path", ["/cameras", "/cameras.geojson", "/metrics", "/wall"])
def test_other_tasks_run_while_a_handler_walks_the_fleet(site, monkeypatch, path):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    turn, seen = 0, set()

    class Watched(dict):
        def items(self):
            seen.add(turn)
            return super().items()

    async def count_turns():
        nonlocal turn
        while True:
            turn += 1
            await asyncio.sleep(0)

    site.show(*(camera(f"c{number}") for number in range(20)))
    for status in site.fleet.cameras.values():
        status.heads = Watched(status.heads)
    counting = asyncio.run_coroutine_threadsafe(count_turns(), site.loop)
    response = site.client.get(path)
    counting.cancel()
    assert "c19" in response.text and len(seen) >= 20


def test_a_page_that_asks_only_for_changes_keeps_a_true_copy(site):
    step = st.tuples(st.sampled_from("abc"), st.sampled_from(["foggy", "clear", "picture", "gone"]))
    copy, revision = {}, ""

    @given(st.lists(step, max_size=4))
    def check(steps):
        nonlocal copy, revision
        cameras = dict(site.fleet.cameras)
        for number, (name, what) in enumerate(steps):
            status = cameras.setdefault(name, camera(name))
            if what == "gone":
                del cameras[name]
            elif what == "picture":
                status.picture = picture(number)
            else:
                status.heads["fog"].state = what
        site.show(*cameras.values())
        answer = site.client.get("/wall", params={"after": revision}).json()
        assert steps or not answer["cameras"]
        copy = ({} if answer["is_whole"] else copy) | {c["name"]: c for c in answer["cameras"]}
        revision = answer["revision"]
        assert copy == {c["name"]: c for c in site.client.get("/wall").json()["cameras"]}

    check()


@pytest.mark.parametrize(
    ("states", "fields", "level"),
    [
        ({"light": "uncertain"}, {}, "normal"),
        ({"fog": "uncertain"}, {}, "uncertain"),
        ({"fog": None}, {}, "settling"),
        ({"surface": "wet", "fog": "uncertain"}, {}, "caution"),
        ({"visibility": "200_1000"}, {}, "caution"),
        ({"visibility": "under_200"}, {}, "alarm"),
        ({"surface": "snow"}, {}, "alarm"),
        (DEAD | {"view": "obstructed"}, {}, "no_signal"),
        ({"fog": "foggy"}, {"reason": "one bad picture"}, "alarm"),
        ({"fog": "foggy"}, {"has_ended": True}, "ended"),
        ({}, {"has_ended": True, "reason": "it breaks off"}, "no_signal"),
    ],
)
def test_a_cameras_level_is_that_of_its_worst_head(states, fields, level):
    assert condition_of(camera("a", states, **fields)).level == level


def test_classes_of_a_users_own_are_known_by_their_synonyms():
    head = Choice("road", ["Fog", "icy", "rain", "flooded"])
    assert [level_of(head, name) for name in head.classes] == [
        "alarm",
        "alarm",
        "caution",
        "normal",
    ]


def test_an_alarm_dates_from_its_first_head_and_calm_from_the_last():
    status = camera("a", {"weather": "foggy", "fog": "foggy"})
    for hours, head in enumerate(["surface", "visibility", "view", "fog", "weather", "light"]):
        status.heads[head].since = DAWN + timedelta(hours=hours)
    assert condition_of(status).since == status.heads["fog"].since
    status.heads["weather"].state, status.heads["fog"].state = "sunny", "clear"
    assert condition_of(status).since == status.heads["weather"].since
