"""The result of `eval`, for people."""

from typing import Any

from roadweather.schema.text import aligned, percent, printable, three_digits


def describe_scores(result: dict[str, Any]) -> str:
    about = f"{result['model']} on {result['data']} ({result['split']}): {result['n']} photos"
    lines, tables = _choice(result) if "accuracy" in result else (_quantity(result), [])
    if result["skipped"]:
        lines.append(f"Skipped without a label: {result['skipped']}")
    if left_out := result["left_out"]:
        counts = (
            f"{n} without a split" if name == "none" else f"{n} of {name}"
            for name, n in left_out.items()
        )
        lines.append(f"Left out: {', '.join(counts)}. `--split all` scores them too.")
    tables.append(
        [
            ["unreadable, not scored", "why"],
            *([u["path"], u["error"]] for u in result["unreadable"]),
        ]
    )
    headline = "\n".join([printable(about), *lines])
    return "\n\n".join([headline, *(aligned(rows) for rows in tables if len(rows) > 1)])


def _quantity(result: dict[str, Any]) -> list[str]:
    error, rank = (three_digits(result[key]) for key in ("mean_error", "spearman"))
    return [
        f"Mean absolute error {error}, Spearman's rank correlation {rank}",
        f"Inside the 80% interval: {percent(result['in_interval'])}",
    ]


def _choice(result: dict[str, Any]) -> tuple[list[str], list[list[list[Any]]]]:
    low, high = map(percent, result["interval"])
    lines = [
        f"Accuracy {percent(result['accuracy'])}, 95% interval {low} to {high}",
        f"Answered with status ok: {percent(result['answered'])}, "
        f"of which {percent(result['accuracy_answered'])} right",
    ]
    classes = result["per_class"].items()
    return lines, [
        [["class", "photos", "precision", "recall"]]
        + [[name, s["n"], percent(s["precision"]), percent(s["recall"])] for name, s in classes],
        [["true \\ predicted", *result["classes"]]]
        + [[name, *row] for name, row in zip(result["classes"], result["confusion"], strict=True)],
        [["group", "photos", "accuracy"]]
        + [[name, s["n"], percent(s["accuracy"])] for name, s in result["groups"].items()],
        [["worst mistakes", "label", "called", "confidence"]]
        + [
            [m["path"], m["label"], m["prediction"], percent(m["confidence"])]
            for m in result["mistakes"]
        ],
    ]
