"""Time and peak memory of each command, flow and API call, on an input and on ten times as much."""

import argparse
import compileall
import csv
import gzip
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measure import run_command, save

LDKP = [sys.executable, "-m", "ldkp"]
SIZES = (30, 300)
Command = Sequence[str | Path]

API = "import ldkp, sys; list(ldkp.extract(sys.argv[1], method='yake'))"
YAKE_RUST = """
import json, sys, yake_rust
yake = yake_rust.Yake(language="en")
for paper in map(json.loads, open(sys.argv[1], encoding="utf-8")):
    parts = [paper["title"], paper["abstract"], *(part["text"] for part in paper["sections"])]
    yake.get_n_best("\\n\\n".join(parts), n=10)
"""
TITLE_RATIOS = """
import csv, sys
from rapidfuzz import fuzz, process
left, right = (
    [row["title"].lower() for row in csv.DictReader(open(path, encoding="utf-8"))]
    for path in sys.argv[1:]
)
process.cdist(left, right, scorer=fuzz.ratio, score_cutoff=80, workers=-1).argmax(1)
"""


@contextmanager
def live_servers(home: Path, code: Mapping[str, str] = {}) -> Iterator[float]:
    """`ldkp up` on free ports. Gives the seconds that it took to start."""
    start = time.perf_counter()
    command = [*LDKP, "up", "--prefect-port", "0", "--mlflow-port", "0"]
    env = {**os.environ, **code, "LDKP_HOME": str(home)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as up:
        try:
            assert up.stdout and up.stdout.readline()
            yield time.perf_counter() - start
        finally:
            up.send_signal(signal.SIGINT)


def _inputs(data: Path, folder: Path, papers: int) -> None:
    """Papers that no setting was tuned on, and bibliographies in the same proportion."""
    folder.mkdir()
    with gzip.open(data / "papers/krapivin-train.jsonl.gz") as lines:
        for name in ("test", "train"):
            (folder / f"{name}.jsonl").write_bytes(b"".join(islice(lines, papers)))
    for name in ("DBLP2", "ACM"):
        text = (data / f"title-matching/{name}.csv").read_text(encoding="latin-1")
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows(islice(csv.reader(text.splitlines()), 7 * papers))
    with (data / "join/kp20k/kp20k_training.json").open("rb") as lines:
        (folder / "records.jsonl").write_bytes(b"".join(islice(lines, 10 * papers)))


def _commands(data: Path, folder: Path) -> dict[str, Command]:
    test, train, python = folder / "test.jsonl", folder / "train.jsonl", sys.executable
    tables = [folder / "DBLP2.csv", folder / "ACM.csv"]
    raw = ["--papers", data / "join/s2orc", "--keyphrases", folder / "records.jsonl"]
    benchmark = [*LDKP, "benchmark", "--corpus", test, "--train", train]
    cheap = ["--method", "yake", "kpminer", "ranker"]
    predictions = folder / "batch/predictions.jsonl"
    return {
        "peer: yake-rust script": [python, "-c", YAKE_RUST, test],
        "api: extract, yake": [python, "-c", API, test],
        "extract, yake": [*LDKP, "extract", test, "--method", "yake", "--jsonl"],
        "batch, yake": [*LDKP, "batch", test, "--method", "yake", "--out", folder / "batch"],
        "score": [*LDKP, "score", "--references", test, "--predictions", predictions],
        "peer: rapidfuzz script": [python, "-c", TITLE_RATIOS, *tables],
        "match": [*LDKP, "match", *tables],
        "build": [*LDKP, "build", *raw, "--out", folder / "corpus"],
        "train, ranker": [
            *LDKP,
            "train",
            "--method=ranker",
            "--train",
            train,
            "--out",
            folder / "m",
        ],
        "extract, ranker": [*LDKP, "extract", test, "--model", folder / "m", "--jsonl"],
        "benchmark, three methods": [*benchmark, *cheap],
        "compare": [*LDKP, "compare", "yake", "kpminer"],
        "benchmark, cached": [*benchmark, *cheap],
        "sweep, two sizes": [*LDKP, "sweep", *benchmark[4:], "--method=kea", "--sizes", "10", "20"],
        "run, two methods": [*LDKP, "run", "--corpus", folder / "corpus", *cheap[:3]],
    }


def _measure(data: Path, code: dict[str, str]) -> dict[str, Any]:
    """`code` is the environment that chooses which ldkp runs."""
    figures: dict[str, Any] = {"help": {"seconds": run_command([*LDKP, "--help"], code).seconds}}
    with TemporaryDirectory() as scratch:
        with live_servers(Path(scratch, "home"), code) as start:
            figures["up"] = {"seconds": start}
            for papers in SIZES:
                _inputs(data, folder := Path(scratch, str(papers)), papers)
                env = code | {"LDKP_HOME": f"{scratch}/home", "LDKP_STORE": str(folder / "store")}
                env["MLFLOW_EXPERIMENT_NAME"] = f"{papers} papers"
                for name, command in _commands(data, folder).items():
                    used = run_command(command, env)
                    row = {"seconds": used.seconds, "peak_mb": used.peak_mb}
                    figures.setdefault(name, {})[f"{papers} papers"] = row
        demo = run_command([*LDKP, "run"], code | {"LDKP_HOME": f"{scratch}/empty"})
    return figures | {"demo": {"seconds": demo.seconds}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--beside", metavar="COMMIT", help="also time ldkp as it was then")
    options = parser.parse_args()
    # Both sides start from bytecode, even where Python is told to write none.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    if options.beside:
        with TemporaryDirectory() as then:
            archive = subprocess.check_output(["git", "archive", options.beside])
            subprocess.run(["tar", "-xC", then], input=archive, check=True)
            compileall.compile_dir(then, quiet=1)
            save(
                "interfaces-before",
                {"commit": options.beside} | _measure(options.data, {"PYTHONPATH": f"{then}/src"}),
            )
    save("interfaces", _measure(options.data, {}))


if __name__ == "__main__":
    main()
