import json
import random
import re
import time
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from roadweather.cameras.camera_list import read_cameras
from roadweather.schema.errors import InputError
from roadweather.sinks import rulebook
from roadweather.sinks.alarms import Alarms
from roadweather.sinks.rules import read_rules
from tests.helpers import ROOT, free_port, json_lines, wait_for
from tests.sinks.parts import event, fleet_of, mail_server, play, status_of, stored_bytes

FOG = {"head": "fog", "states": ["foggy"], "notify": "http://127.0.0.1:1/"}


def told(story, end=1e6, **keys):
    """The alerts for a story such as "0 foggy, 5 clear", as (time, kind)."""
    alerts, (rule,) = [], read_rules([FOG | keys])
    engine = Alarms(None, lambda _, alert: alerts.append((alert["time"], alert["alert"])))
    engine.configure([(rule, "target")], {"pass": None})
    for seconds, state in map(str.split, story.split(",")):
        engine.see(event(state, time=float(seconds)).record, float(seconds))
    engine.tick(lambda _: end)
    return alerts


@pytest.mark.parametrize(
    ("story", "keys", "alerts"),
    [
        ("0 clear, 5 foggy, 9 clear", {}, [(5, "alarm"), (9, "all_clear")]),
        ("5 foggy, 9 clear", {"all_clear": "no"}, [(5, "alarm")]),
        ("0 foggy, 50 clear, 70 foggy", {"for": "1m"}, [(130, "alarm")]),
        ("0 foggy, 1 no_signal, 2 uncertain, 3 foggy, 4 no_signal", {}, [(0, "alarm")]),
        ("0 foggy, 1 no_signal, 2 clear", {}, [(0, "alarm"), (2, "all_clear")]),
        ("0 foggy, 40 uncertain, 500 foggy", {"for": "60"}, [(520, "alarm")]),
        ("0 foggy, 40 no_signal", {"for": "60"}, []),
        ("0 foggy, 5 clear, 9 foggy, 20 clear", {"quiet": "1h"}, [(0, "alarm"), (5, "all_clear")]),
        (
            "0 foggy, 5 clear, 9 foggy",
            {"quiet": "1 h"},
            [(0, "alarm"), (5, "all_clear"), (3600, "alarm")],
        ),
        ("0 no_signal, 7 uncertain", {"states": "no_signal"}, [(0, "alarm"), (7, "all_clear")]),
        ("0 foggy, 5 no_signal", {"states": ["foggy", "no_signal"], "for": "9"}, [(9, "alarm")]),
        ("0 foggy", {"head": "weather"}, []),
    ],
)
def test_stories(story, keys, alerts):
    assert told(story, **keys) == alerts


def test_alarms_and_all_clears_take_turns_and_keep_their_distance():
    rng = random.Random(0)
    for _ in range(200):
        lasting, quiet = rng.choice([0, 5, 30]), rng.choice([0, 20, 90])
        times = sorted(rng.sample(range(300), 15))
        story = {at: rng.choice(["foggy", "foggy", "clear", "no_signal"]) for at in times}
        text = ",".join(f"{at} {state}" for at, state in story.items())
        alerts = told(text, **{"for": str(lasting), "quiet": str(quiet)})
        assert [kind for _, kind in alerts] == (["alarm", "all_clear"] * 15)[: len(alerts)]
        raised = [at for at, _ in alerts[::2]]
        assert all(later - earlier >= quiet for earlier, later in pairwise(raised))
        assert all(story[at] == "clear" for at, _ in alerts[1::2])
        assert story[times[-1]] != "foggy" or alerts[-1][1] == "alarm"


@pytest.fixture
def rule(hook):
    return FOG | {"notify": hook.url}


@pytest.fixture
def clock(monkeypatch):
    """`clock.ahead` seconds are added to the time of day."""

    class Clock:
        ahead = 0

        @classmethod
        def time(cls):
            return time.time() + cls.ahead

    for module in ("alarms", "dispatch"):
        monkeypatch.setattr(f"roadweather.sinks.{module}.time", Clock)
    return Clock


def test_cameras_are_chosen_by_name_glob_and_group(start, hook, rule):
    names = ["a [1]", "a 1", "north-1", "North-2", "summit", "valley"]
    fleet = fleet_of(*names, groups={"summit": "alps", "valley": "low"})
    sinks = start(rule | {"cameras": ["a [1]", "north-*"], "groups": "alps"}, cameras=fleet)
    for name in names:
        play(sinks, "foggy", camera=name)
    sinks.close()
    assert [alert["camera"] for alert in hook.taken] == ["a [1]", "north-1", "summit"]


def test_an_open_alarm_outlasts_a_restart_and_gets_its_all_clear(start, hook, rule):
    for states in (["foggy"], ["foggy"], ["no_signal", "foggy"], ["clear"], ["clear"]):
        sinks = start(rule | {"name": "Fog"})
        play(sinks, *states), sinks.close()
    alarm, all_clear = hook.taken
    assert hook.alerts() == [("alarm", "foggy"), ("all_clear", "clear")]
    assert alarm["id"] == alarm["alarm"] == all_clear["alarm"] != all_clear["id"]
    assert (alarm["rule"], alarm["text"]) == ("Fog", "Alarm: pass is foggy")
    assert hook.address.encode() not in stored_bytes(Path("state"))


def test_timers_and_quiet_time_outlast_a_restart(start, hook, rule, clock):
    rule |= {"for": "10m", "quiet": "2h"}

    def run(minutes, *states):
        clock.ahead = 60 * minutes
        sinks = start(rule)
        play(sinks, *states), sinks.close()
        return len(hook.taken)

    assert run(0, "foggy") == 0
    assert run(11) == 0  # the camera has not been seen yet
    assert run(11, "foggy") == 1
    assert run(12, "clear", "foggy") == 2
    assert run(60, "foggy") == 2
    play(start(rule), "foggy")
    clock.ahead = 60 * 140
    assert hook.wait(3)[2]["alert"] == "alarm"


def test_edited_rules_keep_their_alarms(start, hook, rule):
    sinks = start(rule)
    play(sinks, "foggy")
    wait_for(lambda: hook.taken and not any(status.backlog for status in sinks.statuses()))
    later = rule | {"for": "1h"}
    edited = rule | {"name": "Fog", "states": ["foggy", "uncertain"], "quiet": "1"}
    for rules in ([later, rule], [], [edited, later], [edited]):
        sinks.set_rules(rules)
        play(sinks, "clear", camera="other")
    sinks.emit(event("clear", "foggy"))
    sinks.close()
    assert hook.alerts() == [("alarm", "foggy"), ("all_clear", "clear")]


def test_a_new_rule_takes_up_the_present_state_and_a_removed_one_hides_no_alarm(start, hook, rule):
    sinks = start()
    play(sinks, "foggy")
    sinks.set_rules([rule, rule | {"name": "second"}])
    hook.wait(2)
    sinks.set_rules([rule])
    play(sinks, "clear"), sinks.close()
    play(start(rule), "foggy")
    assert [alert["alert"] for alert in hook.wait(4)] == ["alarm", "alarm", "all_clear", "alarm"]


def test_the_alarms_of_a_removed_target_wait_for_its_return(start, hook, rule, said):
    hook.status = 503
    sinks = start(rule)
    play(sinks, "foggy")
    sinks.set_rules([])
    wait_for(lambda: len(sinks.statuses()) == 2 and any("was removed" in line for line in said))
    sinks.set_rules([rule])
    hook.status = 200
    assert hook.wait(1)[0]["state"] == "foggy"


def test_a_replay_is_timed_by_its_pictures_and_can_be_repeated(start, hook, rule):
    hours = [datetime(2020, 2, 12, tzinfo=UTC) + timedelta(hours=hour) for hour in range(9)]
    for _ in range(2):
        fleet = fleet_of("pass", "short", is_live=False)
        sinks = start(rule | {"for": "2h"}, cameras=fleet, is_live=False)
        for hour, state in [(0, "foggy"), (1, "clear"), (2, "foggy"), (5, "clear"), (6, "foggy")]:
            sinks.emit(event(state, time=hours[hour].isoformat(), is_live=False))
        sinks.emit(event("foggy", camera="short", time=0.0, is_live=False))
        fleet.cameras["pass"].picture_time, fleet.cameras["short"].picture_time = hours[8], 60.0
        sinks.close()
    assert [datetime.fromisoformat(alert["time"]).hour for alert in hook.taken] == [4, 5, 8] * 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"head": "surface"}, "no head 'surface', only fog, weather"),
        ({"states": "fogy"}, "no state 'fogy', only clear, foggy"),
        ({"cameras": "pas"}, "no camera is named 'pas'"),
        ({"cameras": "x*"}, "no camera is named"),
        ({"cameras": "rtsp://u:SECRET@192.0.2.1/"}, "no camera is named"),
        ({"cameras": []}, "cameras is empty"),
        ({"groups": "alps"}, "no camera is in the group"),
        ({"quite": "1h"}, "unknown key 'quite'"),
        ({"http://u:SECRET@h": ""}, "unknown key;"),
        ({"head": ["fog", "weather"]}, "one value"),
        ({"all_clear": "maybe"}, "true or false"),
        ({"notify": [{"mailto": "SECRET"}]}, "quotes"),
        ({"notify": "SECRET"}, "not a URL"),
        ({"notify": "nothing://SECRET"}, "Apprise"),
        ({"notify": "https://u:SECRET"}, "https:// URL"),
        *[({"for": span}, "such as 90s") for span in ("-1", "inf", "1e30", "5 miles")],
    ],
)
def test_a_bad_rule_is_refused_in_one_line(start, keys, words):
    with pytest.raises(InputError, match=f"^alerts, rule 2: .*{re.escape(words)}") as refusal:
        start(FOG, FOG | keys, state=None, is_live=False)
    assert "SECRET" not in str(refusal.value)


def test_bad_new_rules_change_nothing_and_a_lost_camera_is_reported(start, hook, rule, monkeypatch):
    monkeypatch.setattr(rulebook, "_GRACE", 0)
    sinks = start(rule | {"cameras": ["pass", "old"]}, cameras=["pass", "old"])
    sinks.set_cameras(fleet_of("pass"))
    assert "no camera is named 'old'" in status_of(sinks, "rules").problem
    with pytest.raises(InputError):
        sinks.set_rules([rule | {"cameras": "new"}])
    play(sinks, "foggy")
    sinks.set_rules([rule])
    assert hook.wait(1) and not status_of(sinks, "rules")


def test_a_bad_row_of_the_list_stops_no_rule(start, hook, rule):
    fleet = fleet_of("pass")
    fleet.problems = ["cameras.csv, row 3: the source is missing"]
    sinks = start(rule | {"cameras": ["pass", "row-3"]}, cameras=fleet)
    play(sinks, "foggy")
    assert hook.wait(1) and "row-3" in status_of(sinks, "rules").problem


def mail_url(address, to, login=""):
    return f"mailto://{login}{address}?from=road@example.org&to={to}@example.org&mode=insecure"


def test_names_stay_text_in_mail_and_chat(start, hook, cli):
    name, mails, logins = "<b>x</b> @everyone <!channel> [a](b)\nBcc: y", [], []
    with mail_server(mails, logins) as address:
        urls = [
            mail_url(address, "desk", "me:a#b/c@"),
            mail_url(address, "nobody"),
            f"json://{hook.address}/chat",
        ]
        sinks = start(FOG | {"notify": urls}, cameras=[name])
        play(sinks, "foggy", camera=name), sinks.close()
    (mail,), (chat,) = mails, hook.taken
    assert b64decode(logins[0]) == b"\0me\0a#b/c"
    assert mail.get_content_type() == "text/plain" and "<b>x</b> @everyone" in mail.get_content()
    assert mail["Subject"].startswith("Alarm: <b>x</b>") and not mail["Bcc"]
    assert not any(word in chat["title"] + chat["message"] for word in ("@every", "<!", "](b"))
    (refused,) = json_lines(cli("history", "--state", "state", "--unsent", "--format", "jsonl").out)
    assert refused["delivery"] == "refused: SMTP status 550"


def test_a_test_alert_says_which_targets_failed(cli, hook):
    closed = f"127.0.0.1:{free_port()}"
    urls = [hook.url, f"http://u:SECRET@{closed}/", mail_url(closed, "desk", "me:SECRET@")]
    Path("alerts.yaml").write_text(json.dumps({"alerts": [FOG | {"name": "Fog", "notify": urls}]}))
    result = cli("alert", "alerts.yaml", code=1)
    assert result.out.splitlines() == [
        "Fog, target 1 (http): sent",
        "Fog, target 2 (http): failed: connection refused",
        "Fog, target 3 (mailto): failed: no connection",
    ]
    assert hook.alerts() == [("test", "test")] and "SECRET" not in result.err
    Path("none.yaml").write_text("pass: clip.mp4\n")
    assert "no rules" in cli("alert", "none.yaml", code=1).err
    assert cli("alert", "none.yaml", "--webhook", hook.url).out == "webhook: sent\n"
    assert "SECRET" not in cli("alert", urls[1], code=1).err


def test_the_rules_in_the_docs_fit_their_cameras():
    example = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/alerts.md").read_text(), re.S)[0]
    Path("cameras.yaml").write_text(example)
    listed = read_cameras(["cameras.yaml"], {})
    groups = {camera.name: camera.group for camera in listed.cameras}
    rules = read_rules(listed.alerts)
    assert rules and not list(rulebook.misfits(rules, fleet_of(*groups, groups=groups)))
