"""`roadweather report`: one page and its tables, from run folders alone."""

import re
from pathlib import Path
from typing import Any

from roadweather.analysis import results
from roadweather.analysis.experiments import Experiment, Run, find_experiments
from roadweather.analysis.pages import data_url, write_page
from roadweather.analysis.table import Table
from roadweather.media import plots
from roadweather.schema.storage import write_text

_MAX_CURVES = 8
_PICTURES = {
    "samples": "Training inputs, after augmentation and fog",
    "blocks": "Frames whose blocks differ, with each block's probability",
    "features": "Feature maps: a row for each stage, with the input on the left",
    "right": "Right answers",
    "wrong": "The most confident wrong answers",
}


def write_report(root: Path, output: Path) -> Path:
    experiments = find_experiments(root)
    sections = [_section(experiment) for experiment in experiments]
    verdicts = [finding for section in sections for finding in section["findings"]]
    summary, cost = Table("findings", verdicts, verdicts), results.cost_table(experiments)
    for table in (
        summary,
        cost,
        *(section[key] for section in sections for key in ("table", "quorums")),
    ):
        if table.rows:
            stem = re.sub(r"[^\w.+-]", "_", table.name)
            for suffix, text in (
                ("csv", table.csv()),
                ("md", table.markdown()),
                ("tex", table.latex()),
            ):
                write_text(output / f"{stem}.{suffix}", text)

    runs = list(
        {run.folder: run for e in experiments for arm in e.arms for run in arm.runs}.values()
    )
    done = [run for run in runs if run.metrics]
    return write_page(
        "report.html",
        output / "index.html",
        datasets=sorted({"{name}, hash {hash}".format(**run.record["dataset"]) for run in done}),
        profiles=sorted({run.config.get("profile") or "none" for run in done}),
        finished=len(done),
        problems=[run.folder for run in runs if not run.metrics],
        summary=summary,
        sections=sections,
        cost=cost,
        galleries=_galleries(done),
    )


def _section(experiment: Experiment) -> dict[str, Any]:
    firsts = {
        arm.name or "validation": arm.scored[0].folder for arm in experiment.ranked() if arm.scored
    }
    charts = []
    if firsts:
        histories = {name: folder.history() for name, folder in list(firsts.items())[:_MAX_CURVES]}
        charts.append(("Accuracy while training, first seed", data_url(plots.curves(histories))))
        figures = next(iter(firsts.values())).figures
        for file in sorted(
            [*figures.glob("confusion*.png"), *figures.glob("agreement*.png")], reverse=True
        ):
            charts.append(
                (
                    "Answers against the truth on the test set, first arm and seed",
                    data_url(file.read_bytes()),
                )
            )
    return {
        "title": experiment.title,
        "note": experiment.about.get("note"),
        "table": results.scores_table(experiment),
        "quorums": results.quorum_table(experiment),
        "findings": results.findings(experiment),
        "charts": charts,
    }


def _galleries(runs: list[Run]) -> dict[str, list[tuple[str, str]]]:
    """The pictures of one run for each kind of data: the paper's own model, if it was run."""

    def is_unusual(run: Run) -> bool:
        config = run.config
        is_papers = (
            config["choices.model"] in ("resnet15", "fognet") and config.get("data.blocks", 9) == 9
        )
        return not is_papers or config.get("timed_only", False)

    chosen: dict[str, Run] = {}
    for run in sorted(runs, key=is_unusual):
        chosen.setdefault(run.config["choices.data"], run)
    return {
        f"{run.config['choices.model']} on {data}": [
            (caption, data_url(file.read_bytes()))
            for name, caption in _PICTURES.items()
            if (file := run.folder.figures / f"{name}.jpg").exists()
        ]
        for data, run in chosen.items()
    }
