import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from roadweather.data import stand_in
from roadweather.data.cache import cached_frames
from roadweather.data.splits import choose_clusters
from roadweather.media.images import load_frame
from roadweather.schema.errors import InputError
from tests.helpers import FOG, FOLDER, TINY, data_of

TWO_CLASSES = {"fog": ("foggy", 20), "sun": ("sunny", 20)}


def folder_data(*words):
    return data_of(*FOLDER, "data.root=photos", *words)


def split_photos(data):
    return {"train": data.partition.train} | {
        name: [case.photo for case in data.partition.scored[name]] for name in ("val", "test")
    }


def test_cache_is_reused_and_notices_a_swapped_file(scene):
    paths = [Path("a.bmp"), Path("b.bmp")]
    for seed, path in enumerate(paths):
        scene(seed=seed).save(path)
    first = cached_frames(paths, 32, Path())
    built = first.file.stat().st_mtime_ns
    assert cached_frames(paths, 32, Path()).file.stat().st_mtime_ns == built

    before = paths[0].stat()
    scene("snowy").save(paths[0])  # the same size and, below, the same time
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    second = cached_frames(paths, 32, Path())
    assert np.array_equal(second.frame(0), load_frame(paths[0], 32))
    assert np.array_equal(first.frame(1), second.frame(1))  # the older job can still read
    assert len(list(second.file.parent.glob("*.u8"))) == 1


def test_cache_survives_two_jobs_and_a_cut_off_file(photos):
    paths = sorted(photos(TWO_CLASSES).rglob("*.jpg"))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cached_frames(paths, 32, Path()), range(2))
    assert first.digests == second.digests
    os.truncate(first.file, 100)
    assert np.array_equal(cached_frames(paths, 32, Path()).frame(39), load_frame(paths[39], 32))
    assert sorted(Path("photos").rglob("*.*")) == paths


@given(st.integers(0, 1000), st.integers(2, 200), st.floats(0.05, 0.5))
def test_a_split_keeps_clusters_whole_and_every_class_in_training(seed, count, share):
    rng = np.random.default_rng(seed)
    labels, cluster = rng.integers(3, size=count), rng.integers(count, size=count)
    held = choose_clusters(labels, cluster, share, seed)
    assert not set(cluster[held]) & set(cluster[~held])
    assert set(labels[~held]) == set(labels)


def test_the_split_has_its_own_seed():
    def val(*words):
        return [case.photo.path for case in data_of(*TINY, *words).partition.scored["val"]]

    assert val("seed=0") == val("seed=1") != val("data.split_seed=1")
    assert Counter(path.parent.name for path in val()) == dict.fromkeys(
        ["foggy", "rainy", "snowy", "sunny"], 1
    )
    assert all(path.parents[1].name == "train" for path in val())


def test_near_duplicates_stay_on_one_side(photos):
    for path in sorted(photos(TWO_CLASSES).rglob("*.jpg")):
        Image.open(path).resize((80, 56)).save(path.with_suffix(".copy.jpg"), quality=70)
    sides = [
        {(p.label, p.path.name.split(".")[0]) for p in part}
        for part in split_photos(folder_data()).values()
    ]
    assert all(sides) and sum(map(len, sides)) == 40


def test_whole_cameras_are_held_out(photos):
    photos({f"cam{n}/{name}": (name, 3) for n in range(8) for name in ("foggy", "sunny")})
    sides = [{photo.group for photo in part} for part in split_photos(folder_data()).values()]
    assert all(sides) and sum(map(len, sides)) == 8


def test_a_split_without_a_class_keeps_the_indices(photos):
    photos(
        {
            "train/a": ("foggy", 8),
            "train/b": ("sunny", 8),
            "train/c": ("snowy", 8),
            "test/C": ("snowy", 2),
        }
    )
    assert next(iter(folder_data().test_dataloader()))[1].truth.tolist() == [[2], [2]]
    photos({"test/d": ("rainy", 1)})
    with pytest.raises(InputError, match="'d' is none of the classes"):
        folder_data()


def test_an_empty_class_is_refused(photos):
    photos({**TWO_CLASSES, "ice": ("snowy", 0)})
    with pytest.raises(InputError, match="ice holds no photos"):
        folder_data()


def test_unbalanced_classes_are_shown_equally_often(photos):
    photos({"fog": ("foggy", 5), "sun": ("sunny", 50)})
    data = folder_data()
    shown = Counter(
        data.partition.train[at].label for at in data.epoch_order(np.random.default_rng(0))
    )
    assert abs(shown["fog"] - shown["sun"]) <= 1


def test_the_hash_follows_content_not_place(photos, scene):
    photos(TWO_CLASSES)
    shutil.copytree("photos", "moved")
    original = folder_data().card.dataset["hash"]
    assert folder_data("data.root=moved").card.dataset["hash"] == original
    scene("rainy").save("moved/fog/0.jpg")
    assert folder_data("data.root=moved").card.dataset["hash"] != original


def test_extra_photos_never_repeat_a_test_photo(photos):
    photos({"train/fog": ("foggy", 8), "train/sun": ("sunny", 8), "test/fog": ("foggy", 4)})
    shutil.copytree("photos/test", "more")
    plain, extended = folder_data(), folder_data("data.extra=[{root:more}]")
    assert len(extended.partition.train) == len(plain.partition.train)


def test_twins_share_a_split_a_block_and_fixed_test_fog():
    data, other_seed = data_of(*FOG), data_of(*FOG, "seed=1")
    sides = [{photo.path for photo in part} for part in split_photos(data).values()]
    assert sum(map(len, sides)) == len(set.union(*sides)) == 20

    batch, later = (data.training_batch(([0, epoch], np.arange(4))) for epoch in (0, 1))
    assert batch[1].targets[0].argmax(-1).ravel().tolist() == [0, 1] * 4
    assert not np.array_equal(batch[0], later[0])
    for clear, fogged in zip(batch[0][::2], batch[0][1::2], strict=True):
        share = (255.0 - fogged).sum() / (255.0 - clear).sum()
        assert np.abs(255.0 - fogged - share * (255.0 - clear)).max() < 1.1

    first, second = (
        each.scoring_batch(each.partition.scored["test"])[0] for each in (data, other_seed)
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize("blocks", [1, 4, 9, 16])
def test_block_crop_labels_each_block(blocks):
    data = data_of(*FOG, "data=block_crop", f"data.blocks={blocks}")
    _, batch = data.scoring_batch(data.partition.scored["test"])
    labels, block_labels = batch.truth[:, 0], batch.targets[0].argmax(-1)
    assert block_labels.shape == (len(labels), blocks)
    assert labels.mean() == 0.5 and not block_labels[labels == 0].any()
    assert blocks == 1 or 0 < block_labels[labels == 1].mean() < 1


def test_listed_cameras_keep_their_split(photos):
    photos({"clear/cctv": ("sunny", 2), "clear/web": ("sunny", 20)})
    Path("photos/cameras.csv").write_text(
        "path,group,split\nclear/cctv/0.jpg,a,test\nclear/cctv/1.jpg,b,val\n"
    )
    sides = split_photos(data_of(*FOG, "data.demo=false", "data.root=photos"))
    assert {name: {p.group for p in part} - {None} for name, part in sides.items()} == {
        "train": set(),
        "val": {"b"},
        "test": {"a"},
    }


def test_non_commercial_photos_validate_and_never_train(photos, scene):
    photos(TWO_CLASSES)
    names = [name for name in stand_in.originals() if stand_in.is_non_commercial(Path(name))][:10]
    for seed, name in enumerate(names):
        scene("foggy", 500 + seed).save(Path("photos/fog", name))
    data = folder_data("data.commercial_only=true")
    assert not {photo.path.name for photo in data.partition.train} & set(names)
    assert {case.photo.path.name for case in data.partition.scored["val_unseen"]} == set(names)
    assert sum(case.photo.path.name in names for case in data.partition.scored["val"]) == 1


def test_a_swapped_backdrop_leaves_the_label_to_the_ground():
    data = data_of(*TINY, "data.backdrops=1", "data.augment=false", "data.image_size=48")
    rng = np.random.default_rng(0)
    for photo in data.partition.train:
        ((crop, labels),) = data.examples(photo, rng)
        assert data.classes[labels.targets[0].argmax()] == photo.label
        assert np.array_equal(crop[-12:], photo.frame[-12:])
        tops = [
            p.frame[:12]
            for p in data.partition.train
            if {p.label, photo.label} == {"rainy", "sunny"}
        ]
        assert any(np.array_equal(crop[:12], top) for top in tops or [photo.frame[:12]])
