"""The fleet on a loop in this process, with cameras that upload a picture or a folder."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roadweather import Predictor
from roadweather.cameras import fleet as fleet_module
from roadweather.cameras import roster as roster_module
from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Models
from roadweather.cameras.fleet import Fleet, Lineup
from roadweather.cameras.judge import Judge
from roadweather.cameras.normal import Normal
from roadweather.cameras.roster import Roster
from roadweather.schema.errors import InputError
from tests.cameras.test_health import with_clock

QUICK = {"every": 0.02, "hold": 0.05}
START = datetime(2027, 1, 4, 8, tzinfo=UTC)


class Memory(dict):
    recall = dict.get

    def remember(self, camera, stored):
        self[camera] = json.loads(json.dumps(stored))


@pytest.fixture(scope="module")
def models():
    return Models([Predictor("fog")])


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    monkeypatch.setattr(roster_module, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(fleet_module, "_FIRST_RESTART", 0.01)


@pytest.fixture
def upload(scene):
    def write(name, weather="sunny", image=None):
        (image or scene(weather)).save("partial.tmp", "JPEG", quality=90)
        Path("partial.tmp").replace(name)
        return str(Path(name).absolute())

    return write


async def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.005)


@asynccontextmanager
async def running(models, *cameras, **options):
    records = []
    async with Fleet(lambda event: records.append(event.record), **options) as fleet:
        await fleet.run(Lineup.of(cameras, models))
        yield fleet, records


@asynccontextmanager
async def following_list(models, text, set_rules=lambda rules: None):
    Path("cameras.yaml").write_text(text)
    roster = Roster(["cameras.yaml"], QUICK)
    roster.line_up(models)
    async with running(models) as (fleet, records):
        await roster.start(fleet, set_rules)
        reloads = asyncio.create_task(roster.keep_current(fleet, set_rules))
        yield fleet, records
        reloads.cancel()


def state(fleet, name):
    return fleet.status.cameras[name].heads["fog"].state


def test_a_failing_camera_is_restarted_and_named_while_the_others_go_on(
    models, upload, monkeypatch
):
    judge, faults = Judge.__call__, ["http://u:hunter2@127.0.0.1/"]

    def faulty(self, *arguments):
        if self._camera.name == "bad" and faults:
            raise OverflowError(faults[0])
        return judge(self, *arguments)

    monkeypatch.setattr(Judge, "__call__", faulty)
    cameras = [Camera(name=name, source=upload(f"{name}.jpg"), **QUICK) for name in ("bad", "good")]

    async def check():
        async with running(models, *cameras) as (fleet, records):
            await until(lambda: state(fleet, "bad") == "no_signal" and state(fleet, "good"))
            (problem,) = fleet.status.problems
            assert "camera bad" in problem and "hunter2" not in problem + str(records)
            upload("good.jpg", "foggy")
            await until(lambda: state(fleet, "good") == "foggy")
            faults.clear()
            await until(lambda: state(fleet, "bad") == "clear")
            assert fleet.status.problems == [] and fleet.status.cameras["bad"].reason is None
            assert len({record["id"] for record in records}) == len(records) == 4

    asyncio.run(check())


@pytest.mark.parametrize("crop", [None, (0, 0.2, 1, 1)])
def test_a_still_with_a_ticking_clock_is_no_signal_until_it_lives(models, upload, scene, crop):
    fog = scene("foggy")
    camera = Camera(
        name="a", source=upload("a.jpg", image=fog), crop=crop, frozen_after=0.5, **QUICK
    )

    async def check():
        async with running(models, camera) as (fleet, records):
            for seconds in range(3000):
                upload("a.jpg", image=with_clock(fog, seconds % 60))
                await asyncio.sleep(0.02)
                if "frozen" in (fleet.status.cameras["a"].reason or ""):
                    break
            assert records[-1]["state"] == "no_signal" and records[-1]["reason"]
            for seed in range(3000):
                upload("a.jpg", image=scene("foggy", seed % 3))
                await asyncio.sleep(0.02)
                if state(fleet, "a") != "no_signal":
                    break
            assert fleet.status.cameras["a"].reason is None

    asyncio.run(check())


def test_one_picture_has_one_verdict_and_a_blank_one_gives_its_reason(models, upload):
    async def check():
        async with running(models, Camera(name="a", source=upload("a.jpg"), **QUICK)) as both:
            fleet, records = both
            await until(lambda: state(fleet, "a") == "clear")
            assert fleet.status.cameras["a"].verdicts == 1
            upload("a.jpg", image=Image.new("RGB", (256, 256)))
            await until(lambda: state(fleet, "a") == "no_signal")
            assert records[-1]["reason"] == "the frame is black"

    asyncio.run(check())


def test_a_reload_leaves_unchanged_cameras_running(models, upload):
    for name in "abc":
        upload(f"{name}.jpg", "foggy" if name == "c" else "sunny")
    rules = []

    async def check():
        text = "cameras:\n  a: a.jpg\n  b: b.jpg\n  gone: b.jpg\n"
        async with following_list(models, text, rules.extend) as (fleet, records):
            await until(lambda: len(records) == 3)
            Path("cameras.yaml").write_text(
                "cameras:\n  a: {source: a.jpg, group: north}\n  b: c.jpg\n  new: b.jpg\n"
                "alerts:\n  - to: mailto://127.0.0.1\n"
            )
            await until(lambda: len(records) == 5 and rules)
            later = {record["camera"]: record["state"] for record in records[3:]}
            assert later == {"b": "foggy", "new": "clear"} and len(rules) == 1
            assert list(fleet.status.cameras) == ["a", "b", "new"]
            assert fleet.status.cameras["a"].group == "north"

    asyncio.run(check())


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "cameras: {a: [",
        "cameras:\n  a: a.jpg",
        "cameras:\n  a: a.jpg\n  b: {source: a.jpg, every: soon}\n",
    ],
    ids=["deleted", "emptied", "not YAML", "cut off", "one bad row"],
)
def test_a_broken_list_stops_no_camera_and_is_a_problem_until_it_is_mended(models, upload, text):
    upload("a.jpg")
    whole, file = "cameras:\n  a: a.jpg\n  b: a.jpg\n", Path("cameras.yaml")

    async def check():
        async with following_list(models, whole) as (fleet, _):
            watches = dict(fleet.watches)
            file.unlink() if text is None else file.write_text(text)
            await until(lambda: fleet.status.problems)
            file.write_text(whole)
            await until(lambda: not fleet.status.problems)
            assert fleet.watches == watches

    asyncio.run(check())


def test_a_camera_names_its_own_models_or_heads_and_a_wrong_name_costs_only_that_camera(models):
    def camera(*names, **keys):
        return Camera(name="a", source="rtsp://127.0.0.1/a", models=names or None, **keys)

    wrong = [camera("missing.onnx"), camera(quorum=10)]
    lineup = Lineup.of([camera(), camera("surface", "fog"), camera("road"), *wrong], models)
    names = [[channel.name for channel in channels] for _, channels in lineup.cameras]
    assert names[:2] == [["fog"], ["surface", "fog"]] and len(names[2]) == 6
    assert len({each.predictor.runtime for _, channels in lineup.cameras for each in channels}) == 1
    assert "no model" in lineup.problems[0] and "quorum" in lineup.problems[1]
    with pytest.raises(InputError, match="no model"):
        Lineup.of(wrong, models)


@pytest.mark.parametrize("damage", [None, {"normal": 7}, {"format_version": 99}])
def test_a_restart_keeps_since_unless_the_stored_entry_is_unreadable(models, upload, damage):
    camera, memory = Camera(name="a", source=upload("a.jpg"), **QUICK), Memory()

    async def since():
        async with running(models, camera, memory=memory) as (fleet, records):
            await until(lambda: records)
            assert records[0]["previous"] is None
            return fleet.status.cameras["a"].heads["fog"].since

    first = asyncio.run(since())
    memory["a"] |= damage or {}
    assert (asyncio.run(since()) == first) == (damage is None)
    assert memory["a"]["format_version"] == (damage or {}).get("format_version", 1)


@pytest.mark.parametrize("remembers", [False, True])
def test_a_replay_has_its_own_times_and_a_new_spell_after_a_gap(models, scene, remembers):
    Path("days").mkdir()
    times = [START + timedelta(minutes=minutes) for minutes in (0, 10, 20, 1440, 1450)]
    for n, moment in enumerate(times):
        scene("foggy" if n else "sunny", n).save(f"days/{moment:%Y%m%d-%H%M}.jpg")
    camera, memory = Camera(name="a", source=str(Path("days").absolute())), Memory()

    async def replay():
        options = {"memory": memory, "remembers_replays": remembers}
        async with running(models, camera, **options) as (fleet, records):
            await fleet.ended()
            assert fleet.status.cameras["a"].has_ended
            return [(datetime.fromisoformat(each["time"]), each["state"]) for each in records]

    states = ["clear", "foggy", "no_signal", "foggy"]
    assert asyncio.run(replay()) == list(zip(times[:4], states, strict=True))
    assert bool(memory) == remembers


@pytest.fixture(scope="module")
def veiled(scene):
    """Shows a `Normal` a scene in which the model sees thin fog, and gives how much is left."""
    predictor = Predictor("road")
    outputs = predictor.outputs(np.asarray(scene())) | {"fog": np.tile([0.2, 0.8], (9, 1))}

    def show(normal, hours, image=None):
        frame = np.asarray(image or scene())
        for hour in hours:
            corrected = normal.correct(
                predictor.runtime, frame, outputs, START + timedelta(hours=hour)
            )
        return corrected["fog"][0, 1]

    def new(runtime=predictor.runtime, source="rtsp://u:old@127.0.0.1/live", **keys):
        return Normal(Camera(name="a", source=source, **keys), [runtime])

    return new, show


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({}, True),
        ({"source": "rtsp://u:new@127.0.0.1/live"}, True),
        ({"source": "rtsp://u:old@127.0.0.2/live"}, False),
        ({"crop": (0, 0, 1, 0.9)}, False),
        ({"baseline": False}, False),
    ],
)
def test_a_stored_baseline_holds_for_the_same_source_and_crop(veiled, change, is_kept):
    new, show = veiled
    before = new()
    assert show(before, range(0, 130, 12)) < 0.2
    (after := new(**change)).restore(json.loads(json.dumps(before.to_dict())))
    assert (show(after, [131]) < 0.2) == is_kept


def test_a_stored_baseline_is_of_no_use_to_another_model_file(veiled):
    new, show = veiled
    show(before := new(), range(0, 130, 12))
    stored = before.to_dict()
    stored["baselines"] = {key[::-1]: each for key, each in stored["baselines"].items()}
    (after := new()).restore(stored)
    assert show(after, [131]) == 0.8


def test_a_camera_that_was_turned_while_the_service_was_off_starts_anew(veiled, scene):
    new, show = veiled
    show(before := new(), range(0, 130, 12))
    (after := new()).restore(before.to_dict())
    assert show(after, [131, 131.1, 131.2], scene().rotate(90)) == 0.8
