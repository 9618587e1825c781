"""A tagger's prediction on the CPU: this tree against another commit, on the same papers.

python -m benchmarks.prediction MODEL_DIR COMMIT --corpus FILE PAPERS [--corpus ...]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measure import run_command, save

ROOT = Path(__file__).parents[1]
# Only the public API, which both sides have. One paper first, so that loading is not counted.
WORK = """
import json, sys, time, ldkp
model, corpus, count = sys.argv[1:]
first, *papers = ldkp.read(corpus, limit=int(count) + 1)
options = {"model": model, "top": 50, "settings": {"device": "cpu"}}
list(ldkp.extract(first, **options))
wall, cpu = time.perf_counter(), time.process_time()
found = list(ldkp.extract(papers, **options))
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
found = [[(each.phrase, each.score) for each in own.keyphrases] for own in found]
print(json.dumps({"wall_seconds": wall, "cpu_seconds": cpu, "found": found, "from": ldkp.__file__}))
"""


def predict(tree: Path, threads: int, *arguments: str) -> dict[str, Any]:
    environment = {"PYTHONPATH": str(tree / "src"), "OMP_NUM_THREADS": str(threads)}
    usage = run_command([sys.executable, "-c", WORK, *arguments], environment)
    result = json.loads(usage.stdout)
    if not Path(result["from"]).is_relative_to(tree):
        sys.exit(f"{result['from']} was measured in place of {tree}")
    return result | {"peak_mb": usage.peak_mb}


def compare(other: Path, repeats: int, threads: int, *arguments: str) -> dict[str, Any]:
    runs: dict[str, list[dict[str, Any]]] = {"before": [], "now": []}
    sides = [("before", other), ("now", ROOT)]
    for _ in range(repeats):
        for side, tree in sides:
            runs[side].append(predict(tree, threads, *arguments))
        # Each goes first in turn, so that a machine that grows busier favours neither.
        sides.reverse()
    figures: dict[str, Any] = {}
    for name in ("cpu_seconds", "wall_seconds", "peak_mb"):
        values = {side: [run[name] for run in own] for side, own in runs.items()}
        figures[name] = {side: [min(own), median(own), max(own)] for side, own in values.items()}
    pairs = zip(runs["before"][0]["found"], runs["now"][0]["found"], strict=True)
    return figures | {"papers_with_the_same_phrases_and_scores": sum(a == b for a, b in pairs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("commit")
    parser.add_argument("--corpus", nargs=2, action="append", required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    figures = {"each_list": "least, median, most"}
    with TemporaryDirectory() as other:
        archive = subprocess.check_output(["git", "archive", options.commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", other], input=archive, check=True)
        for corpus, papers in options.corpus:
            title = f"{papers} of {Path(corpus).name}, {options.threads} threads"
            arguments = (options.repeats, options.threads, options.model, corpus, papers)
            figures[title] = {"against": options.commit, "repeats": options.repeats}
            figures[title] |= compare(Path(other), *arguments)
    save("prediction", figures)


if __name__ == "__main__":
    main()
