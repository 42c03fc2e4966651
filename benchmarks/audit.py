"""How much of what was planted the audit finds. The shipped model never saw these photos."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import WORK, Rows
from roadweather.analysis.audit import audit_data


def audit() -> Rows:
    files, rng = sorted(inputs.small_photos().rglob("*.jpg")), np.random.default_rng(0)
    classes = sorted({file.parent.name for file in files})
    folder = WORK / "planted"
    shutil.rmtree(folder, ignore_errors=True)
    flipped = {files[at].name for at in rng.choice(len(files), len(files) // 20, replace=False)}
    for file in files:
        others = [name for name in classes if name != file.parent.name]
        label = rng.choice(others) if file.name in flipped else file.parent.name
        (folder / label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / label / file.name)
    suspects = {
        Path(entry["path"]).name for entry in audit_data(folder, "weather")["suspect_labels"]
    }

    for file in files:
        size, quality = rng.integers(100, 500, 2).tolist(), int(rng.integers(50, 95))
        Image.open(file).resize(size).save(
            folder / file.parent.name / f"copy-{file.name}", quality=quality
        )
    groups = [
        {Path(entry["path"]).name.removeprefix("copy-") for entry in group}
        for group in audit_data(folder, None)["near_duplicates"]
    ]
    return [
        ["Planted in `weather4/test`", "found", "target"],
        [
            f"{len(files)} resized and recompressed copies",
            f"{sum(len(group) == 1 for group in groups) / len(files):.1%}",
            "99%",
        ],
        [
            f"{len(flipped)} flipped labels, in the top tenth",
            f"{len(flipped & suspects) / len(flipped):.1%}",
            "80%",
        ],
    ]
