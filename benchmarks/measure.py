"""Timing, peak memory and result files, shared by the benchmarks."""

import json
import os
import platform
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"


@dataclass(frozen=True)
class Usage:
    seconds: float
    # Of the command and all its child processes together.
    peak_mb: float
    stdout: str


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_command(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Usage:
    """Run a command that must succeed. Memory is sampled ten times a second."""
    import psutil

    start = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)), env=os.environ | dict(env or {}), stdout=subprocess.PIPE, text=True
    )
    peak, ended = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    stdout = process.communicate()[0]
    seconds = time.perf_counter() - start
    ended.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(seconds, peak / 1e6, stdout)


def save(name: str, figures: Mapping[str, Any]) -> None:
    """Print figures, and keep them in `results/NAME.json` beside those that were not measured."""
    path = RESULTS / f"{name}.json"
    earlier = json.loads(path.read_text()) if path.exists() else {}
    machine = {"cores": os.cpu_count(), "platform": platform.machine()}
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))
    RESULTS.mkdir(exist_ok=True)
    path.write_text(json.dumps(earlier | {"machine": machine} | rounded, indent=1) + "\n")
    print(json.dumps(rounded, indent=1))
