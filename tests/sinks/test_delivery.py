import json
import os
import random
import subprocess
import sys
import threading
import time
from base64 import b64decode
from pathlib import Path

import pytest

from roadweather.schema.errors import InputError
from roadweather.sinks import ending, outbox, printer, webhook
from roadweather.sinks.state_folder import default_state
from roadweather.sinks.target import split_login
from tests.helpers import background, free_port, json_lines, wait_for
from tests.sinks.parts import (
    Receiver,
    event,
    fleet_of,
    play,
    program,
    settle,
    status_of,
    stored_bytes,
    tcp_server,
)


def test_what_was_printed_before_a_kill_arrives_after_it(start, hook):
    hook.status = 503
    code = f"""
sinks = Sinks(webhook={hook.url!r})
for number in range(300):
    sinks.emit(event("foggy", "clear", picture=b"%d" % number))
    time.sleep(0.001)
time.sleep(600)
"""
    with background(program(code), stdout=subprocess.PIPE) as process:
        printed = [json.loads(process.stdout.readline()) for _ in range(120)]
    hook.status = 200
    sinks = start(state=None, webhook=hook.url)
    assert hook.wait(120)[:120] == printed
    assert [each["id"] for each in sinks.history.events()][:120] == [each["id"] for each in printed]


def test_order_holds_through_failures_and_restarts(start, hook, monkeypatch):
    monkeypatch.setattr(outbox, "_WINDOW", 3)
    rng, records = random.Random(1), []
    hook.status = lambda _: rng.choice([200, 200, 200, 500, 404])
    monkeypatch.setattr(ending, "_LIVE_PATIENCE", 0)
    for run in range(4):
        sinks = start(webhook=hook.url)
        records += play(sinks, *["clear", "foggy"] * 4, camera=f"c{run}")
        time.sleep(0.02 * run)
        assert sinks.close()
    start(webhook=hook.url)
    wait_for(lambda: records[-1] in hook.taken, 60)
    places = [records.index(record) for record in hook.taken]
    assert places == sorted(places) and set(places) == set(range(32))
    assert hook.requests[0].headers["Idempotency-Key"] == records[0]["id"]


def test_an_unchanged_first_state_is_printed_but_not_posted(start, hook, capfd):
    first = start(webhook=hook.url)
    records = play(first, "clear", "foggy") + play(first, "clear", camera="other")
    first.close(), capfd.readouterr()
    second = start(webhook=hook.url)
    same, changed = play(second, "foggy"), play(second, "foggy", camera="other")
    second.close()
    assert json_lines(capfd.readouterr().out) == same + changed
    assert hook.taken == records + changed


def test_a_password_is_taken_as_typed_and_can_be_mended(start, hook, said):
    hook.status = 401
    wrong = start(webhook=f"http://me:WRONG@{hook.address}/TOKEN?key=QUERY")
    records = play(wrong, "foggy")
    wait_for(lambda: len(hook.tries) > 5)
    status = status_of(wrong, "webhook")
    assert status.backlog == 1 and "401" in status.problem and wrong.close()
    shown = stored_bytes(Path("state")).decode(errors="replace") + str(said) + str(status)
    assert not any(secret in shown for secret in ("WRONG", "TOKEN", "QUERY", hook.address))
    assert "kept for the next start" in said[-1]
    hook.status = 200
    start(webhook=f"http://me:a#b/c?d@é@{hook.address}/TOKEN?key=QUERY")
    assert hook.wait(1) == records and hook.requests[-1].path == "/TOKEN?key=QUERY"
    login = b64decode(hook.requests[-1].headers["Authorization"].split()[1])
    assert login.decode() == "me:a#b/c?d@é"


@pytest.mark.parametrize(
    "url", ["htp://u:SECRET@h/", "h/?key=SECRET", "http://", "http://u:SECRET/x", "http://a b/"]
)
def test_a_bad_webhook_is_refused_without_being_quoted(start, url):
    with pytest.raises(InputError, match=r"^--webhook needs an http:// or https:// URL$"):
        start(webhook=url)


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://relay:80/desk@example.org", ("http://relay:80/desk@example.org", None, None)),
        ("mailto://me:pw@relay/desk@example.org", ("mailto://relay/desk@example.org", "me", "pw")),
        ("mailto://me:a/b#c@example.org", ("mailto://example.org", "me", "a/b#c")),
        ("http://me:12/c@example.org/hook", ("http://example.org/hook", "me", "12/c")),
        ("tgram://123:abc/@channel", ("tgram://123:abc/@channel", None, None)),
        ("rocket://me:pw@chat/@you", ("rocket://chat/@you", "me", "pw")),
    ],
)
def test_a_recipient_in_the_path_is_not_taken_for_the_host(url, parts):
    assert split_login(url) == parts


def test_a_refused_alarm_is_kept_and_named_and_lets_the_next_pass(start, hook, said, cli):
    hook.status = lambda record: 422 if record["state"] == "uncertain" else 200
    sinks = start(webhook=hook.url)
    refused, taken = play(sinks, "uncertain", "foggy")
    assert hook.wait(1) == [taken]
    wait_for(lambda: not status_of(sinks, "webhook").backlog)
    assert "refused" in status_of(sinks, "webhook").problem and sinks.close()
    assert any(refused["id"] in line for line in said)
    listed = cli("history", "--state", "state", "--unsent", "--format", "jsonl").out
    assert json_lines(listed) == [refused | {"delivery": "refused: HTTP status 422"}]


def test_an_answer_that_trickles_meets_the_deadline(start, monkeypatch):
    monkeypatch.setattr(webhook, "_DEADLINE", 0.2)
    calls = []

    def trickle(_, writer):
        calls.append(writer.write(b"HTTP/1.1 200 OK\r\nX: "))
        while writer.write(b"x"):
            time.sleep(0.02)

    with tcp_server(trickle) as address:
        sinks = start(webhook=f"http://{address}/")
        play(sinks, "foggy")
        wait_for(lambda: len(calls) > 1, 30)
        assert "in time" in status_of(sinks, "webhook").problem


def test_many_dead_targets_take_few_threads_and_hold_up_no_other(start, hook):
    before, rule = threading.active_count(), {"head": "fog", "states": "foggy"}
    with tcp_server(lambda reader, _: reader.read()) as silent:
        closed = f"127.0.0.1:{free_port()}"
        urls = [f"http://{silent}/", *(f"http://{closed}/{number}" for number in range(40))]
        sinks = start(*(rule | {"notify": url} for url in urls), webhook=hook.url)
        assert play(sinks, "foggy", "clear") == hook.wait(2)
        assert threading.active_count() - before < 12
        assert status_of(sinks, "rule 1, target 1 (http)").backlog == 2


def test_two_programs_keep_their_own_alarms(start, hook, said):
    with Receiver().serving() as other_hook:
        hook.status = 503
        one = start(webhook=hook.url)
        mine = play(one, "foggy")
        other = start(webhook=other_hook.url)
        assert play(other, "foggy") == other_hook.wait(1)
        one.close(), other.close()
        assert not any("does not name" in line for line in said)
        hook.status = 200
        stranger = start(webhook=other_hook.url)
        play(stranger, "foggy"), stranger.close()
        assert "does not name" in said[-1] and len(other_hook.tries) == 1 and not hook.taken
        start(webhook=hook.url)
        assert hook.wait(1) == mine


def test_two_programs_with_one_webhook_send_each_alarm_once_and_in_order(start, hook):
    hook.status = 503
    one, other, records = start(webhook=hook.url), start(webhook=hook.url), []
    for number in range(6):
        records += play(other if number % 2 else one, "clear", "foggy", camera=f"c{number}")
    wait_for(lambda: status_of(one, "webhook").problem)
    one.close()
    hook.status = 200
    hook.wait(12), other.close()
    assert hook.taken == records


def test_a_video_posts_each_printed_line_before_the_end(start, hook, capfd):
    hook.status = lambda _: 500 if len(hook.tries) < 2 else 200
    options = {"state": None, "is_live": False, "cameras": fleet_of("pass", is_live=False)}
    for _ in range(2):
        sinks = start(webhook=hook.url, save_frames=Path("frames"), **options)
        sinks.emit(event("foggy", time=2.0, picture=b"jpeg", is_live=False))
        assert sinks.close()
    printed = json_lines(capfd.readouterr().out)
    assert hook.taken == printed and len(printed) == 2 and not default_state().exists()
    assert Path(printed[0]["frame"]).read_bytes() == b"jpeg"


def test_a_dead_webhook_of_a_video_is_named_at_the_end(start, said, monkeypatch):
    monkeypatch.setattr(ending, "_REPLAY_PATIENCE", 0.1)
    sinks = start(webhook=f"http://127.0.0.1:{free_port()}/", state=None, is_live=False)
    play(sinks, "foggy", time=2.0, is_live=False)
    assert sinks.close() and "missed: 1" in said[-1]


def test_without_disk_and_target_memory_is_bounded_and_the_loss_is_told(start, hook, monkeypatch):
    monkeypatch.setattr(outbox, "_MOST_UNSTORED", 150)
    monkeypatch.setattr("roadweather.sinks.recorder._MOST_EVENTS", 20)
    default_state().touch()
    hook.status = 503
    sinks = start(state=None, webhook=hook.url)
    records = play(sinks, *["clear", "foggy"] * 200)
    assert (status_of(sinks, "webhook").backlog, status_of(sinks, "history").backlog) == (150, 20)
    hook.status = 200
    assert not sinks.close() and len(hook.taken) == 150 and hook.taken[-1] == records[-1]


@pytest.mark.parametrize("kind", ["unread", "closed", "full", "missing"])
def test_a_dead_standard_output_holds_up_no_other_sink(start, hook, monkeypatch, kind):
    monkeypatch.setattr(printer, "_MOST_LINES", 5)
    monkeypatch.setattr(printer, "_STUCK_AFTER", 0)
    reader, writer = os.pipe()
    with Path("/dev/full").open("w") as full, os.fdopen(writer, "w") as pipe:
        if kind == "closed":
            os.close(reader)
        monkeypatch.setattr(sys, "stdout", {"full": full, "missing": None}.get(kind, pipe))
        sinks, heard = start(webhook=hook.url), []
        sinks.subscribe(lambda _: 1 / 0)
        unsubscribe = sinks.subscribe(heard.append)
        records = play(sinks, *["clear", "foggy"] * 6, padding="x" * 70_000)
        assert hook.wait(12) == records == heard and len(sinks.history.events()) == 12
        wait_for(lambda: status_of(sinks, "stdout").problem)
        assert status_of(sinks, "stdout").backlog <= 6
        unsubscribe(), play(sinks, "clear")
        monkeypatch.setattr(ending, "_LIVE_PATIENCE", 0.05)
        assert not sinks.close() and len(heard) == 12
        if kind == "closed":
            wait_for(lambda: sinks.is_output_closed)
        else:
            os.close(reader)


def test_a_stuck_standard_error_holds_up_no_alarm(start, hook, monkeypatch):
    is_free = threading.Event()
    monkeypatch.setattr("roadweather.sinks.notices.log.warning", lambda *_: is_free.wait())
    hook.status = lambda _: 500 + len(hook.tries) if len(hook.tries) < 3 else 200
    assert play(start(webhook=hook.url), "foggy") == hook.wait(1)
    is_free.set()


def test_one_odd_event_stops_no_other(start, hook):
    sinks = start(webhook=hook.url)
    sinks.emit(event("foggy", confidence=object()))
    settle(sinks)
    assert play(sinks, "clear") == hook.wait(1) and status_of(sinks, "history").problem


def test_saved_frames_keep_their_cap_and_spare_other_files(start):
    Path("frames").mkdir()
    Path("frames/mine.jpg").write_bytes(bytes(50_000))
    sinks = start(save_frames=Path("frames"), max_megabytes=0.01)
    play(sinks, *["clear", "foggy"] * 3, camera="../up", picture=bytes(4000))
    assert len(list(Path("frames").glob("event-*"))) == 2 and Path("frames/mine.jpg").exists()
