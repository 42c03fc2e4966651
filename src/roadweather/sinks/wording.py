"""An alert in words."""

import re
from datetime import datetime
from typing import Any

from roadweather.schema.text import printable

# Chat services act on these even in plain text: @everyone, <!channel>, <url|words>, [words](url).
_ACTIVE = re.compile(r"@(?=\S)|<(?=[!@#]|\w+:)|\](?=\()")
_LONGEST = 200


def title_and_body(alert: dict[str, Any]) -> tuple[str, str]:
    if alert["alert"] == "test":
        return "Test alert from roadweather", f"This is a test of {_text(alert['rule'])}."
    lines = {
        "Camera": alert["camera"],
        "Group": alert.get("group"),
        "State": f"{alert['model']} is {alert['state']}",
        "Reason": alert.get("reason"),
        "Since": _time(alert["since"]),
        "Rule": alert["rule"],
        "Id": alert["id"],
    }
    start = "All clear" if alert["alert"] == "all_clear" else "Alarm"
    title = f"{start}: {_text(alert['camera'])} is {_text(alert['state'])}"
    return title, "\n".join(f"{name}: {_text(value)}" for name, value in lines.items() if value)


def inert(text: str) -> str:
    """A space of no width keeps a camera's name from calling a channel or hiding a link."""
    return _ACTIVE.sub("\\g<0>\u200b", text)


def _text(value: object) -> str:
    return printable(value).replace("\u2028", " ").replace("\u2029", " ")[:_LONGEST]


def _time(when: str | float) -> str:
    if isinstance(when, str):
        return f"{datetime.fromisoformat(when).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return f"{when:g} s into the video"
