"""The result of `eval`, for people."""

from typing import Any

from roadweather.core.text import aligned, percent, printable


def describe_scores(result: dict[str, Any]) -> str:
    low, high = map(percent, result["interval"])
    headline = [
        printable(
            f"{result['model']} on {result['data']} ({result['split']}): {result['n']} photos"
        ),
        f"Accuracy {percent(result['accuracy'])}, 95% interval {low} to {high}",
        f"Answered with status ok: {percent(result['answered'])}, "
        f"of which {percent(result['accuracy_answered'])} right",
    ]
    if result["skipped"]:
        headline.append(f"Skipped without a label: {result['skipped']}")
    classes = result["per_class"].items()
    tables = [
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
        [["unreadable, not scored", "why"]]
        + [[u["path"], u["error"]] for u in result["unreadable"]],
    ]
    return "\n\n".join(["\n".join(headline), *(aligned(rows) for rows in tables if len(rows) > 1)])
