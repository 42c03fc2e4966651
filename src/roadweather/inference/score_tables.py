"""The result of `eval`, for people."""

from collections.abc import Callable, Iterator
from typing import Any

from roadweather.schema.text import aligned, percent, printable, three_digits

type _Scores = dict[str, Any]
type _Table = list[list[Any]]


def describe_scores(result: _Scores) -> str:
    """With a baseline, its scores stand beside those without. The details are with it."""
    sides = {"score": result}
    if "without_baseline" in result:
        sides = {"without baseline": result["without_baseline"], "with baseline": result}
    columns = [dict(_summary(scores, len(sides) > 1)) for scores in sides.values()]
    summary = [["", *(f"{side} (95% interval)" for side in sides)]]
    summary += [[name, *(column.get(name, "-") for column in columns)] for name in columns[0]]
    unreadable = [[each["path"], each["error"]] for each in result["unreadable"]]
    tables = [summary, *_details(result), [["unreadable, not scored", "why"], *unreadable]]
    headline = "\n".join(map(printable, _about(result)))
    return "\n\n".join([headline, *(aligned(rows) for rows in tables if len(rows) > 1)])


def _about(result: _Scores) -> Iterator[str]:
    cameras, over = result["cameras"], result["intervals_over"]
    rows = ", ".join([result["split"], *result["where"]])
    yield (
        f"{result['model']}, head {result['head']}, on {result['data']} ({rows}): "
        f"{_count(result['n'], 'photo')}" + f" of {_count(cameras, 'camera')}" * bool(cameras)
    )
    if over == "cameras":
        yield "Intervals are over cameras."
    elif cameras:
        these = "this camera" if cameras == 1 else "these cameras"
        yield f"Intervals are over the {over} of {these}, and cannot speak for other cameras."
    else:
        yield f"Intervals are over {over}. No camera is named, so they cannot speak for others."
    if result.get("cap") is not None:
        yield f"Readings and estimates are capped at {result['cap']:g}."
    if result["unusable"]:
        yield f"Unusable, and scored by the best guess: {result['unusable']}"
    if result["skipped"]:
        yield f"Not scored for want of a label: {result['skipped']}"
    if result.get("without_series"):
        yield f"Scored without a baseline for want of a time or camera: {result['without_series']}"
    if left_out := result["left_out"]:
        counts = (
            f"{n} without a split" if name == "none" else f"{n} of {name}"
            for name, n in left_out.items()
        )
        yield f"Left out: {', '.join(counts)}. `--split all` scores them too."


def _summary(scores: _Scores, with_recalls: bool) -> Iterator[tuple[str, str]]:
    if "accuracy" in scores:
        yield "Accuracy", _ranged(scores["accuracy"], scores["interval"])
        yield "Mean recall over classes", _estimate(scores, "mean_recall")
        for name, of_class in scores["per_class"].items():
            if with_recalls and of_class["n"]:
                yield f"Recall of {name}", _estimate(of_class, "recall")
        yield "Right or uncertain", _estimate(scores, "right_or_uncertain")
        yield "Answered with status ok", percent(scores["answered"])
        yield "Accuracy of those", percent(scores["accuracy_answered"])
        return
    yield "Mean absolute error", _estimate(scores, "mean_error", three_digits)
    yield "Median absolute error", three_digits(scores["median_error"])
    if "median_ratio" in scores:
        yield "Median of estimate / reading", three_digits(scores["median_ratio"])
        yield "Half are within a factor of", three_digits(scores["median_factor"])
    yield "Spearman's rank correlation", _estimate(scores, "spearman", _correlation)
    yield "Inside the 80% interval", _estimate(scores, "in_interval")
    if bands := scores.get("bands"):
        yield "In the right band", _ranged(bands["accuracy"], bands["interval"])
    yield "Answered with status ok", percent(scores["answered"])


def _details(result: _Scores) -> Iterator[_Table]:
    groups = result["groups"].items()
    if "accuracy" not in result:
        yield from _class_tables(result["bands"], "band") if "bands" in result else ()
        yield [["group", "photos", "mean error", "Spearman", "inside"]] + [
            [
                name,
                s["n"],
                three_digits(s["mean_error"]),
                _correlation(s["spearman"]),
                percent(s["in_interval"]),
            ]
            for name, s in groups
        ]
        return
    yield from _class_tables(result, "class")
    yield [["group", "photos", "accuracy"]] + [
        [name, s["n"], percent(s["accuracy"])] for name, s in groups
    ]
    yield [["worst mistakes", "label", "called", "confidence"]] + [
        [m["path"], m["label"], m["prediction"], percent(m["confidence"])]
        for m in result["mistakes"]
    ]


def _class_tables(scores: _Scores, kind: str) -> Iterator[_Table]:
    classes = scores["classes"]
    yield [[kind, "photos", "cameras", "precision", "recall"]] + [
        [name, s["n"], s["cameras"] or "-", percent(s["precision"]), _estimate(s, "recall")]
        for name, s in scores["per_class"].items()
    ]
    yield [["true \\ predicted", *classes]] + [
        [name, *row] for name, row in zip(classes, scores["confusion"], strict=True)
    ]


def _estimate(scores: _Scores, key: str, show: Callable[[Any], str] = percent) -> str:
    return _ranged(scores[key], scores[f"{key}_interval"], show)


def _ranged(value: float | None, interval: Any, show: Callable[[Any], str] = percent) -> str:
    return show(value) + (" ({} to {})".format(*map(show, interval)) if interval else "")


def _correlation(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}" + "s" * (number != 1)
