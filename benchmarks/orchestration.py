"""What Prefect and MLflow add to a run: `python -m benchmarks.orchestration HOME run ...`.

The overhead is the time in which no stage was at work: starting and stopping the embedded
servers, imports, tasks, manifests and logging. The run is then repeated, fully cached, against
live servers.
"""

import argparse
import json
from pathlib import Path

from benchmarks.interfaces import LDKP, live_servers
from benchmarks.measure import run_command, save
from ldkp.stages.outputs import MANIFEST


def working_seconds(store: Path) -> float:
    """The time in which at least one stage was running. A manifest is written as one ends."""
    spans = sorted(
        (path.stat().st_mtime - json.loads(path.read_bytes())["seconds"], path.stat().st_mtime)
        for path in store.glob(f"*/*/{MANIFEST}")
    )
    total = reached = 0.0
    for start, end in spans:
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="a home folder with no store yet")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the arguments of ldkp")
    options = parser.parse_args()
    if (options.home / "store").exists():
        parser.error(f"{options.home} has a store, so the run would not be cold")
    command, env = [*LDKP, *options.command], {"LDKP_HOME": str(options.home)}
    cold = run_command(command, env)
    print(cold.stdout)
    overhead = cold.seconds - working_seconds(options.home / "store")
    embedded = run_command(command, env)
    with live_servers(options.home):
        live = [run_command(command, env).seconds for _ in range(3)]
    figures = {"seconds": cold.seconds, "peak_mb": cold.peak_mb, "overhead_seconds": overhead}
    figures |= {"overhead_share": overhead / (cold.seconds - overhead)}
    figures |= {"cached_embedded_seconds": embedded.seconds, "cached_live_seconds": live}
    save("orchestration", figures)


if __name__ == "__main__":
    main()
