import asyncio
import base64
import hashlib
import re
import socket
import threading
import time
from contextlib import aclosing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources import conditions, failures, limits, rhythm, stills
from roadweather.cameras.sources.failures import Failure, LoginFailure
from roadweather.cameras.sources.opening import Sources
from roadweather.cameras.sources.readings import Picture, Trouble, Unchanged
from roadweather.cameras.sources.resolver import Resolver
from roadweather.cameras.sources.web import parse_url
from tests.cameras.mock_cameras import (
    SECRET,
    asynchronous,
    encoded,
    first,
    following,
    http_date,
    level_of,
    next_of,
    serving,
    until,
)
from tests.helpers import free_port

YEAR = 365 * 86_400
BASIC = 'Basic realm="a, Digest b"'
DIGEST = 'Digest realm="camera", nonce="1", qop="auth-int, auth"'


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(rhythm, "_FIRST_RETRY", 0.01)
    monkeypatch.setattr(rhythm, "_GRACE", 0.1)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def plain(request):
    request.send(encoded())


@pytest.mark.parametrize(
    ("validator", "condition"),
    [('ETag: "1"', "if-none-match"), (f"Last-Modified: {http_date(5)}", "if-modified-since")],
    ids=["tag", "date"],
)
@asynchronous
async def test_a_picture_is_fetched_once_and_then_asked_for_conditionally(validator, condition):
    def answer(request):
        is_known = request.headers.get(condition) == validator.partition(": ")[2]
        request.send(*((b"", 304) if is_known else (encoded(), 200, validator)))

    async with (
        serving(answer) as server,
        following(server.url, every=0.01, frozen_after=YEAR) as feed,
    ):
        readings = [await anext(feed) for _ in range(4)]
    assert readings[1:] == [Unchanged(readings[0].time)] * 3 and feed.kind == "snapshot"
    assert [condition in request.headers for request in server.requests] == [False] + 3 * [True]


@asynchronous
async def test_the_same_bytes_vote_once_and_are_not_kept():
    levels = iter([100, 100, 150, 100])
    async with (
        serving(lambda request: request.send(encoded(next(levels)))) as server,
        following(server.url, every=0.01) as feed,
    ):
        readings = [await anext(feed) for _ in range(4)]
    assert list(map(type, readings)) == [Picture, Unchanged, Picture, Picture]
    with pytest.raises(RuntimeError, match="moved on"):
        readings[0].load()


@asynchronous
async def test_an_old_picture_is_stale_until_it_renews_even_by_a_wrong_clock():
    shown = {"level": 100, "date": "Tue, 01 Jan 2019 08:00:00 GMT"}

    def answer(request):  # its date never changes, and it trusts that date
        if request.headers.get("if-modified-since") == shown["date"]:
            return request.send(b"", 304)
        request.send(encoded(shown["level"]), 200, f"Last-Modified: {shown['date']}")

    async with serving(answer) as server, following(server.url, every=0.01) as feed:
        for _ in range(3):
            assert await anext(feed) == Trouble(
                "the picture is stale: it is from 2019-01-01 08:00 UTC"
            )
        for level in (150, 200):
            shown["level"] = level
            renewed = await next_of(Picture, feed)
            assert level_of(renewed) == level
            assert (datetime.now(UTC) - renewed.time).total_seconds() < 30


@asynchronous
async def test_a_servers_own_date_tells_the_age_and_an_old_stand_in_is_stale():
    shown = [(100, YEAR + 60)]

    def answer(request):
        level, age = shown[0]
        dates = f"Date: {http_date(YEAR)}", f"Last-Modified: {http_date(age)}"
        request.send(encoded(level), 200, *dates)

    async with serving(answer) as server, following(server.url, every=0.01) as feed:
        assert 58 < (datetime.now(UTC) - (await anext(feed)).time).total_seconds() < 90
        shown[0] = (150, 2 * YEAR)
        assert "stale" in (await anext(feed)).reason


@asynchronous
async def test_a_tag_that_never_changes_is_found_out(monkeypatch):
    monkeypatch.setattr(conditions, "_RECHECK", 0.05)
    levels = count(50, 10)

    def answer(request):
        is_known = "if-none-match" in request.headers
        request.send(*((b"", 304) if is_known else (encoded(next(levels)), 200, 'ETag: "same"')))

    async with serving(answer) as server, following(server.url, every=0.01) as feed:
        await next_of(Picture, feed), await next_of(Picture, feed)
        assert [type(await anext(feed)) for _ in range(3)] == [Picture] * 3


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


def looks(monkeypatch, seconds, period, cameras=1, hurries=False, **settings):
    """The times at which a camera is asked whose picture renews each `period`."""
    monkeypatch.setattr(rhythm, "time", clock := Clock())
    camera = Camera(name="a", source="http://127.0.0.1/", **settings)
    beat, times, seen = rhythm.Rhythm(camera, rhythm.Crowd(cameras)), [], None
    while clock.now < seconds:
        times.append(clock.now)
        beat.answered(is_new=clock.now // period != seen, is_stream=False)
        if hurries and len(times) == 1:
            beat.hurry()
        seen, clock.now = clock.now // period, beat._due
    return times


def test_an_unchanging_camera_is_asked_less_and_less(monkeypatch):
    assert 5 < len(looks(monkeypatch, 70, YEAR)) < 15


@pytest.mark.parametrize("period", [1, 7, 60, 180])
@pytest.mark.parametrize("cameras", [1, 100])
def test_requests_follow_a_cameras_pace_and_miss_no_picture(monkeypatch, period, cameras):
    times = looks(monkeypatch, 100 * period, period, cameras)
    assert len({moment // period for moment in times}) == 100 and len(times) < 400


def test_a_large_fleet_is_asked_no_faster_than_it_can_be_judged(monkeypatch):
    assert 60 < len(looks(monkeypatch, 3600, 1, cameras=5000)) <= 90


def test_every_is_obeyed_but_for_a_hurry(monkeypatch):
    assert looks(monkeypatch, 50, YEAR, every=10) == [0, 10, 20, 30, 40]
    assert looks(monkeypatch, 700, 10, every=600, hurries=True) == [0, 2, 6, 14, 614]


@asynchronous
async def test_a_hurry_wakes_a_waiting_feed(monkeypatch):
    monkeypatch.setattr(rhythm, "_HURRIED", 0.05)
    async with serving(plain) as server, following(server.url, every=600) as feed:
        await anext(feed)
        asyncio.get_running_loop().call_later(0.02, feed.hurry)
        assert isinstance(await anext(feed), Unchanged) and feed.pace == 600


def test_a_short_outage_is_borne_and_a_wrong_password_rests_for_minutes(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(rhythm, "time", clock := Clock())

    def tries(failure):
        beat = rhythm.Rhythm(Camera(name="a", source="http://127.0.0.1/"), rhythm.Crowd(1))
        clock.now = 0
        beat.answered(is_new=True, is_stream=False)
        for _ in range(7):
            yield clock.now, beat.failed(failure)
            clock.now = beat._due

    times, verdicts = zip(*tries(Failure("dead")), strict=True)
    assert times == (0, 0.5, 1.5, 3.5, 7.5, 15.5, 30.5) and verdicts.index(True) == 4
    times, verdicts = zip(*tries(LoginFailure("refused")), strict=True)
    assert times[:3] == (0, 180, 540) and all(verdicts)
    assert [moment for moment, _ in tries(Failure("busy", rest=120))][:2] == [0, 120]


@asynchronous
async def test_the_same_picture_is_given_again_after_an_outage():
    status = [200]
    async with (
        serving(lambda request: request.send(encoded(), status[0], 'ETag: "1"')) as server,
        following(server.url, every=0.01) as feed,
    ):
        await anext(feed)
        status[0] = 503
        assert await anext(feed) == Trouble("HTTP status 503 (Service Unavailable)")
        status[0] = 200
        assert level_of(await anext(feed)) == 100


def digest_user(password, *challenges):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        sent = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("authorization", "")))
        counts = [sent.get(key, "") for key in ("nonce", "nc", "cnonce", "qop")]
        right = md5(md5("u", "camera", password), *counts, md5("GET", request.path))
        if sent.get("response") == right:
            return request.send(encoded())
        request.send(b"", 401, *(f"WWW-Authenticate: {each}" for each in challenges))

    return answer


@pytest.mark.parametrize(
    "challenges",
    [
        [DIGEST],
        [BASIC, DIGEST],
        [f"Negotiate, {BASIC}, {DIGEST}"],
        [f"{DIGEST}, algorithm=UNKNOWN", f"{DIGEST.replace('realm', 'Realm')}, {BASIC}"],
    ],
)
@asynchronous
async def test_digest_is_picked_and_the_password_never_travels(challenges):
    async with (
        serving(digest_user(SECRET, *challenges)) as server,
        following(f"{server.with_login()}/a%20b.jpg?x=%2F", every=0.01) as feed,
    ):
        assert [type(await anext(feed)) for _ in range(2)] == [Picture, Unchanged]
    schemes = [request.headers.get("authorization", "")[:6] for request in server.requests]
    assert schemes == ["", "Digest", "Digest"] and server.requests[0].path == "/a%20b.jpg?x=%2F"


@pytest.mark.parametrize(
    ("typed", "password"),
    [("ab#c", "ab#c"), ("ab/c", "ab/c"), ("a?b@c", "a?b@c"), ("a%40b", "a@b"), ("ü €", "ü €")],
)
@asynchronous
async def test_basic_is_sent_when_asked_with_the_password_as_typed(typed, password):
    right = "Basic " + base64.b64encode(f"u:{password}".encode()).decode()

    def answer(request):
        is_right = request.headers.get("authorization") == right
        request.send(encoded(), 200 if is_right else 401, f"WWW-Authenticate: {BASIC}")

    async with serving(answer) as server:
        assert await first(f"{server.with_login(typed)}/x.jpg") == 100
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("challenge", [BASIC, DIGEST])
@asynchronous
async def test_a_wrong_password_is_tried_once_and_named(challenge):
    async with serving(digest_user("other", challenge)) as server:
        async with following(server.with_login()) as feed:
            assert await anext(feed) == Trouble("it refuses the user or the password")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(feed), 0.1)
        assert sum("authorization" in request.headers for request in server.requests) == 1
        assert await first(server.url) == "it asks for a user and a password"


@asynchronous
async def test_a_login_does_not_follow_a_redirect_to_another_server():
    def home(request):
        if "authorization" not in request.headers:
            return request.send(b"", 401, f"WWW-Authenticate: {BASIC}")
        request.send(b"", 302, f"Location: {other.with_login()}/")

    async with serving(digest_user(SECRET, BASIC, DIGEST)) as other, serving(home) as server:
        assert "another host" in await first(server.with_login())
    assert ["authorization" in request.headers for request in other.requests] == [False]


@asynchronous
async def test_a_redirects_endless_body_is_not_read_and_its_cookie_is_kept():
    sent = []

    async def answer(request):
        if request.headers.get("cookie") == "session=1":
            return request.send(encoded())
        request.send(b"", 302, "Location: ../b/c d.jpg", "Set-Cookie: session=1; Path=/", length=0)
        while True:
            await request.more(bytes(2**16))
            await asyncio.sleep(0)
            sent.append(2**16)

    async with serving(answer) as server:
        assert await first(f"{server.url}/a/a.jpg") == 100
    assert sum(sent) < 2**24 and server.requests[1].path == "/b/c%20d.jpg"


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n\xff\xd8\xff"]
)
@asynchronous
async def test_a_trickle_meets_one_deadline_and_is_tried_again(monkeypatch, start):
    monkeypatch.setattr(failures, "TIMEOUT", 0.15)

    async def answer(request):
        await request.more(start)
        while True:
            await request.more(b"a")
            await asyncio.sleep(0.005)

    async with serving(answer) as server, following(server.url, every=0.01) as feed:
        while len(server.requests) < 2:
            assert await anext(feed) == Trouble("no answer within 0.15 s")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda r: r.send(b"", 404), "HTTP status 404 (Not Found)"),
        (lambda r: r.send(b"", 304), "HTTP status 304"),
        (lambda r: r.send(b"", 403), "refuses the user or the password"),
        (lambda r: r.send(b"", 401, "WWW-Authenticate: NTLM"), "other than Basic or Digest"),
        (lambda r: r.send(b"", 302, f"Location: {r.path}"), "redirects without end"),
        (lambda r: r.send(b"", 302, f"Location: file:///{SECRET}"), "not HTTP"),
        (lambda r: r.send(b" <html>Sign in</html>"), "web page"),
        (lambda r: r.send(b""), "empty"),
        (lambda r: r.send(b"some words"), "not an image"),
        (lambda r: r.send(encoded()[:900]), "damaged"),
        (lambda r: r.send(bytes(50_000), length=False), "is over"),
        (lambda r: r.send(encoded(), 200, "Content-Length: 9999", length=False), "broke off"),
        (lambda r: r.writer.write(f"{SECRET}\r\n\r\n".encode()), "not HTTP"),
        (lambda r: None, "hung up"),
    ],
)
@asynchronous
async def test_each_fault_has_plain_words_without_the_address(monkeypatch, answer, reason):
    monkeypatch.setattr("roadweather.cameras.sources.urls.MAX_BYTES", 40_000)
    async with serving(answer) as server:
        found = await first(f"{server.with_login()}/{SECRET}?pwd={SECRET}")
    assert reason in found and SECRET not in found and "127" not in found


@asynchronous
async def test_a_closed_port_and_a_server_without_tls():
    assert await first(f"http://127.0.0.1:{free_port()}/") == "connection refused"
    server = await asyncio.start_server(lambda _, out: out.write(b"no TLS here"), "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    assert await first(f"https://127.0.0.1:{port}/") == "the TLS handshake failed"
    server.close()
    server.abort_clients()


@asynchronous
async def test_a_picture_that_proves_damaged_is_trouble_while_it_stays():
    broken = encoded()[:900] + b"\xff\xd9"
    async with (
        serving(lambda request: request.send(broken)) as server,
        following(server.url, every=0.01) as feed,
    ):
        with pytest.raises(stills.InputError):
            (await anext(feed)).load()
        assert "damaged" in (await anext(feed)).reason


@asynchronous
async def test_certificates_are_trusted_by_ca_file_or_by_the_environment(monkeypatch):
    authority = trustme.CA()
    Path("certs").mkdir()
    authority.cert_pem.write_to_path(ca_file := Path("certs/ca.pem"))
    async with serving(plain, authority.issue_cert("127.0.0.1")) as server:
        assert "ca_file" in await first(server.url)
        assert await first(server.url, ca_file=ca_file) == 100
        assert "no readable PEM" in await first(server.url, ca_file=Path(__file__))
        monkeypatch.setenv("SSL_CERT_FILE", str(ca_file.resolve()))
        assert await first(server.url) == 100
        monkeypatch.delenv("SSL_CERT_FILE")
        monkeypatch.setenv("SSL_CERT_DIR", str(ca_file.parent.resolve()))
        assert await first(server.url) == 100


@asynchronous
async def test_a_cameras_own_certificate_is_trusted_whatever_its_name_but_no_other_is():
    authority = trustme.CA()
    own, other = authority.issue_cert("camera.test"), authority.issue_cert("camera.test")
    authority.cert_pem.write_to_path("ca.pem")
    own.cert_chain_pems[0].write_to_path("own.pem")
    async with serving(plain, own) as server:
        assert "another address" in await first(server.url, ca_file="ca.pem")
        async with following(server.url, ca_file="own.pem", every=0.01) as feed:
            assert [type(await anext(feed)) for _ in range(2)] == [Picture, Unchanged]
    async with serving(plain, other) as server:
        assert "certificate" in await first(server.url, ca_file="own.pem")
    assert not server.requests


@asynchronous
async def test_a_proxy_from_the_environment_is_used(monkeypatch):
    closed = f"http://127.0.0.1:{free_port()}/a.jpg"
    async with serving(plain) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert await first(closed) == 100 and proxy.requests[0].path == closed
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert await first(closed) == "connection refused"


@given(
    st.text("a1:/@[]%#?.\\ é\n\udc80", max_size=12),
    st.sampled_from(["", "/", "//", "http://", "http://[", "?"]),
)
def test_any_location_is_an_http_address_without_a_login_or_a_failure(text, start):
    try:
        url = parse_url(start + text, parse_url("http://127.0.0.1/a"))
    except Failure:
        return
    assert url.scheme in ("http", "https") and url.user is None


async def first_readings(urls, seen, is_patient=False, hold=None, **settings):
    async def read(url):
        async with aclosing(sources.follow(Camera(name="a", source=url, **settings))) as feed:
            seen.append(await anext(feed))
            if hold:
                await hold.wait()

    async with Sources(is_patient) as sources:
        await asyncio.gather(*map(read, urls))


@asynchronous
async def test_a_host_gets_only_a_few_requests_at_a_time(monkeypatch):
    monkeypatch.setattr(limits, "_LEAST_PATIENCE", 30)
    busy, peaks, seen = set(), [], []

    async def answer(request):
        busy.add(request.path)
        peaks.append(len(busy))
        await asyncio.sleep(0.03)
        busy.remove(request.path)
        plain(request)

    async with serving(answer) as server:
        await first_readings([f"{server.url}/{n}" for n in range(40)], seen)
    assert 1 < max(peaks) <= 8 and len(seen) == 40


@asynchronous
async def test_cameras_that_hang_do_not_hold_up_others_on_their_host(monkeypatch):
    monkeypatch.setattr(failures, "TIMEOUT", 600)
    monkeypatch.setattr(limits, "_LEAST_PATIENCE", 0.02)
    seen = []

    def answer(request):
        return asyncio.sleep(600) if int(request.path[1:]) % 5 == 4 else plain(request)

    async with serving(answer) as server:
        fleet = asyncio.create_task(first_readings([f"{server.url}/{n}" for n in range(100)], seen))
        await until(lambda: len(seen) == 80)
        fleet.cancel()
        await asyncio.wait([fleet])
    assert all(isinstance(reading, Picture) for reading in seen)


@asynchronous
async def test_no_more_is_fetched_while_pictures_await_their_verdicts(monkeypatch):
    monkeypatch.setattr("roadweather.cameras.sources.commons._UNJUDGED", 5)
    monkeypatch.setattr("roadweather.cameras.sources.urls._SLOW", 60)
    seen, judged = [], asyncio.Event()
    async with serving(plain) as server:
        fleet = asyncio.create_task(first_readings([server.url] * 20, seen, hold=judged))
        await until(lambda: len(seen) == 5)
        await asyncio.sleep(0.05)
        assert len(server.requests) == 5
        judged.set()
        await fleet
    assert len(seen) == 20


@asynchronous
async def test_first_requests_are_spread_over_the_interval():
    start = time.monotonic()
    async with serving(plain) as server:
        await first_readings([server.url] * 40, [], is_patient=True, every=0.5)
    delays = sorted(request.time - start for request in server.requests)
    assert all(delay > 0.45 * (number - 2) / 40 for number, delay in enumerate(delays))


@asynchronous
async def test_a_known_name_answers_while_the_name_server_hangs(monkeypatch):
    monkeypatch.setattr("roadweather.cameras.sources.resolver._FRESH_FOR", 0)
    found, release = socket.getaddrinfo("127.0.0.1", 80, type=socket.SOCK_STREAM), threading.Event()

    def hang(*_):
        release.wait(30)
        raise socket.gaierror(socket.EAI_NONAME, "")

    resolver = Resolver()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: found)
    known = await resolver.resolve("camera.test", 80)
    monkeypatch.setattr(socket, "getaddrinfo", hang)
    assert await resolver.resolve("camera.test", 80) == known and known[0]["host"] == "127.0.0.1"
    release.set()
    assert await first("http://unknown.test/") == "its host name is unknown"
    await resolver.close()
