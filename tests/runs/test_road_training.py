"""The recipes of `road-large` and `road`, and a trained model as the teacher of a user's frames."""

from pathlib import Path

import numpy as np
import pytest
import torch

from roadweather import Choice, Predictor
from roadweather.data import road_stand_in
from roadweather.data.batches import Labels
from roadweather.data.road_changes import CHANGES, Scene
from roadweather.media.samples import Sample
from roadweather.nets.model import Model
from roadweather.nets.siglip import SiglipNet
from roadweather.runs.folder import RunFolder
from roadweather.schema.card import Card
from roadweather.schema.road import HEADS
from roadweather.training.feature_store import storing_features
from roadweather.training.following import Following
from tests.helpers import TINY, card_of, data_of, metrics, same_weights, weights

QUICK = ["trainer.max_epochs=1", "data.batch_size=4", "logger=none"]
SMALL = [*QUICK, "trainer.limit_train_batches=2", "data.frame_size=96", "data.block_size=32"]
CAMERAS = ["data=cameras", "data.root=frames", "teacher.name=road"]
CLEAR = ("sunny", "clear", "dry", None, "day", "ok")


class Brightness(torch.nn.Module):
    def forward(self, images):
        return self.classify_grid(images, 1)

    def classify_grid(self, images, grid):
        level = torch.nn.functional.adaptive_avg_pool2d(images[:, :1], grid).reshape(-1, 1)
        return torch.cat([1 - level, level], dim=1)


def tower(siglip):
    return [f"model.name={siglip}", "+model.width=16", "+model.depth=1"]


@pytest.fixture
def stand_in(photos, monkeypatch):
    """Generated scenes in the place of the stand-in's table."""
    root = photos({"cctv": ("sunny", 12), "fog": ("foggy", 12)}, "data").resolve()
    labels = {"cctv": CLEAR, "fog": ("foggy", "foggy", None, 200.0, "night", "ok")}
    samples = [
        Sample(root / name / f"{n}.jpg", cells, ("train", "train", "val", "test")[n % 4], None)
        for name, cells in labels.items()
        for n in range(12)
    ]
    monkeypatch.setattr(road_stand_in, "samples", lambda _: samples)


@pytest.fixture
def frames(photos):
    return photos({f"cam{n}": (("sunny", "foggy")[n % 2], 4) for n in range(10)}, "frames")


def test_the_large_model_trains_only_its_heads_and_teaches_the_small_one(
    train, stand_in, siglip, scene
):
    from safetensors.torch import load_file

    large = train("experiment=road_large", *tower(siglip), base=QUICK, folder="large")
    key, published = next(iter(load_file(siglip / "model.safetensors").items()))
    trained = weights(RunFolder(large).best)
    assert torch.allclose(trained[f"model.network.backbone.{key}"], published, atol=1e-3)

    words = ["experiment=road", "pretrained=false", "teacher.name=large"]
    small = RunFolder(train(*words, base=SMALL, folder="small"))
    assert list(Predictor(small.path).predict(scene()).heads) == [head.name for head in HEADS]
    assert not any("backbone" in key for key in weights(small.last))


def test_recurring_frames_pass_the_tower_once(train, stand_in, siglip, monkeypatch):
    monkeypatch.setenv("ROADWEATHER_CACHE", "cache")
    words = ["experiment=road_large", *tower(siglip), "trainer.max_epochs=3", "data.batch_size=2"]
    words += ["data.variants=2"]
    first = RunFolder(train(*words, "export=null", base=QUICK, folder="first"))
    files = sorted(Path("cache/features").rglob("*.npz"))
    data = data_of("data=road")
    assert len(files) == 2 * len(data.partition.train) + len(data.partition.scored["val"])

    files.pop().write_bytes(bytes(99))  # a damaged one is computed again
    written = [file.stat().st_mtime_ns for file in files]
    second = RunFolder(train(*words, "export=null", base=QUICK, folder="second"))
    assert written == [file.stat().st_mtime_ns for file in files]
    assert second.metrics()["val/accuracy"] == first.metrics()["val/accuracy"]


def test_only_the_fresh_share_of_a_batch_changes_between_epochs(stand_in):
    data = data_of("data=road", "data.variants=1", "data.fresh=0.25")
    (first, labels), (second, _) = (data.training_batch(([0, n], np.arange(8))) for n in (0, 1))
    are_same = (first == second).all(axis=(1, 2, 3)).tolist()
    assert are_same == list(labels.taught >= 0) == [False] * 2 + [True] * 6


def test_stored_features_give_the_networks_own_answers(scene):
    network = SiglipNet(classes=16, size=48, name="tiny", width=16, depth=1)
    model = Model(network, Card(HEADS, 64, 16, one_pass=True)).eval()
    frames = torch.tensor(np.stack([scene(seed=seed, size=(64, 64)) for seed in range(3)]))
    plain = model(frames)
    with storing_features(model):
        model(frames[1:])
        torch.testing.assert_close(model(frames), plain, atol=1e-2, rtol=1e-2)
    assert model.shortcut is None


def test_a_mirrored_student_is_judged_block_by_block():
    card = Card([Choice("fog", ["clear", "foggy"], grid=3)], 96, 32, one_pass=True)
    model = Model(Brightness(), card)
    frames = torch.zeros(2, 96, 96, 3, dtype=torch.uint8)
    frames[:, :, :32] = 255
    following, labels = Following(model, model, 1, 0, recurring=True), torch.zeros(2, 9, 2)
    for seed in range(6):
        torch.manual_seed(seed)
        (logits,), _ = following(model, frames, Labels([labels], taught=torch.tensor([-1, 0])))
        assert logits.argmax(-1).tolist() == [[1, 0, 0] * 3] * 2


def test_road_learns_a_users_cameras_from_frames_without_labels(cli, frames):
    words = [*CAMERAS, *QUICK, "trainer.limit_train_batches=2", "hydra.run.dir=run"]
    printed = cli("train", *words)
    assert "how often the model agrees" in printed.err and "model-labelled" in printed.out
    card = card_of("run/checkpoints/best.ckpt")
    assert (
        card.dataset["name"] == "frames, model-labelled" and card.labels == Predictor().card.labels
    )
    assert metrics("run")["test/fog/accuracy"] > 0.7
    assert len([key for key in metrics("run") if key.startswith("test/group/")]) == 2


def test_frames_without_labels_need_a_trained_teacher(cli, frames, siglip):
    for name in ("null", siglip):
        assert "teacher.name" in cli("train", *CAMERAS, f"teacher.name={name}", code=1).err
    words = [*TINY, f"teacher.name={siglip}", "teacher.blends=1"]
    assert "needs a trained model" in cli("train", *words, code=1).err


def test_unlabelled_frames_join_labelled_ones(train, frames, weather_run):
    teacher = f"teacher.name={weather_run}"
    alone = metrics(train(teacher, folder="alone"))
    joined = metrics(train(teacher, "data.unlabelled=frames"))
    assert joined["train/images"] == alone["train/images"] + 40
    assert joined["test/n"] == alone["test/n"]


def test_blends_are_further_lessons_but_not_further_photos(train, weather_run):
    plain, blended = (
        RunFolder(train(f"teacher.name={weather_run}", f"teacher.blends={share}", folder=share))
        for share in ("0", "1")
    )
    assert not same_weights(plain.best, blended.best)
    assert plain.history()[0]["images"] == blended.history()[0]["images"]


def test_a_teacher_that_knows_none_of_the_classes_is_refused(cli, table, weather_run):
    table("label", lambda n, _: ("gravel", "tar")[n % 2])
    words = ["data=folder", "data.root=labels.csv", *QUICK, f"teacher.name={weather_run}"]
    assert "knows none of these" in cli("train", *words, code=1).err


@pytest.mark.parametrize(
    ("change", "head", "label"),
    [
        ("card", "view", "not_a_scene"),
        ("obstruction", "view", "obstructed"),
        ("fog", "weather", "foggy"),
        ("bank", "fog", "foggy"),
        ("rain", "surface", "wet"),
        ("snow", "weather", "snowy"),
    ],
)
def test_a_change_brings_its_label_at_its_chance(stand_in, change, head, label):
    at = [each.name for each in HEADS].index(head)

    def shown(chance):
        chances = [f"data.changes.{name}={chance * (name == change)}" for name in CHANGES]
        data, rng = data_of("data=road", *chances), np.random.default_rng(0)
        photo = next(photo for photo in data.partition.train if photo.label == "sunny")
        return [data.examples(photo, rng)[0][1].truth[at] for _ in range(8)]

    wanted = HEADS[at].classes.index(label)
    assert wanted in shown(1) and wanted not in shown(0)


def test_a_veil_changes_the_picture_but_not_its_labels(stand_in):
    plain = [*(f"data.changes.{name}=0" for name in CHANGES), "data.camera_effects=0"]
    seen = []
    for veil in (0, 1):
        data = data_of("data=road", *plain, f"data.veil={veil}")
        photo = next(photo for photo in data.partition.train if photo.label == "sunny")
        seen += data.examples(photo, np.random.default_rng(0))
    (clean, labels), (veiled, same) = seen
    assert veiled.std() < clean.std() and np.array_equal(labels.truth, same.truth)


def test_denser_generated_fog_has_less_visibility(scene):
    rng, clear, found = np.random.default_rng(0), np.asarray(scene()), []
    for _ in range(40):
        fogged = Scene(clear, {"light": "day"})
        CHANGES["fog"][0](fogged, rng)
        detail = np.abs(np.diff(fogged.frame.astype(float), axis=1)).mean()
        found.append((np.log(fogged.labels["visibility"]), detail))
    assert np.corrcoef(np.transpose(found))[0, 1] > 0.7


def test_the_cameras_that_judge_the_models_never_train():
    import csv
    import lzma

    with lzma.open(Path(road_stand_in.__file__).with_suffix(".csv.xz"), "rt") as file:
        rows = list(csv.DictReader(file))
    trained = [row for row in rows if row["split"] == "train"]
    assert not [row for row in trained if "suwon" in row["path"] or "highway" in row["path"]]
    held = {row["camera"] for row in rows if row["split"] != "train"} - {""}
    assert held.isdisjoint(row["camera"] for row in trained)
