"""An audit's findings as a summary and as a page with thumbnails."""

from pathlib import Path
from typing import Any

from roadweather.analysis.pages import data_url, write_page
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.images import load_image
from roadweather.schema.storage import cache_folder
from roadweather.schema.text import aligned, printable

_GROUPS = {
    "leaks": "Photos in more than one split",
    "label_conflicts": "Photos with more than one label",
    "exact_duplicates": "Exact duplicates",
    "near_duplicates": "Near duplicates",
}
_SHOWN, _SHOWN_OF_GROUP, _THUMBNAIL = 60, 5, 160


def _doubted(findings: dict[str, Any]) -> list[dict[str, Any]]:
    return [entry for entry in findings["suspect_labels"] if entry["suggestion"] != entry["label"]]


def _summary(findings: dict[str, Any]) -> list[tuple[str, object]]:
    def counts(key: str) -> str:
        return ", ".join(f"{name} {count}" for name, count in findings[key].items()) or "none"

    return [
        ("Photos", findings["n"]),
        ("Classes", counts("classes")),
        (
            "Largest class over smallest",
            f"{findings['imbalance']:.1f}" if findings["imbalance"] else "-",
        ),
        ("Splits", counts("splits")),
        ("Without a label", findings["unlabelled"]),
        ("Unreadable", len(findings["unreadable"])),
        *((title, len(findings[key])) for key, title in _GROUPS.items()),
        (
            "Likely wrong labels",
            len(_doubted(findings)) if findings["suspect_labels"] else "not checked",
        ),
    ]


def describe_audit(findings: dict[str, Any]) -> str:
    broken = [
        printable("Unreadable: {path}: {error}".format(**file)) for file in findings["unreadable"]
    ]
    return "\n".join([*broken, aligned([*_summary(findings), ("Page", findings["page"])])])


def write_audit_page(findings: dict[str, Any], source: Path, page: Path | None) -> Path:
    if page is None:
        folder = Path("outputs", "audits")
        if folder.resolve().is_relative_to(source.resolve()):  # the data set must stay as it is
            folder = cache_folder("audits")
        page = folder / f"{source.resolve().stem}.html"

    def tile(entry: dict[str, Any]) -> tuple[str, str]:
        path = Path(entry["path"])
        caption = str(path.relative_to(source) if path.is_relative_to(source) else path)
        caption += (
            f" ({entry['label']}, maybe {entry['suggestion']})"
            if "suggestion" in entry
            else f" ({entry['label']})" * bool(entry["label"])
        )
        return caption, data_url(jpeg_bytes(load_image(path, at_least=_THUMBNAIL), _THUMBNAIL))

    sections = {title: findings[key] for key, title in _GROUPS.items()}
    sections["Likely wrong labels"] = [[entry] for entry in _doubted(findings)]
    galleries = [
        (
            title,
            len(groups),
            [[tile(entry) for entry in group[:_SHOWN_OF_GROUP]] for group in groups[:_SHOWN]],
        )
        for title, groups in sections.items()
    ]
    return write_page(
        "audit.html",
        page,
        data=source,
        summary=_summary(findings),
        unreadable=findings["unreadable"],
        galleries=galleries,
    )
