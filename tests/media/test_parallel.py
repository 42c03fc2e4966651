import math
import os
from pathlib import Path

import pytest

from roadweather.media import parallel

V1 = "cpu,cpuacct"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/a/b", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/b/cpu.max": "50000 100000\n", "c/cpu.max": "1000 100000\n"}, 0.5),
        (
            f"5:memory:/m\n3:{V1}:/docker/1f",
            {f"{V1}/cpu.cfs_quota_us": "300000\n", f"{V1}/cpu.cfs_period_us": "100000\n"},
            3,
        ),
        (
            f"3:{V1}:/a",
            {"cpu/a/cpu.cfs_quota_us": "100000\n", "cpu/a/cpu.cfs_period_us": "50000\n"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "1000\n"}, math.inf),
        ("nonsense", {"cpu.max": ""}, math.inf),
    ],
)
def test_the_quota_is_the_least_of_the_control_groups_above(tmp_path, membership, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert parallel.cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(("quota", "cores"), [(0.2, 1), (2, 2), (2.5, 3), (math.inf, 64)])
def test_threads_follow_the_quota_on_a_large_host(monkeypatch, quota, cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(parallel, "cpu_quota", lambda: quota)
    assert parallel.usable_cores() == cores
