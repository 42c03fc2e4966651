"""Held-out photos and cameras stay held out."""

import random
from pathlib import Path

import pytest

from roadweather import FolderDataModule
from roadweather.runs.folder import RunFolder, read_rows
from tests.helpers import FOLDER, metrics


def sides(data, of=lambda photo: photo.group):
    found = {"train": set(), "val": set(), "test": set()}
    for photo in data.partition.placed():
        found[photo.split].add(of(photo))
    return found


def load(**settings):
    return FolderDataModule("labels.csv", frame_size=32, **settings)


@pytest.fixture
def more(scene):
    """A table of further frames, from the cameras and in the splits that are given."""

    def write(name, *rows):
        Path(name).mkdir()
        lines = ["path,label,camera,split"]
        for number, row in enumerate(rows):
            scene("foggy", 1000 * len(name) + number, (96, 64)).save(f"{name}/{number}.jpg")
            lines.append(f"{name}/{number}.jpg,foggy,{row}")
        Path(f"{name}.csv").write_text("\n".join(lines))
        return {"root": f"{name}.csv", "val_share": 0.3}

    return write


@pytest.mark.parametrize("header", ["label,camera", "label,note"])
def test_the_order_of_rows_does_not_matter(table, header):
    file = table(header, lambda n, weather: f"{weather},c{n // 4}", count=40)
    expected = sides(load(), lambda photo: photo.path)
    first, *rows = file.read_text().splitlines()
    for seed in range(3):
        file.write_text("\n".join([first, *random.Random(seed).sample(rows, len(rows))]))
        assert sides(load(), lambda photo: photo.path) == expected


def test_extra_frames_follow_their_camera(table, more):
    table("label,camera", lambda n, weather: f"{weather},c{n // 4}", count=40)
    plain = load()
    extended = load(
        extra=[more("more", *[f"C{n % 10},{['', 'train'][n // 10]}" for n in range(20)])]
    )
    assert sides(extended) == sides(plain)
    assert len(extended.partition.train) == len(plain.partition.train) + 2 * len(
        sides(plain)["train"]
    )
    assert len(extended.partition.scored["test"]) == len(plain.partition.scored["test"])


def test_a_camera_that_one_extra_set_holds_out_trains_in_no_other(table, more):
    table()
    first = more("first", "a,", "b,", "c,train", "d,train")
    second = more("the-second", "a,val", "b,test", "c,val", "d,test", "e,train")
    found = sides(load(extra=[first, second]))
    assert not found["train"] & {"a", "b"} and not (found["train"] & found["val"]) - {None}


def test_rows_without_a_split_follow_a_test_camera(table):
    table("label,camera,split", lambda n, w: f"{w},c{n // 4},{'test' * (n in (0, 5))}", count=40)
    found = sides(load())
    assert found["test"] == {"c0", "c1"} and found["test"].isdisjoint(found["train"] | found["val"])


@pytest.mark.parametrize("header", ["label,camera", "label,note"])
def test_what_a_starting_model_has_learnt_from_is_not_scored(train, table, header):
    table(header, lambda n, weather: f"{weather},c{n // 4}", count=60)
    source = RunFolder(train("data.root=labels.csv", "export=fp32", base=FOLDER, folder="source"))
    unseen = {
        row["path"] for name in ("val", "test") for row in read_rows(source.predictions(name))
    }
    child = train("data.root=labels.csv", f"init={source.model}", base=FOLDER, folder="child")
    assert metrics(child)["test/n"] == source.metrics()["test/n"]
    grandchild = train("data.root=labels.csv", "init=child", "data.split_seed=1", base=FOLDER)
    tested = {row["path"] for row in read_rows(grandchild / "predictions.csv")}
    assert tested < unseen and len(tested) == metrics(grandchild).get("test/n", 0)


def test_an_extra_folder_that_is_named_after_a_test_camera_does_not_train(table, scene):
    table("label,camera", lambda n, weather: f"{weather},c{n // 4}", count=40)
    plain = load()
    folder = Path("more", min(sides(plain)["test"]).upper(), "foggy")
    folder.mkdir(parents=True)
    scene("foggy", 777).save(folder / "0.jpg")
    for root in folder.parents[:2]:
        assert len(load(extra=[{"root": root}]).partition.train) == len(plain.partition.train)
