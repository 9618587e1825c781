"""The corpus builder: accuracy of matching, and the speed of matching, scanning and tagging.

python -m benchmarks.corpus accuracy|tagging|rates DATA
python -m benchmarks.corpus matching|scanning SCRATCH [--size N]
"""

import argparse
import csv
import gzip
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from isal import igzip

from benchmarks import corpus_input
from benchmarks.measure import best_seconds, run_command, save
from ldkp.build.building import split_corpus, tag_corpus
from ldkp.build.inputs import PaperShard, check_inputs
from ldkp.build.links import Part, read_links
from ldkp.build.mapping import map_corpus
from ldkp.build.matching.bibliographies import match_bibliographies
from ldkp.build.shards import WANTED, write_bodies, write_entries
from ldkp.build.tables import PAPERS
from ldkp.build.tagged import token_columns
from ldkp.build.tagging import tag
from ldkp.corpora.finding import find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.documents import Document
from ldkp.readers.papers import Metadata, Parse
from ldkp.readers.scanning import IdSet
from ldkp.settings.loading import profile_settings
from ldkp.settings.root import Settings
from ldkp.stages.outputs import Output, open_output
from ldkp.stages.sources import find_sources
from ldkp.stages.workspace import Workspace

_MAP = """
import sys
from ldkp.build.inputs import check_inputs
from ldkp.build.mapping import map_corpus
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
inputs = check_inputs([sys.argv[1] + "/s2orc"], [sys.argv[1] + "/oagkx"], Settings())
print(map_corpus(inputs, Settings(), Workspace(sys.argv[2])).location)
"""


def accuracy(data: Path) -> dict[str, Any]:
    answers = _csv(data / "join/answers.csv")
    pairs = {
        (row["idDBLP"], row["idACM"])
        for row in _csv(data / "title-matching/DBLP-ACM_perfectMapping.csv")
    }
    figures = {}
    for profile in ("cpu", "paper"):
        settings = profile_settings(profile, {"encoding": "utf-8"})
        rule = settings.corpus.matching
        for records in ("kp20k", "oagkx"):
            inputs = check_inputs(
                [str(data / "join/s2orc")], [str(data / "join" / records)], settings
            )
            with tempfile.TemporaryDirectory() as store:
                matches = _matches(map_corpus(inputs, settings, Workspace(store, 1)))
                rows = pq.read_table(matches.path("matches.parquet")).to_pylist()
            true = {
                (row[f"{records}_title"], row["paper_id"]) for row in answers if row["paper_id"]
            }
            figures[f"{records}/{rule}"] = _scores(
                {(row["record_title"], row["paper_id"]) for row in rows}, true
            )
        sides = (str(data / "title-matching" / name) for name in ("DBLP2.csv", "ACM.csv"))
        found = match_bibliographies(*sides, profile_settings(profile, {"encoding": "latin-1"}))
        figures[f"dblp-acm/{rule}"] = _scores({match[:2] for match in found}, pairs)
    return figures


def matching(scratch: Path, papers: int) -> dict[str, Any]:
    folder = scratch / f"join-{papers}"
    if not folder.exists():
        corpus_input.write_join(folder, papers)
    with tempfile.TemporaryDirectory(dir=scratch) as store:
        usage = run_command([sys.executable, "-c", _MAP, folder, store])
        matches = _matches(open_output(usage.stdout.strip()))
        found = pq.read_table(
            sorted(matches.path().glob("matched-*")), columns=["id", "cell"]
        ).to_pylist()
    right = sum(row["cell"].startswith(f'["paper {row["id"]} ') for row in found)
    start = time.perf_counter()
    equal = _plain_join(folder)
    plain = time.perf_counter() - start
    partnered = papers * corpus_input.PARTNERED
    return {
        "records": 2 * papers,
        "seconds": usage.seconds,
        "peak_mb": usage.peak_mb,
        "recall": right / partnered,
        "wrong": len(found) - right,
        "plain_equal_join": {
            "seconds": plain,
            "recall": equal[True] / partnered,
            "wrong": equal[False],
        },
    }


def _plain_join(folder: Path) -> Counter[bool]:
    """The paper's rule as a Python dictionary, with nothing written."""
    titles: dict[str, str | None] = {}
    for path in folder.glob("s2orc/metadata*"):
        with gzip.open(path) as lines:
            for row in map(json.loads, lines):
                title = row["title"].lower()
                titles[title] = None if title in titles else row["paper_id"]
    rows = (
        json.loads(line)
        for path in folder.glob("oagkx/*")
        for line in path.read_bytes().splitlines()
    )
    found = ((titles.get(row["title"]), row["keywords"]) for row in rows)
    return Counter(keywords.startswith(f"paper {id} ") for id, keywords in found if id)


def scanning(scratch: Path, papers: int) -> dict[str, Any]:
    path = scratch / f"parses-{papers}.jsonl.gz"
    if not path.exists():
        corpus_input.write_parses(path, papers)

    def decompress(opener: Callable[..., Any]) -> int:
        with opener(path) as file:
            return sum(map(len, iter(partial(file.read, 1 << 18), b"")))

    megabytes = decompress(igzip.open) / 1e6
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        IdSet.of(map(str, range(0, papers, 100))).save(Path(folder, WANTED))
        wanted = Part(Output(folder, ""), WANTED, "")
        shard = PaperShard(Parse.name, tuple(find_sources([str(path)])))
        assert write_bodies(Path(folder), shard, wanted)["rows_out"] == papers // 100
        speeds = {
            "ldkp": megabytes / best_seconds(lambda: write_bodies(Path(folder), shard, wanted)),
            "isal": megabytes / best_seconds(lambda: decompress(igzip.open)),
            "zlib": megabytes / best_seconds(lambda: decompress(gzip.open), 1),
        }
    ratios = {f"ratio_to_{name}": speeds["ldkp"] / speeds[name] for name in ("isal", "zlib")}
    return {"megabytes": megabytes, "mb_per_second": speeds, **ratios}


def tagging(data: Path, papers: int) -> dict[str, Any]:
    corpus = find_corpus(str(data / "papers/krapivin-train.jsonl.gz"))
    documents = list(read_documents(corpus, Counter()))[:papers]

    def ours() -> None:
        for start in range(0, papers, PAPERS):
            batch = documents[start : start + PAPERS]
            token_columns(batch, [tag(document) for document in batch])

    def loop(first_token_first: bool) -> None:
        for document in documents:
            _plain_tags(document, first_token_first)

    speeds = {
        "ldkp": papers / best_seconds(ours),
        "plain_loop": papers / best_seconds(partial(loop, False), 2),
        "first_token_loop": papers / best_seconds(partial(loop, True)),
    }
    ratios = {f"ratio_to_{name}": speeds["ldkp"] / speeds[name] for name in list(speeds)[1:]}
    return {"papers_per_second": speeds, **ratios}


def rates(data: Path) -> dict[str, Any]:
    """What the other steps cost on one core, on real files: the basis of estimates."""
    inputs = check_inputs([str(data / "join/s2orc")], [str(data / "join/kp20k")], Settings())
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder, 1)
        mapped = map_corpus(inputs, Settings(), workspace)
        start = time.perf_counter()
        built = split_corpus(tag_corpus(mapped, Settings(), workspace), Settings(), workspace)
        finishing = time.perf_counter() - start
        path = Path(folder, "metadata.jsonl.gz")
        path.write_bytes(
            igzip.compress(100 * (data / "formats/s2orc-2020/metadata_sample.jsonl").read_bytes())
        )
        shard = PaperShard(Metadata.name, tuple(find_sources([str(path)])))
        listing = best_seconds(lambda: write_entries(Path(folder), shard, False, None))
    return {
        "metadata_rows_per_second": 100_000 / listing,
        "papers_tagged_and_split_per_second": built.counts["rows_out"] / finishing,
    }


def _plain_tags(document: Document, first_token_first: bool) -> list[str]:
    """Exact matches only. The quicker variant looks at one token before it takes a slice."""
    tokens = document.text.split()
    tags = ["O"] * len(tokens)
    for words in map(str.split, document.keyphrases):
        size, first = len(words), words[0]
        if first_token_first:
            found = [
                at
                for at, token in enumerate(tokens)
                if token == first and tokens[at : at + size] == words
            ]
        else:
            found = [at for at in range(len(tokens)) if tokens[at : at + size] == words]
        for at in found:
            tags[at : at + size] = ["B"] + ["I"] * (size - 1)
    return tags


def _matches(mapped: Output) -> Output:
    return read_links(mapped, "map")[0]["matches"][0]


def _csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _scores(found: set[tuple[str, str]], true: set[tuple[str, str]]) -> dict[str, float]:
    right = len(found & true)
    return {
        "precision": right / len(found),
        "recall": right / len(true),
        "wrong": len(found) - right,
    }


def main() -> None:
    unsized = {"accuracy": accuracy, "rates": rates}
    sized = {
        "matching": (matching, 1_000_000),
        "scanning": (scanning, 20_000),
        "tagging": (tagging, 1_480),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*unsized, *sized])
    parser.add_argument(
        "folder", type=Path, help="the research data, or where generated input is kept"
    )
    parser.add_argument("--size", type=int, help="papers in the larger of the two runs")
    arguments = parser.parse_args()
    if arguments.part in unsized:
        save("corpus", {arguments.part: unsized[arguments.part](arguments.folder)})
        return
    measure, size = sized[arguments.part]
    arguments.folder.mkdir(exist_ok=True)
    sizes = (arguments.size or size) // 10, arguments.size or size
    save("corpus", {arguments.part: {str(size): measure(arguments.folder, size) for size in sizes}})


if __name__ == "__main__":
    main()
