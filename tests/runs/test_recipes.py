"""Every recipe and experiment that the package ships runs, in small."""

import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from roadweather import Predictor
from roadweather.data.scenes import demo_folder
from roadweather.runs.identity import differences, essential
from roadweather.runs.launch import CONF
from roadweather.schema.keys import flatten
from tests.helpers import config_of, jobs, metrics

QUICK = [
    "trainer.max_epochs=1",
    "trainer.limit_train_batches=2",
    "data.batch_size=4",
    "logger=none",
]
DATA_OF = {
    **dict.fromkeys(["block_crop", "fog_demo"], "block_crop"),
    **dict.fromkeys(
        ["synthetic_fog", "one_pass", "shipped_fog", "synthetic_only"], "synthetic_fog"
    ),
    "scenes": "scenes",
}
IN_TEST_ROAD_TRAINING = {"road", "road_large", "cameras"}


@pytest.fixture
def stand_in(photos, monkeypatch):
    """Generated scenes in the stand-in's layout."""
    shutil.copytree(demo_folder(10), "data")
    photos(
        {
            "fog/clear/scenes": ("sunny", 3),
            "fog/clear/dashcam": ("sunny", 3),
            "indoor": ("rainy", 4),
        },
        "data",
    )
    Path("data/fog/cameras.csv").write_text(
        "path,group,split\nclear/0000.jpg,a,train\nclear/0001.jpg,b,val\n"
    )


def offline(word, siglip):
    """The words that put random weights in the place of each download."""
    config = config_of(word)
    words = ["pretrained=false"] * (config["model"].get("pretrained") is True)
    return words + [f"teacher.name={siglip}"] * bool(config["teacher"]["name"])


@pytest.mark.parametrize(
    "recipe", sorted({file.stem for file in CONF.glob("recipe/*.yaml")} - IN_TEST_ROAD_TRAINING)
)
def test_a_recipe_trains_and_exports(train, stand_in, siglip, scene, recipe):
    words = [f"recipe={recipe}", f"data={DATA_OF.get(recipe, 'weather4')}", "data.score_limit=4"]
    words += ["data.block_size=16"] * (recipe in ("block_crop", "synthetic_fog"))
    words += ["data.scenes=10"] * (recipe in ("fog_demo", "scenes"))
    predictor = Predictor(train(*words, *offline(words[0], siglip), base=QUICK))
    assert predictor.card.precision == config_of(words[0])["export"]
    assert predictor.predict(scene()).label in predictor.card.classes


def test_the_fog_model_is_fine_tuned_with_its_blocks(train, stand_in):
    words = [
        "experiment=fog",
        "init=fog",
        "data.extra=[{root:data/fog/real/val}]",
        "teacher.name=null",
    ]
    run = train(*words, "data.score_limit=4", base=QUICK)
    assert Predictor(run).card.grid == 3 and "before/accuracy" in metrics(run)


def test_each_arm_of_the_contributions_adds_one_thing(cli, stand_in):
    names = [
        "nothing",
        "pretraining",
        "extra_photos",
        "fog_twins",
        "camera_effects",
        "backdrops",
        "teacher",
    ]
    configs = [essential(flatten(config_of(f"recipe=contributions/{name}"))) for name in names]
    added = [differences(*pair)[0] for pair in pairwise(configs)]
    assert added == [
        "model.pretrained",
        "data.extra",
        "data.fog_twins",
        "data.camera_effects",
        "data.backdrops",
        "teacher.features",
    ]
    arm = ["sweep=contributions", "recipe=contributions/nothing", "data.score_limit=4"]
    cli("train", *arm, *QUICK, "hydra.sweep.dir=sweep")
    assert jobs()[0].status == "done"
