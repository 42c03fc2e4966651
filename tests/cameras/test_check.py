import threading
from pathlib import Path

from PIL import Image

from roadweather.media.drawing import jpeg_bytes
from tests.cameras.mock_cameras import SECRET
from tests.helpers import free_port, http_server, json_lines, write_video


def test_each_camera_and_bad_row_gets_its_own_finding(cli, scene):
    good, black = jpeg_bytes(scene()), jpeg_bytes(Image.new("RGB", (320, 240)))
    answers = {
        "/good": (200, good),
        "/black": (200, black),
        "/old": (200, good, {"Last-Modified": "Tue, 01 Jan 2019 08:00:00 GMT"}),
        "/locked": (401, b"", {"WWW-Authenticate": "Basic"}),
    }
    Path("days").mkdir()
    Path("days/1.jpg").write_bytes(black)
    Path("days/2.jpg").write_bytes(good)
    Path("text.mp4").write_text("no video")
    write_video("clip.mp4", [scene()] * 2)
    with http_server(lambda request: answers[request.path]) as address:
        rows = [f"{path[1:]}: http://u:{SECRET}@{address}{path}" for path in answers] + [
            f"closed: rtsp://u:{SECRET}@127.0.0.1:{free_port()}/a",
            "days: days",
            "clip: clip.mp4",
            "text: text.mp4",
            f"strict: {{source: 'http://{address}/good', quorum: 99}}",
            f"typo: htp://u:{SECRET}@{address}/good",
        ]
        Path("cameras.yaml").write_text("cameras:\n" + "".join(f"  {row}\n" for row in rows))
        result = cli("check", "cameras.yaml", "--json", code=1)
    found = {each["camera"]: each["problem"] for each in json_lines(result.out)}
    words = {
        "black": "black",
        "old": "stale",
        "locked": "password",
        "closed": "connection refused",
        "text": "not a readable video",
        "strict": "quorum",
        None: "typo",
    }
    assert {name for name, problem in found.items() if not problem} == {"good", "days", "clip"}
    assert all(word in found[name] for name, word in words.items()), found
    assert "3 of 10" in result.err and SECRET not in result.out + result.err


def test_good_cameras_are_tried_once_and_side_by_side(cli, scene):
    picture, together, paths = jpeg_bytes(scene()), threading.Barrier(3, timeout=9), []

    def answer(request):
        paths.append(request.path)
        together.wait()
        return 200, picture

    with http_server(answer) as address:
        result = cli("check", *(f"http://{address}/{number}.jpg" for number in range(3)))
    assert [line.split()[1:] for line in result.out.splitlines()[1:]] == [["snapshot", "ok"]] * 3
    assert sorted(paths) == ["/0.jpg", "/1.jpg", "/2.jpg"]


def test_a_rule_for_an_unknown_camera_fails_the_check(cli, scene):
    scene().save("latest.jpg")
    rule = "{cameras: [other], head: fog, states: [foggy], notify: ['http://127.0.0.1/hook']}"
    Path("cameras.yaml").write_text(f"cameras:\n  one: latest.jpg\nalerts:\n  - {rule}\n")
    assert "rule 1" in cli("check", "cameras.yaml", code=1).out
    Path("cameras.yaml").write_text(Path("cameras.yaml").read_text().replace("other", "one"))
    assert "rule" not in cli("check", "cameras.yaml").out
