"""Which heads of a trained model a user's labels go to."""

import pytest

from roadweather import FineTuningDataModule
from roadweather.schema.errors import InputError
from roadweather.schema.road import HEADS

NAMES = [head.name for head in HEADS]


def read(root, **settings):
    sizes = {"frame_size": 48, "image_size": 48, "one_pass": True}
    return FineTuningDataModule(root, **{"known_heads": HEADS} | sizes | settings)


@pytest.fixture
def folders(photos):
    return lambda names: photos(dict.fromkeys(names.split(), ("sunny", 6)))


@pytest.mark.parametrize(
    ("names", "init", "taught", "first"),
    [
        ("foggy sunny", None, "weather", "weather"),
        ("foggy clear", None, "weather fog", "weather"),
        ("clear", None, "weather fog", "weather"),
        ("foggy clear", "fog", "fog", "fog"),
        ("rain snowy", "fog", "weather", "fog"),
        ("wet dry", None, "surface", "surface"),
        ("wet dry", "weather", "surface", "weather"),
        ("ok obstructed", None, "view", "weather"),
    ],
)
def test_class_folders_go_to_the_heads_that_they_fit(folders, names, init, taught, first):
    data = read(folders(names), first_head=init)
    assert list(data.plan.taught) == taught.split() and not data.plan.new
    assert data.card.heads[0].name == first
    assert sorted(data.card.heads, key=lambda head: NAMES.index(head.name)) == HEADS
    assert (data.card.grid, data.card.input_size) == (3, 48)


@pytest.mark.parametrize(
    ("names", "init", "replaced"),
    [
        ("busy empty", None, "weather"),
        ("busy empty", "fog", "weather"),
        ("dusty foggy sunny", None, "weather"),
        ("dry icy wet", None, "surface"),
        ("broken ok", None, "weather"),
    ],
)
def test_own_classes_replace_one_head_and_the_others_stay(folders, names, init, replaced):
    first, *others = read(folders(names), first_head=init).card.heads
    assert (first.name, first.classes) == (replaced, names.split())
    assert {head.name for head in others if head in HEADS} == set(NAMES) - {replaced}


def test_named_classes_drop_the_others(folders):
    data = read(folders("foggy sunny"), classes=["foggy", "sunny"])
    assert data.classes == ["foggy", "sunny"] and data.plan.new == {"weather"}


def test_columns_that_are_named_after_heads_are_found(table):
    def cells(n, weather):
        return f"{weather},{'wet' * (n < 3)},{100 + n},,note {n}"

    data = read(table("label,Surface,visibility_m,light,remark", cells))
    assert data.card.heads == HEADS and set(data.plan.taught) == {
        "weather",
        "surface",
        "visibility",
    }
    (photo,) = (p for p in data.partition.placed() if p.labels[3] == 101)
    assert photo.labels == ("sunny", None, "wet", 101, None, None)


def test_a_listed_column_that_no_head_has_adds_one(table):
    labels = table("cars,light", lambda n, _: f"{n},day")
    first, *others = read(labels, heads=["cars"]).card.heads
    assert (first.name, others) == ("cars", HEADS)


def test_own_classes_never_replace_a_head_that_has_a_column(table):
    data = read(table("weather,label", lambda n, weather: f"{weather},{'ab'[n % 3 > 0]}"))
    assert data.classes == ["a", "b"] and data.card.heads[1:] == HEADS


@pytest.mark.parametrize(
    ("column", "values"),
    [("view", "north south"), ("fog", "yes no"), ("visibility", "low high"), ("light", "1.5 2.5")],
)
def test_labels_that_a_head_cannot_take_are_refused(table, column, values):
    with pytest.raises(InputError, match=f"the head {column} takes"):
        read(table(column, lambda n, _: values.split()[n % 2]))


def test_of_three_cameras_one_is_held_out_and_two_train(table):
    partition = read(table("label,camera", lambda n, w: f"{w},{n % 3}", 30)).partition
    trained = {photo.group for photo in partition.train}
    assert len(trained) == 2
    assert trained.isdisjoint(case.photo.group for case in partition.scored["test"])


def test_the_first_epoch_shows_every_photo_as_it_is(table):
    data = read(table(), batch_size=8)
    first, second = (
        sorted(image.permute(1, 2, 0).numpy().tobytes() for images, _ in epoch for image in images)
        for epoch in [data.train_dataloader()] * 2
    )
    assert first == sorted(photo.frame.tobytes() for photo in data.partition.train) != second
