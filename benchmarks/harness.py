"""Running each contender in a process of its own, so that none inherits another's tuning."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).parents[1]
WORK = ROOT / "outputs" / "bench"
ROADWEATHER = [sys.executable, "-m", "roadweather"]
Rows = list[list[str]]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT),
    "ROADWEATHER_CACHE": str(WORK / "cache"),
    "YOLO_CONFIG_DIR": str(WORK),
    "MTX_MOQ": "no",  # newer mediamtx releases would listen on every interface for it
    # The peers' telemetry and downloads
    "CI": "true",
    "NNCF_CI": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "WANDB_MODE": "offline",
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
}


def call(module: str, function: str, *arguments: Any, python: object = sys.executable) -> Any:
    command = [python, "-m", f"benchmarks.{module}", function, json.dumps(arguments, default=str)]
    run(*command)
    return json.loads((WORK / "result.json").read_text())


def serve_one_call(functions: dict[str, Any]) -> None:
    result = functions[sys.argv[1]](*json.loads(sys.argv[2]))
    (WORK / "result.json").write_text(json.dumps(result))


def run(*command: object, codes: tuple[int, ...] = (0,)) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole process."""
    with (WORK / "log.txt").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=WORK, env=ENVIRONMENT, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in codes:
        raise SystemExit(f"{command} failed:\n{(WORK / 'log.txt').read_text()[-3000:]}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rate_of(classify: Callable[[list[Path]], object], folder: str) -> float:
    """Files a second: the median of three passes of about a second each, after a warm-up."""
    files = sorted(Path(folder).rglob("*.jpg"))

    def timed(count: int) -> float:
        start = time.perf_counter()
        classify((files * (count // len(files) + 1))[:count])
        return count / (time.perf_counter() - start)

    timed(2)
    rough = timed(4)
    count = max(4, round(timed(32) if rough > 10 else rough))
    return median(timed(count) for _ in range(3))


def compared(name: str, ours: float, peer: float, target: str) -> list[str]:
    return [
        name,
        f"{ours:,.0f}",
        f"{peer:,.1f}" if peer < 20 else f"{peer:,.0f}",
        f"{ours / peer:.1f}x",
        target,
    ]
