import getpass
import json
import os
import re
import resource
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from roadweather.schema.errors import InputError
from roadweather.sinks import mqtt
from roadweather.sinks.mqtt_topics import Topics, level, read_broker
from tests.helpers import background, free_port, wait_for
from tests.sinks.parts import fleet_of, play, program, status_of, tcp_server

FOG = "roadweather/box/cameras/pass/fog"


def find(name):
    if not (path := shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")):
        pytest.skip("needs mosquitto, which .ci/run installs")
    return path


@contextmanager
def mosquitto(port, *lines):
    settings = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", "allow_anonymous true"]
    Path("mosquitto.conf").write_text("\n".join([*settings, *lines, ""]))

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with background([find("mosquitto"), "-c", "mosquitto.conf"], stderr=subprocess.DEVNULL):
        wait_for(is_up, 30)
        yield


@contextmanager
def listening(port):
    """The messages on all topics, as (topic, text, is_retained)."""
    heard, client = [], Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, m: heard.append((m.topic, m.payload.decode(), m.retain))
    client.connect("127.0.0.1", port)
    client.subscribe("#")
    client.publish("end", "of the retained ones")
    client.loop_start()
    try:
        wait_for(lambda: any(topic == "end" for topic, _, _ in heard.copy()), 30)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


def retained(port):
    with listening(port) as heard:
        return {topic: text for topic, text, is_retained in heard if is_retained}


def url(port, node="box"):
    return f"mqtt://127.0.0.1:{port}?node={node}"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt, "_FIRST_WAIT", 0.02)
    monkeypatch.setattr(mqtt, "_LONGEST_WAIT", 0.05)


@pytest.fixture
def port():
    with mosquitto(number := free_port()):
        yield number


def test_states_are_retained_and_discovered(start, port):
    with listening(port) as heard:
        sinks = start(mqtt=url(port))
        records = play(sinks, "clear", "foggy")
        wait_for(lambda: ("roadweather/box/status", "online", False) in heard)
        assert sinks.close()
        wait_for(lambda: ("roadweather/box/status", "offline", False) in heard)
    assert [json.loads(text) for topic, text, _ in heard if topic.endswith("/events")] == records
    kept = retained(port)
    assert json.loads(kept[FOG]) == records[1] and kept["roadweather/box/status"] == "offline"
    sensors = {topic: json.loads(text) for topic, text in kept.items() if topic.endswith("/config")}
    assert all(re.fullmatch(r"homeassistant/sensor/[\w-]+/[\w-]+/config", each) for each in sensors)
    fog, weather = sorted(sensors.values(), key=lambda sensor: sensor["name"])
    assert fog["state_topic"] == FOG and fog["availability_topic"] == "roadweather/box/status"
    assert fog["options"] == ["clear", "foggy", "uncertain", "no_signal"]
    assert fog["device"] == weather["device"] and fog["unique_id"] != weather["unique_id"]


def test_a_killed_program_leaves_its_will_even_with_many_sockets_open(port):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2000:
        pytest.skip("needs 2,000 open files")
    code = f"""
import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
files = [os.dup(1) for _ in range(1100)]
sinks = Sinks(mqtt={url(port)!r})
time.sleep(600)
"""
    with listening(port) as heard:
        with background(program(code)):
            wait_for(lambda: ("roadweather/box/status", "online", False) in heard, 60)
        wait_for(lambda: ("roadweather/box/status", "offline", False) in heard, 30)
    assert retained(port) == {"roadweather/box/status": "offline"}


def test_cameras_that_leave_are_removed_and_other_machines_are_spared(start, port):
    other = start(mqtt=url(port, "other"), state=Path("other"))
    play(other, "clear"), other.close()
    theirs = retained(port)
    first = start(mqtt=url(port), cameras=["pass", "gone", "later"])
    for name in ("pass", "gone", "later"):
        play(first, "foggy", camera=name)
    wait_for(lambda: len(retained(port)) == len(theirs) + 10)
    first.set_cameras(fleet_of("pass", "later"))
    first.close()
    assert "gone" not in str(retained(port)) and "later" in str(retained(port))
    start(mqtt=url(port))
    wait_for(lambda: "later" not in str(retained(port)))
    assert FOG in retained(port) and theirs.items() <= retained(port).items()


def test_topics_that_a_namesake_removes_come_back(start, port):
    sinks = start(mqtt=url(port))
    play(sinks, "foggy")
    wait_for(lambda: FOG in retained(port))
    before = retained(port)
    with listening(port) as heard:
        namesake = start(mqtt=url(port), state=None, is_live=False, cameras=[])
        wait_for(lambda: (FOG, "", False) in heard)
    namesake.close()
    wait_for(lambda: retained(port) == before)


def test_programs_get_nodes_of_their_own_and_keep_them(start, port):
    address, nodes = f"mqtt://127.0.0.1:{port}/roads/a?discovery=off", []
    for _ in range(2):
        programs = [start(mqtt=address, state=Path(name)) for name in ("one", "one", "two")]
        wait_for(lambda: list(retained(port).values()) == ["online"] * 3)
        nodes.append(set(retained(port)))
        assert all(sinks.close() for sinks in programs)
    assert nodes[0] == nodes[1] and all(topic.startswith("roads/a/") for topic in nodes[0])


def test_a_new_broker_gets_all_states_and_the_events_of_the_outage(start, hook):
    port = free_port()
    with mosquitto(port):
        sinks = start(mqtt=url(port), webhook=hook.url, cameras=["pass", "other"])
        records = play(sinks, "clear", camera="other")
        wait_for(lambda: len(retained(port)) == 6 and not status_of(sinks, "mqtt").backlog)
    wait_for(lambda: status_of(sinks, "mqtt").problem)
    records += play(sinks, "foggy", "clear")
    assert hook.wait(3) == records
    with mosquitto(port):
        wait_for(lambda: not status_of(sinks, "mqtt").backlog)
        kept = retained(port)
        assert len(kept) == 7 and json.loads(kept[FOG]) == records[2]
        assert not status_of(sinks, "mqtt").problem
    wait_for(lambda: status_of(sinks, "mqtt").problem)
    missed = play(sinks, "foggy", "clear")
    assert sinks.close()
    with mosquitto(port), listening(port) as heard:
        start(mqtt=url(port)).close()
        wait_for(lambda: ("roadweather/box/status", "offline", False) in heard)
    assert [json.loads(text) for topic, text, _ in heard if topic.endswith("/events")] == missed


def test_tls_and_passwords(start, said):
    authority, port, password = trustme.CA(), free_port(), "a#b/c?SECRET"
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("own.pem")
    subprocess.run([find("mosquitto_passwd"), "-b", "-c", "users", "me", password], check=True)
    lines = ["password_file users", f"listener {(secure := free_port())} 127.0.0.1"]
    with mosquitto(port, *lines, "certfile own.pem", "keyfile own.pem"):
        for login, query, words in [
            (password, "", "certificate"),
            ("WRONG", "&ca_file=ca.pem", "refused the connection"),
        ]:
            sinks = start(mqtt=f"mqtts://me:{login}@127.0.0.1:{secure}/?node=box{query}")
            assert words in wait_for(lambda: status_of(sinks, "mqtt").problem)  # noqa: B023
            sinks.close()
        names = ["pass", *(f"c{number}" for number in range(150))]
        address = f"mqtts://me:{password}@127.0.0.1:{secure}/?node=box&ca_file=ca.pem"
        sinks = start(mqtt=address, cameras=names)
        play(sinks, "foggy"), sinks.close()
        assert FOG in (kept := retained(port)) and len(kept) == 304
    assert "SECRET" not in str(said) and "WRONG" not in str(said)


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n" * 9])
def test_what_is_no_broker_is_reported(start, monkeypatch, answer):
    monkeypatch.setattr("roadweather.sinks.mqtt_link._DEADLINE", 0.1)
    with tcp_server(lambda reader, writer: (writer.write(answer), reader.read())) as address:
        sinks = start(mqtt=f"mqtt://{address}")
        play(sinks, "foggy")
        wait_for(lambda: status_of(sinks, "mqtt").problem, 30)
        assert status_of(sinks, "mqtt").backlog and sinks.close()


@pytest.mark.parametrize(
    "address",
    [
        "http://u:SECRET@h",
        "mqtt://",
        "mqtt://u:SECRET",
        "mqtt://h:99999",
        "mqtt://h/a/+",
        "mqtt://h?password=SECRET",
        "mqtt://h?node=",
        "mqtt://h?ca_file=ca.pem",
        "mqtts://h?ca_file=missing.pem",
    ],
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match=r"^--mqtt") as refusal:
        read_broker(address)
    assert "SECRET" not in str(refusal.value)


@given(st.sets(st.text("aA/+#$ _%2F\0é\udcff", max_size=3) | st.text(min_size=70), min_size=2))
def test_any_names_give_safe_and_distinct_topics(names):
    topics = Topics(read_broker("mqtt://127.0.0.1"), "box")
    assert all(re.fullmatch(r"[\w.%~=-]{1,200}", level(name), re.A) for name in names)
    for topic in (topics.state, topics.config):
        assert len({topic(name, "fog") for name in names}) == len(names)
