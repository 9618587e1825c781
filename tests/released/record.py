"""Record what a release stores: `python -m tests.released.record COMMIT FORMAT_VERSION`.

The release's own code builds the synthetic sample, trains a model of each kind and benchmarks
them. Its home folder, corpus, models and predictions go into `version-N.tar.xz`, beside this file.
"""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

# MLflow stores absolute paths. Tests put their own folder in this one's place.
RECORDED_IN = Path("/tmp/ldkp-released")
MODELS = {
    "counts": ["tfidf"],
    "topics": ["topicalpagerank", "--set", "classical.topics.count=8"],
    "classifier": ["kea"],
    "longformer": ["longformer"],
    "ranker": ["ranker", "--set", "ranker.trees=40"],
    "fused": ["ranker", "--set", "ranker.trees=40", "--set", "tagger=models/longformer"],
}
# Processors with and without bf16 then agree.
SETTINGS = ["--profile", "demo", "--set", "neural.precision=fp32"]


def rewrite(database, old, new):
    """Replace a text in every column of an SQLite database."""
    with closing(sqlite3.connect(database)) as connection:
        script = "\n".join(connection.iterdump())
    database.unlink()
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script.replace(old, new))


def record(commit, version):
    code = RECORDED_IN / "code"
    code.mkdir(parents=True)
    source = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], input=source, cwd=code, check=True)
    env = os.environ | {"PYTHONPATH": str(code / "src"), "LDKP_HOME": str(RECORDED_IN / "home")}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=RECORDED_IN, env=env)

    def ldkp(*arguments):
        return python("-m", "ldkp", *arguments)

    python("-c", "from ldkp.corpus.sample import write_sample; write_sample('raw')")
    ldkp("build", "--papers", "raw/s2orc", "--keyphrases", "raw/kp20k", "--out", "corpus")
    (RECORDED_IN / "predictions").mkdir()
    for kind, method in MODELS.items():
        model = f"models/{kind}"
        ldkp("train", "--train", "corpus", "--out", model, *SETTINGS, "--method", *method)
        phrases = ldkp("extract", "corpus", "--model", model, "--jsonl", "--top", "5", *SETTINGS)
        (RECORDED_IN / f"predictions/{kind}.jsonl").write_bytes(phrases)
    models = [f"models/{kind}" for kind in MODELS]
    table = ldkp("benchmark", "--corpus", "corpus", "--method", "yake", "--model", *models)
    (RECORDED_IN / "benchmark.txt").write_bytes(table)
    (RECORDED_IN / "compare.txt").write_bytes(ldkp("compare", "benchmark corpus"))

    rewrite(RECORDED_IN / "home/mlflow/mlflow.db", f"'{socket.gethostname()}'", "'recorder'")
    for folder in ("code", "home/cache", "home/logs"):
        shutil.rmtree(RECORDED_IN / folder)
    with tarfile.open(
        Path(__file__).with_name(f"version-{version}.tar.xz"), "w:xz", preset=9
    ) as tar:
        tar.add(RECORDED_IN, ".")
    shutil.rmtree(RECORDED_IN)


if __name__ == "__main__":
    record(*sys.argv[1:])
