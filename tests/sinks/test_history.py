import csv
import io
import math
import random
import sqlite3
import stat
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from roadweather.schema.errors import InputError, NewerFormatError
from roadweather.sinks import database, limits
from roadweather.sinks.state_folder import default_state
from tests.helpers import ROOT, background, json_lines, wait_for
from tests.sinks.parts import event, fleet_of, play, program, settle, status_of

STATE, FILE = Path("state"), Path("state/history.sqlite3")
DAY = datetime(2027, 1, 4, tzinfo=UTC)


def sql(query, *values):
    with closing(sqlite3.connect(FILE, autocommit=True)) as connection:
        return connection.execute(query, values).fetchall()


def states(records):
    return [record["state"] for record in records]


def size():
    return sum(file.stat().st_size for file in STATE.glob("history*"))


def test_events_pictures_memory_and_corrections_outlast_a_run(start):
    first = start()
    records = play(first, "clear", "foggy", picture=b"jpeg")
    first.memory.remember("pass", {"baseline": [1, 2]})
    assert first.memory.recall("pass") == {"baseline": [1, 2]}
    first.history.add_correction("pass", "fog", "clear", b"wrong", DAY)
    assert first.close()
    second = start()
    assert second.history.events() == [record | {"has_picture": True} for record in records]
    assert second.history.picture(records[1]["id"]) == b"jpeg"
    assert second.history.picture("none") is None and second.memory.recall("other") is None
    assert second.memory.recall("pass") == {"baseline": [1, 2]}
    (correction,) = second.history.corrections()
    assert (correction.label, correction.picture, correction.time) == ("clear", b"wrong", DAY)
    assert sql("SELECT count(*) FROM pictures") == [(1,)]
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [STATE, *STATE.rglob("*")])


def test_selections_agree_with_a_plain_filter(start):
    rng, sinks, cameras = random.Random(0), start(), ["a", "A'; --", "%", "ß\udcff"]
    hours = [(rng.choice(cameras), DAY + timedelta(hours=rng.randrange(30))) for _ in range(120)]
    events = [event("foggy", camera=name, time=when.isoformat()) for name, when in hours]
    for each in events:
        sinks.emit(each)
    settle(sinks)
    in_order = sorted((each.record for each in events), key=lambda record: record["time"])
    for _ in range(40):
        camera, limit = rng.choice([None, *cameras]), rng.choice([None, 0, 1, 7])
        since, until = sorted(DAY + timedelta(hours=rng.randrange(30)) for _ in range(2))
        wanted = [
            record["id"]
            for record in in_order
            if camera in (None, record["camera"])
            and since.isoformat() <= record["time"] <= until.isoformat()
        ]
        found = [record["id"] for record in sinks.history.events(camera, since, until, limit)]
        assert found == wanted[::-1][:limit][::-1]


def test_a_cameras_week_is_read_from_an_index(start, monkeypatch):
    sinks, read, plans = start(), database.Database.read, []

    def explaining(self, query, *values):
        if "camera = ?" in query:
            plans.extend(row[3] for row in read(self, f"EXPLAIN QUERY PLAN {query}", *values))
        return read(self, query, *values)

    monkeypatch.setattr(database.Database, "read", explaining)
    sinks.history.events("pass", DAY)
    assert plans == ["SEARCH events USING INDEX events_of_camera (camera=? AND time>? AND time<?)"]


def test_first_states_are_written_in_batches(start, monkeypatch):
    sinks, writing, transactions = start(), database.Database.writing, []
    monkeypatch.setattr(
        database.Database, "writing", lambda self: transactions.append(1) or writing(self)
    )
    for each in [event("clear", camera=f"c{number}") for number in range(10_000)]:
        sinks.emit(each)
    settle(sinks)
    assert sql("SELECT count(*) FROM events") == [(10_000,)] and len(transactions) < 500


def test_recordings_reach_only_a_folder_that_was_named(start):
    clip = fleet_of("clip", is_live=False)
    for options in ({"is_live": False}, {}):
        sinks = start(state=None, cameras=clip, **options)
        play(sinks, "foggy", camera="clip", time=1.5, is_live=False)
        sinks.memory.remember("clip", {"a": 1})
        assert states(sinks.history.events("clip")) == ["foggy"] and sinks.close()
        assert default_state().exists() == (not options)
    again = start(state=None)
    assert not again.history.events() and not again.memory.recall("clip")
    named = start(is_live=False, cameras=clip)
    play(named, "foggy", camera="clip", time=1.5, is_live=False)
    assert sql("SELECT camera FROM events") == [("clip",)]


def test_systemd_names_the_default_folder(monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/one:/var/lib/two")
    assert default_state().name == "default-state"
    monkeypatch.delenv("ROADWEATHER_STATE")
    assert default_state() == Path("/var/lib/one")


def test_the_size_limit_frees_the_disk_and_spares_alarms_and_corrections(start, hook):
    hook.status, rng = 503, random.Random(0)
    sinks = start(history_megabytes=1, webhook=hook.url)
    sinks.history.add_correction("pass", "fog", "clear", b"wrong", DAY)
    events = [event("foggy", "clear", picture=rng.randbytes(30_000)) for _ in range(100)]
    for each in events:
        sinks.emit(each)
    settle(sinks)
    wait_for(lambda: size() < 1.05e6, 30)
    kept = [record["id"] for record in sinks.history.events()]
    assert 15 < len(kept) < 34 and kept == [each.record["id"] for each in events[-len(kept) :]]
    hook.status = 200
    assert hook.wait(100) == [each.record for each in events] and sinks.history.corrections()


def test_the_age_limit_counts_from_when_an_event_was_stored(start, monkeypatch):
    monkeypatch.setattr(limits, "_EVERY", 0)
    sinks = start(history_days=2)
    old, _ = play(sinks, "clear", "foggy", time="2020-02-12T06:00:00+00:00", picture=b"shared")
    sql("UPDATE events SET stored = stored - 3 * 86400 WHERE id = ?", old["id"])
    wait_for(lambda: len(sinks.history.events()) == 1, 30)
    assert sinks.history.picture(sinks.history.events()[0]["id"]) == b"shared"


@pytest.mark.parametrize("setting", ["history_days", "history_megabytes"])
def test_a_limit_is_a_number(start, setting):
    for value in (-1, math.nan):
        with pytest.raises(InputError, match=setting.replace("_", "-")):
            start(**{setting: value})
    assert not STATE.exists()
    sinks = start(**{setting: math.inf})
    play(sinks, "foggy")
    assert states(sinks.history.events()) == ["foggy"]


def test_format_1_is_read_and_a_newer_one_is_left_alone(start, cli):
    STATE.mkdir()
    with closing(sqlite3.connect(FILE)) as connection:
        connection.executescript((ROOT / "tests/fixtures/state-v1/history.sql").read_text())
    sinks = start(history_days=math.inf)
    assert states(found := sinks.history.events("pass")) == ["clear", "foggy"]
    assert sinks.history.picture(found[1]["id"]) == b"jpeg" and sinks.history.corrections()
    assert sinks.memory.recall("pass") == {"example": 1}
    assert "waiting" in cli("history", "--state", STATE, "--unsent").out
    sinks.close()
    sql("PRAGMA user_version = 2")
    before = FILE.read_bytes()
    with pytest.raises(NewerFormatError):
        start()
    assert "newer release" in cli("history", "--state", STATE, code=1).err
    assert FILE.read_bytes() == before and len(list(STATE.glob("history*"))) == 1


@pytest.mark.parametrize("kind", ["text", "cut", "foreign"])
def test_a_damaged_file_is_set_aside(start, cli, said, kind):
    first = start()
    play(first, "clear", picture=bytes(50_000))
    first.close()
    if kind == "foreign":
        sql("DROP TABLE events")
    else:
        FILE.write_bytes(b"nonsense" * 999 if kind == "text" else FILE.read_bytes()[:30_000])
    damaged = FILE.read_bytes()
    assert len(cli("history", "--state", STATE, code=1).err.splitlines()) == 1
    second = start()
    play(second, "foggy")
    assert states(second.history.events()) == ["foggy"] and second.close()
    assert damaged in [file.read_bytes() for file in STATE.glob("*.damaged-*")]
    assert "set aside" in said[0]


@pytest.mark.parametrize("checked_bytes", [0, 1e9], ids=["found in use", "found at the start"])
def test_alarms_and_corrections_are_rescued_from_a_damaged_file(
    start, hook, monkeypatch, checked_bytes
):
    monkeypatch.setattr(database, "_CHECKED_BYTES", checked_bytes)
    hook.status = 503
    first = start(webhook=hook.url)
    records = play(first, "clear", "foggy")
    first.history.add_correction("pass", "fog", "clear", b"wrong", DAY)
    first.close()
    ((page,),) = sql("SELECT rootpage FROM sqlite_schema WHERE name = 'events'")
    with FILE.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    second = start(webhook=hook.url)
    records += play(second, "clear")
    wait_for(lambda: list(STATE.glob("*.damaged-*")) and status_of(second, "history").backlog == 0)
    hook.status = 200
    assert hook.wait(3) == records and second.history.corrections()
    assert states(second.history.events()) == ["clear"]


def test_programs_go_on_when_the_file_is_deleted(start, hook):
    hook.status = 503
    one, other = start(webhook=hook.url), start()
    records = play(one, "foggy")
    wait_for(lambda: hook.tries)
    FILE.unlink()
    play(other, "clear", camera="other")
    records += play(one, "clear")
    one.close(), other.close()
    hook.status = 200
    assert states(start(webhook=hook.url).history.events()) == ["clear", "clear"]
    assert hook.wait(2) == records


def test_a_locked_history_holds_up_no_alarm_and_catches_up(start, hook, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE", 50)
    sinks = start(webhook=hook.url)
    with closing(sqlite3.connect(FILE, autocommit=True)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert play(sinks, "clear", "foggy") == hook.wait(2)
        assert "locked" in status_of(sinks, "history").problem
    wait_for(lambda: not status_of(sinks, "history").problem)
    assert states(sinks.history.events()) == ["clear", "foggy"] and sinks.close()
    assert len(hook.tries) == 2 and not sql("SELECT * FROM outbox")


@pytest.mark.parametrize("end", ["sinks.close()", "import os; os._exit(0)"], ids=["stop", "kill"])
def test_alarms_go_out_from_a_full_disk_and_the_history_recovers(start, hook, end):
    """A limit on the size of files stands in for the disk, from before the start."""
    hook.status = 503
    earlier = f"sinks = Sinks(state=Path('state'), webhook={hook.url!r}); play(sinks, 'clear')"
    subprocess.run(program(f"{earlier}; {end}"), check=True, timeout=60)
    hook.status = 200
    code = f"""
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
sinks = Sinks(state=Path("state"), webhook={hook.url!r})
play(sinks, "clear", "foggy", picture=b"jpeg")
assert status_of(sinks, "history").problem
input()
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
wait_for(lambda: not status_of(sinks, "history").problem)
assert sinks.close()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with background(program(code), **pipes) as process:
        hook.wait(2)
        _, errors = process.communicate("\n", 60)
    assert process.returncode == 0 and "alarms are still sent" in errors, errors
    assert states(hook.taken) == ["clear", "foggy"] and not sql("SELECT * FROM outbox")
    assert states(start().history.events()) == ["clear", "clear", "foggy"]


def test_a_named_folder_must_be_usable_but_the_default_need_not(start, hook):
    STATE.touch(), default_state().touch()
    with pytest.raises(InputError, match="--state"):
        start()
    sinks = start(state=None, webhook=hook.url)
    assert play(sinks, "foggy") == hook.wait(1) and status_of(sinks, "history").problem
    assert sinks.close()


def test_the_command_reads_beside_a_service_and_creates_nothing(start, cli, monkeypatch):
    monkeypatch.setattr("roadweather.sinks.history._PAGE", 2)
    assert not cli("history").out and not default_state().exists()
    assert "not a folder" in cli("history", "--state", STATE, code=1).err and not STATE.exists()
    sinks, name = start(), "=cmd\x1b[2J"
    old = play(sinks, "clear", "foggy", "clear", time=DAY.replace(2020).isoformat())
    new = play(sinks, "no_signal", camera=name, reason="frozen", fog_share=0.5)
    wait_for(lambda: not status_of(sinks, "stdout").backlog)

    def listed(*words):
        return cli("history", "--state", STATE, *words).out

    assert json_lines(listed("--format", "jsonl")) == old + new
    sinks.close()
    before = {file: file.stat().st_mtime_ns for file in [STATE, *STATE.rglob("*")]}
    assert json_lines(listed("--format", "jsonl", "--camera", "pass")) == old
    for since in ("2h", "2020-01-04 00:01", "2020-01-04T00:00-01:00"):
        assert json_lines(listed("--format", "jsonl", "--since", since)) == new
    *_, row = csv.DictReader(io.StringIO(listed("--format", "csv")))
    assert (row["camera"], row["details"]) == (f"'{name}", '{"fog_share": 0.5}')
    assert "frozen" in listed() and "\x1b" not in listed()
    for since in ("soon", "", "999999999d"):
        assert "--since" in cli("history", "--since", since, code=1).err
    assert before == {file: file.stat().st_mtime_ns for file in [STATE, *STATE.rglob("*")]}
