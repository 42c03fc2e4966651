"""The report's tables: scores, findings, quorums and costs."""

import re
from collections import defaultdict
from statistics import mean, median, stdev
from typing import Any

from roadweather.analysis import statistics
from roadweather.analysis.experiments import Arm, Experiment
from roadweather.analysis.table import Table
from roadweather.runs.folder import is_ranked
from roadweather.runs.summary import formatted


def _heading(metric: str) -> str:
    if metric == "test/accuracy":
        return "test accuracy"
    return metric.replace("test_", "").replace("test/", "").replace("/", " ").replace("_", " ")


def _spread(values: list[float], metric: str = "") -> str:
    if not values:
        return ""
    parts = [mean(values), stdev(values)] if len(values) > 1 else values
    return " ± ".join(formatted(metric, value).removesuffix("%") for value in parts)


def _default_metrics(experiment: Experiment) -> list[str]:
    """For each head its accuracy, or a quantity's error and how often its interval holds."""
    metrics: dict[str, None] = {}
    for run in (run for arm in experiment.arms for run in arm.done):
        for at, (name, kind) in enumerate(run.record["heads"].items()):
            keys = ["accuracy"] if kind == "choice" else ["mean_error", "in_interval"]
            metrics |= dict.fromkeys(f"test/{name}/{key}" if at else f"test/{key}" for key in keys)
    return list(metrics) or ["test/accuracy"]


def _label(arm: Arm) -> str:
    return arm.name or (arm.done[0].config["choices.model"] if arm.done else "default")


def scores_table(experiment: Experiment) -> Table:
    table, ranked = Table(experiment.name), experiment.ranked()
    shown = experiment.about.get("metrics") or _default_metrics(experiment)
    ranking = (
        "val/accuracy"
        if shown == ["test/accuracy"] or "metrics" in experiment.about
        else "val/score"
    )
    for arm in ranked:
        paper = dict(zip(shown, experiment.about.get("paper", {}).get(arm.name, []), strict=False))
        row = {"arm": _label(arm), "seeds": f"{len(arm.done)} of {len(arm.runs)}"}
        numbers: dict[str, Any] = {"arm": _label(arm), "seeds": len(arm.done)}
        for metric in dict.fromkeys(
            [ranking, *["test/accuracy"] * (ranking == "val/accuracy"), *shown]
        ):
            values = arm.values(metric)
            row[_heading(metric)] = _spread(values, metric) + (
                f" (paper {paper[metric]})" if metric in paper else ""
            )
            numbers[metric] = mean(values) if values else None
            numbers[f"{metric} sd"] = stdev(values) if len(values) > 1 else None
            if metric in paper:
                numbers[f"{metric} paper"] = round(paper[metric] / 100, 6)
            if metric == "test/accuracy":
                interval = statistics.accuracy(arm, "test")
                row["95% interval"] = (
                    f"{100 * interval.low:.1f} to {100 * interval.high:.1f}" if interval else ""
                )
                numbers |= {"low": interval and interval.low, "high": interval and interval.high}
                if count := statistics.cameras(arm, "test"):
                    row["cameras"], numbers["cameras"] = str(count), count
        if arm is not ranked[0] and (gap := statistics.difference(arm, ranked[0], "test")):
            row["against the first"] = "{:+.1f} ({:+.1f} to {:+.1f})".format(
                *(100 * value for value in gap)
            )
            numbers |= {f"difference {key}": value for key, value in gap._asdict().items()}
        problems = [f"seed {run.seed} {run.folder.status}" for run in arm.runs if not run.metrics]
        is_timed = any(run.config.get("timed_only") for run in arm.done)
        unranked = "timed only" if is_timed else "a trial, not ranked"
        row.setdefault("against the first", "")
        row["note"] = numbers["note"] = ", ".join(problems + [unranked] * (arm.done != arm.scored))
        table.rows.append(row)
        table.numbers.append(numbers)
    return table


def findings(experiment: Experiment) -> list[dict[str, str]]:
    arms, verdicts = {arm.name: arm for arm in experiment.arms}, []
    is_smoke = any(
        run.config.get("profile") == "smoke" for arm in experiment.arms for run in arm.done
    )
    for finding in experiment.about.get("findings", []):
        rivals = finding.get("than") or [name for name in arms if name != finding["better"]]
        if is_smoke or not {finding["better"], *rivals} <= arms.keys():
            verdict = "not tested"
        else:
            verdict = statistics.judge(
                arms[finding["better"]], [arms[name] for name in rivals], finding.get("set", "test")
            )
        verdicts.append(
            {
                "experiment": experiment.title,
                "the paper's finding": finding["claim"],
                "here": verdict,
            }
        )
    return verdicts


def quorum_table(experiment: Experiment) -> Table:
    table = Table(f"{experiment.name}-quorums")
    for arm in experiment.arms:
        by_quorum: dict[int, list[str]] = defaultdict(list)
        names = [key for run in arm.scored[:1] for key in run.metrics if key.startswith("test")]
        for match in filter(None, (re.search(r"/quorum_(\d+)/", name) for name in names)):
            by_quorum[int(match[1])].append(match.string)
        for quorum, metrics in by_quorum.items():
            values = {
                _heading(re.sub(r"/quorum_\d+", "", name)): arm.values(name) for name in metrics
            }
            table.rows.append(
                {"arm": _label(arm), "quorum": str(quorum)}
                | {key: _spread(v) for key, v in values.items()}
            )
            table.numbers.append(
                {"arm": _label(arm), "quorum": quorum}
                | {key: mean(v) if v else None for key, v in values.items()}
            )
    return table


_COSTS = {
    "parameters, M": ("model/parameters", 1e6, 2),
    "file, MB": ("model/megabytes", 1, 1),
    "training, s": ("train/seconds", 1, 0),
    "training images/s": ("train/images_per_second", 1, 0),
    "scoring frames/s": ("model/images_per_second", 1, 0),
}


def cost_table(experiments: list[Experiment]) -> Table:
    """Medians for each network and input size."""
    groups: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for run in (run for experiment in experiments for arm in experiment.arms for run in arm.done):
        config = run.config
        if not is_ranked(config):
            continue
        blocks = f"{config['data.blocks']} x " if "data.blocks" in config else ""
        side = config.get("data.image_size") or config.get("data.block_size")
        size = f"{blocks}{side} px" if side else ""
        metrics = run.metrics | ({"train/seconds": None} if config.get("timed_only") else {})
        head = f", {config['model.head']} head" if config.get("model.head", "fc") != "fc" else ""
        key = (config["choices.model"] + head, size, metrics["model/parameters"])
        groups.setdefault(key, {})[run.folder.path] = metrics
    table = Table("cost")
    for (model, size, _), runs in groups.items():
        numbers: dict[str, Any] = {"model": model, "input": size}
        row = dict(numbers)
        for heading, (metric, unit, digits) in _COSTS.items():
            values = [metrics[metric] / unit for metrics in runs.values() if metrics[metric]]
            numbers[heading] = median(values) if values else None
            row[heading] = f"{median(values):.{digits}f}" if values else ""
        table.rows.append(row)
        table.numbers.append(numbers)
    return table
