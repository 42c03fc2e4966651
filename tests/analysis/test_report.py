import csv
import json
from pathlib import Path

import numpy as np
import pytest

from roadweather.analysis import results, statistics
from roadweather.analysis.dashboard import build_workspace
from roadweather.analysis.experiments import find_experiments
from roadweather.analysis.table import Table
from roadweather.runs.folder import RunFolder
from roadweather.schema.storage import write_json, write_text
from roadweather.schema.text import csv_text
from tests.helpers import browser_page


@pytest.fixture
def sweep(weather_run):
    """Write a sweep whose arms have set (validation, test) accuracies, one pair a seed."""

    def write(arms, findings=()):
        rng, jobs, template = np.random.default_rng(0), [], RunFolder(weather_run)
        for arm, seeds in arms.items():
            for seed, scores in enumerate(seeds):
                folder = RunFolder(Path("sweep", str(len(jobs))))
                jobs.append({"folder": folder.path.name, "arm": arm, "seed": seed})
                if scores:
                    hits = rng.permutation(1000) < 1000 * scores[1]
                    rows = [[f"{n}.jpg", "a", "ab"[not hit]] for n, hit in enumerate(hits)]
                    write_text(
                        folder.predictions("test"),
                        csv_text([["path", "label", "prediction"], *rows]),
                    )
                    write_json(folder.record_file, template.record())
                    write_text(folder.history_file, template.history_file.read_text())
                    write_json(
                        folder.metrics_file,
                        template.metrics()
                        | dict.fromkeys(["val/accuracy", "val/score"], scores[0])
                        | {"test/accuracy": scores[1]},
                    )
        about = {"title": "Trial", "paper": {"x=a": [96.03]}, "findings": findings}
        write_json(
            Path("sweep/trial.sweep.json"),
            {"format_version": 1, "name": "trial", "about": about, "jobs": jobs},
        )
        return find_experiments(Path("sweep"))[0]

    return write


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        ([0.70, 0.71, 0.69], "holds"),
        ([0.90, 0.91, 0.89], "fails"),
        ([0.79, 0.80, 0.79], "cannot be told apart from noise"),
        ([0.60, 0.85, 0.75], "cannot be told apart from noise"),  # the gap is seed noise
        ([0.70], "holds (one seed)"),
    ],
)
def test_verdicts(sweep, rival, verdict):
    arms = {
        "x=a": [(0.8, score) for score in (0.8, 0.81, 0.79)],
        "x=b": [(0.8, score) for score in rival],
    }
    (finding,) = results.findings(sweep(arms, [{"claim": "a wins", "better": "x=a"}]))
    assert finding["here"] == verdict


def test_tables_rank_on_validation_and_mark_missing_jobs(cli, sweep):
    sweep({"x=a": [(0.7, 0.9), (0.7, 0.8), None], "x=b": [(0.8, 0.6)]})
    page = Path(cli("report", "sweep").out.strip())
    with Path("sweep/report/trial.csv").open() as file:
        first, second = csv.DictReader(file)
    assert (first["arm"], second["note"]) == ("x=b", "seed 2 missing")
    assert float(second["test/accuracy"]) == pytest.approx(0.85)
    assert float(first["low"]) == pytest.approx(0.569, abs=0.002)
    assert "85.0 ± 7.1 (paper 96.03)" in Path("sweep/report/trial.md").read_text()
    assert r"85.0 $\pm$ 7.1" in Path("sweep/report/trial.tex").read_text()
    assert "generated scenes" in page.read_text()


def test_text_stays_text_in_every_format():
    table = Table("t", *[[{"arm": r"=a|b_$\input{x}<i>"}]] * 2)
    assert "\n'=a" in table.csv()
    assert r"a\|b_$\\input{x}\<i\>" in table.markdown()
    assert r"b\_\$\textbackslash{}input\{x\}" in table.latex()


def test_page_stands_alone_and_fits_a_laptop(cli, sweep, fog_run):
    import shutil

    sweep({"x=<script>document.title='hacked'</script>": [(0.7, 0.9)]})
    shutil.copytree(fog_run, "sweep/fog", ignore=shutil.ignore_patterns("checkpoints"))
    file = Path(cli("report", "sweep").out.strip()).resolve()
    with browser_page() as page:
        page.goto(file.as_uri())
        assert page.title() == "roadweather report"
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        pictures = page.evaluate(
            "[...document.images].map(i => i.naturalWidth > 0 && i.src.startsWith('data:'))"
        )
        assert len(pictures) >= 6 and all(pictures)


def test_dashboard_serialises_offline(sweep):
    sweep({"model=resnet9 model.dropout=0.2": [(0.7, 0.9)]})
    spec = json.dumps(
        build_workspace(Path("sweep"), "team", "roadweather")._to_model().model_dump(by_alias=True),
        default=str,
    )
    for part in (
        "config:choices.model.value",
        "config:model.dropout.value",
        '"groupBy": "model.dropout.value"',
        "val/accuracy",
        "Parallel Coordinates Plot",
        "test/confusion_table",
    ):
        assert part in spec


def test_no_runs(cli):
    assert "no runs" in cli("report", ".", code=1).err


def test_an_interval_counts_cameras_and_not_their_frames(sweep):
    def width(camera_of):
        (arm,) = sweep({"x=a": [(0.8, 0.8)]}).arms
        rows = [[n, "a", "ab"[n < 200], camera_of(n), n] for n in range(1000)]
        header = ["path", "label", "prediction", "group", "photo"]
        write_text(arm.runs[0].folder.predictions("test"), csv_text([header, *rows]))
        interval = statistics.accuracy(arm, "test")
        return interval.high - interval.low

    assert width(lambda n: "") == pytest.approx(0.05, abs=0.002)
    # Two of ten cameras are always wrong: about a t-interval on ten values, cut off at 100%.
    assert width(lambda n: f"c{n // 100}") == pytest.approx(
        0.2 + 2.262 * 0.4216 / 10**0.5, abs=0.01
    )
