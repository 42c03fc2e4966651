"""`python -m benchmarks [PART ...]` times the parts and rewrites their tables in docs/speed.md."""

import re
import sys

from benchmarks import (
    audit,
    commands,
    cuda,
    fleet,
    fleet_history,
    inference,
    inputs,
    serving,
    training,
)
from benchmarks.harness import ROOT, WORK

PARTS = {
    part.__name__: part
    for part in (
        training.training,
        training.sweeps,
        inference.inference,
        serving.server,
        serving.cameras,
        fleet.snapshots,
        fleet.hanging,
        fleet.failures,
        fleet_history.history,
        commands.commands,
        commands.scale,
        audit.audit,
        cuda.cuda,
    )
}

if not set(sys.argv[1:]) <= PARTS.keys():
    sys.exit(f"The parts are: {', '.join(PARTS)}")
if not (inputs.DATA / "weather4").is_dir():
    sys.exit("The benchmarks need real photos: run `make data`, or set ROADWEATHER_DATA.")
WORK.mkdir(parents=True, exist_ok=True)
page = ROOT / "docs" / "speed.md"
for name in sys.argv[1:] or [name for name in PARTS if name != "cuda"]:
    header, *rows = PARTS[name]()
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    print(table, flush=True)
    page.write_text(re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", page.read_text()))
