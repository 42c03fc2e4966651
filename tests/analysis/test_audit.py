import json
import shutil
from pathlib import Path

from PIL import Image


def names(groups):
    return [sorted(Path(entry["path"]).name for entry in group) for group in groups]


def test_audit_finds_what_was_planted_and_changes_nothing(cli, photos, weather_run):
    root = photos(
        {"train/snow": ("snowy", 30), "train/rain": ("rainy", 20), "test/snow": ("snowy", 4)}
    )
    shutil.copy(root / "train/snow/1.jpg", root / "train/rain/<b>twice.jpg")
    Image.open(root / "train/snow/2.jpg").resize((72, 48)).save(
        root / "test/snow/leak.jpg", quality=70
    )
    (root / "train/rain/3.jpg").rename(root / "train/snow/flipped.jpg")
    (root / "train/rain/broken.jpg").write_bytes(b"\xff\xd8\xff")
    before = {file: file.stat().st_mtime_ns for file in root.rglob("*")}

    found = json.loads(cli("audit", root, "--json", "--model", weather_run).out)
    assert [Path(file["path"]).name for file in found["unreadable"]] == ["broken.jpg"]
    assert (
        names(found["exact_duplicates"])
        == names(found["label_conflicts"])
        == [["1.jpg", "<b>twice.jpg"]]
    )
    assert names(found["near_duplicates"]) == names(found["leaks"]) == [["2.jpg", "leak.jpg"]]
    assert names([found["suspect_labels"][:2]]) == [["<b>twice.jpg", "flipped.jpg"]]
    assert found["classes"] == {"rain": 21, "snow": 36}
    page = Path(found["page"]).read_text()
    assert "data:image/jpeg" in page and "<b>twice" not in page
    assert before == {file: file.stat().st_mtime_ns for file in root.rglob("*")}
    assert "broken.jpg" in cli("audit", root, "--no-labels").out
