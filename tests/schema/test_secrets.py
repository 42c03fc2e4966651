from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadweather.schema.secrets import masked, public_name, split_credentials

SECRET = "hunter2secret"
hosts = st.sampled_from(["127.0.0.1", "127.0.0.1:8554", "[::1]:81", "localhost", "cam.example.org"])
signs = st.text("#/?@:!$&+;, 1a", max_size=3)
passwords = st.builds("{}Zq{}Xk{}".format, signs, signs, signs)
PLACES = [
    "rtsp://u:{}@127.0.0.1/live",
    "rtsp://u:{}%40127.0.0.1/a",
    "http://127.0.0.1/u/{}/1.jpg",
    "http://127.0.0.1/cam/{}",
    "http://127.0.0.1/snap.cgi?user=a@b.c&pwd={}",
    "http://127.0.0.1/snap.cgi;pwd={}",
    "rtsp://127.0.0.1/user=admin_password={}_channel=1.sdp",
    "rtsp://127.0.0.1/user_admin_password_{}_channel_1.sdp",
    "http://127.0.0.1/proxy?src=rtsp://u:{}@127.0.0.1/a",
    "127.0.0.1/s.cgi?pwd={}",
    "127.0.0.1:81/u/{}/1.jpg",
    "admin:{}@127.0.0.1/live",
    "rtsp:/u:{}@127.0.0.1/a",
    "rtsp//u:{}@127.0.0.1/a",
    "htp://u:{}@127.0.0.1/a",
    "tgram://{}/42",
]


@settings(max_examples=300)
@given(passwords, hosts, st.sampled_from(["", "/x.jpg", "/s.cgi?channel=2"]), st.booleans())
def test_a_password_is_taken_as_typed_or_encoded(password, host, path, is_encoded):
    url = f"http://u:{quote(password, safe='') if is_encoded else password}@{host}{path}"
    assert split_credentials(url) == (f"http://{host}{path}", "u", password)
    assert public_name(url) == f"http://{host}{path.partition('?')[0]}"


@pytest.mark.parametrize(
    ("url", "login"),
    [
        ("http://cam1:81/img@2x.jpg", (None, None)),
        ("http://cam1:81/s.cgi?user=a@example.org", (None, None)),
        ("http://127.0.0.1:81/proxy/u:p@127.0.0.2/a", (None, None)),
        ("http://u:p@cam1/img@2x.jpg", ("u", "p")),
        ("http://kim@example.org:p@cam.example.org/a", ("kim@example.org", "p")),
        ("http://admin:12/34@cam1/x.jpg", ("admin", "12/34")),
        ("http://u:100%@cam1/x.jpg", ("u", "100%")),
        ("http://u@cam1/x.jpg", ("u", None)),
    ],
)
def test_an_at_sign_ends_a_login_only_before_the_host(url, login):
    assert split_credentials(url)[1:] == login


@settings(max_examples=300)
@given(st.sampled_from(PLACES), passwords.filter(lambda password: " " not in password))
def test_no_name_or_message_holds_a_password_wherever_it_stands(place, password):
    address = place.format(password)
    for text in (public_name(address), masked(f"Cannot open '{address}': refused")):
        assert "Zq" not in text and "Xk" not in text


@pytest.mark.parametrize("password", [SECRET, "SECRET", "sesame", "123456"])
def test_a_plain_word_or_number_can_be_a_password_too(password):
    for place in (*PLACES, "rtsp://u:{}"):
        assert password not in public_name(place.format(password))


@pytest.mark.parametrize(
    "name",
    [
        "rtsp://127.0.0.1:8554/road",
        "rtsp://127.0.0.1/Streaming/Channels/101",
        "https://example.org/cams/donner-pass.jpg",
        "http://example.org/cgi-bin/snapshot.cgi",
        "clips/2027/night.mp4",
    ],
)
def test_a_plain_address_is_its_own_name(name):
    assert public_name(name) == name == masked(name)


def test_the_rest_of_a_message_stays():
    text = "12:30 I-5 @ Main St: fog? See notes/a.txt (line 3), hold=7, kim@example.org"
    assert masked(text) == text
    assert masked("to rtsp://u:a b@127.0.0.1/road.") == "to rtsp://127.0.0.1/road."


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("serve URL", 2),
        ("URL", 2),
        ("predict a.jpg --format=URL", 2),
        ("predict URL", 1),
        ("predict URL --format jsonl", 1),
        ("predict a.jpg --model URL", 1),
        ("eval fog URL", 1),
    ],
)
def test_no_command_quotes_a_password_among_its_arguments(cli, words, code):
    for place in (PLACES[0], PLACES[2], PLACES[9], "http://u:a'\\{}@127.0.0.1//a.mp4"):
        url = place.format(SECRET)
        out, err = cli(*(word.replace("URL", url) for word in words.split()), code=code)
        assert SECRET not in out + err and "127.0.0.1" in out + err


def test_a_file_keeps_its_name_even_if_it_looks_like_an_address():
    Path("cam.one/day").mkdir(parents=True)
    assert public_name("cam.one/day/missing.jpg") == "cam.one/day/missing.jpg"
