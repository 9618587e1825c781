"""The speed and memory of the classical methods, beside pke, textacy and two peers in Rust."""

import argparse
import gc
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.agreement import COUNTS, PKE_METHODS, TRAIN, overlap, papers_file, predictors
from benchmarks.measure import run_command, save
from ldkp.corpora.preparation import prepare
from ldkp.documents import Document, Section
from ldkp.methods.analysis import parts_of_speech
from ldkp.methods.analysis.arrays import analyse, analyse_afresh
from ldkp.methods.analysis.spacy_model import model_folder
from ldkp.methods.analysis.tokens import describe, token_stem
from ldkp.methods.hashes import stem_hash
from ldkp.methods.models import load_extractor
from ldkp.methods.protocol import Extractor
from ldkp.scoring.scores import score_corpus
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
from ldkp.text.stemmer import stem

LDKP = Path(sys.executable).with_name("ldkp")
ENGINES = ("ldkp", "pke")
TOP = 10


def papers(data: Path, number: int | None = None) -> list[Document]:
    return list(islice(prepare([papers_file(data, "krapivin-test")], Workspace()), number))


def milliseconds(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    """The mean CPU time for an item."""
    # Or pke, which makes many objects, would pay for searching the other libraries for garbage.
    gc.collect()
    gc.freeze()
    start = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - start) / len(items) * 1000


def extracting(extractor: Extractor) -> Callable[[Document], object]:
    return lambda paper: extractor.extract(paper, TOP)


def _parsed(documents: Iterable[Document]) -> None:
    for analysis in map(analyse, documents):
        (
            parts_of_speech.parts_of_speech(analysis),
            analysis.hashes,
            analysis.sentence_ids,
            analysis.sizes,
        )


def methods(data: Path) -> dict[str, Any]:
    """Milliseconds a paper after the parse, under each engine."""
    sample, figures = papers(data, 10), {}
    for name, entrant in predictors(data, Settings(), Workspace()).items():
        _parsed(sample)
        figures[name] = {}
        for engine in ENGINES:
            extract = extracting(load_extractor(name, entrant.model, Settings(engine=engine)))
            extract(Document("warm-up", sample[0].abstract))
            figures[name][engine] = milliseconds(extract, sample * (5 if engine == "ldkp" else 1))
    figures["all"] = {key: sum(figures[name][key] for name in PKE_METHODS) for key in ENGINES}
    return {name: row | {"ratio": row["pke"] / row["ldkp"]} for name, row in figures.items()}


def _from_raw_text(method: str, sample: list[Document]) -> float:
    """No text has been seen before, and neither has any word."""
    extractor = load_extractor(method, None, Settings())
    for cache in (describe, token_stem, stem, stem_hash):
        cache.cache_clear()
    mark = f"\n\n{time.time_ns()}"
    texts = [Document(each.id, sections=(Section("", each.text + mark),)) for each in sample]
    return milliseconds(extracting(extractor), texts)


def peers(data: Path) -> dict[str, Any]:
    """Milliseconds a paper from raw text."""
    import rapid_textrank as rapid
    import spacy
    from yake_rust import Yake

    hundred = papers(data, 100)
    sample, texts = hundred[:30], [paper.text for paper in hundred]
    yake = Yake(language="en")
    rust = milliseconds(lambda text: yake.get_n_best(text, n=TOP), texts)
    figures: dict[str, Any] = {"yake": {"ldkp": _from_raw_text("yake", hundred), "yake-rust": rust}}
    parts_of_speech.tag(analyse(sample[0]))
    nlp = spacy.load(model_folder(), exclude=["parser", "ner", "lemmatizer"])
    figures["parse"] = {
        "tokens": milliseconds(analyse_afresh, sample),
        "ldkp": milliseconds(lambda paper: parts_of_speech.tag(analyse_afresh(paper)), sample),
        "spacy": milliseconds(nlp, texts[: len(sample)]),
    }
    for name, peer in {
        "textrank": rapid.BaseTextRank,
        "singlerank": rapid.SingleRank,
        "positionrank": rapid.PositionRank,
        "multipartiterank": rapid.MultipartiteRank,
    }.items():
        raw = _from_raw_text(name, sample)
        _parsed(sample)
        figures[name] = {
            "with_parse": raw,
            "after_parse": milliseconds(extracting(load_extractor(name, None, Settings())), sample),
            "rapid-textrank": milliseconds(peer(top_n=TOP).extract_keywords, texts[: len(sample)]),
        }
    return figures


def sgrank(data: Path) -> dict[str, Any]:
    """Agreement with textacy, and milliseconds a paper after the parse."""
    whole = papers(data)
    cut = [Section("", " ".join(paper.text.split(" ")[:1500])) for paper in whole[:10]]
    samples = {
        "shortened": [Document("", sections=(section,)) for section in cut],
        "whole": [paper for paper in whole if 4000 < len(paper.text.split()) < 5000][:3],
    }
    figures = {}
    for name, sample in samples.items():
        _parsed(sample)
        (ours, own), (theirs, textacy) = (_sgrank(sample, engine) for engine in ENGINES)
        figures[name] = {
            "papers": len(sample),
            "top_ten_percent": 100 * mean(map(overlap, ours, theirs)),
            "ldkp": own,
            "textacy": textacy,
            "ratio": textacy / own,
        }
    return figures


def _sgrank(sample: list[Document], engine: str) -> tuple[list[Any], float]:
    extract, found = extracting(load_extractor("sgrank", None, Settings(engine=engine))), []
    return found, milliseconds(lambda paper: found.append(extract(paper)), sample)


def command(data: Path) -> dict[str, Any]:
    """Seconds for a cold `ldkp benchmark` of 300 papers on every core, fitting included."""
    corpora = ["--corpus", papers_file(data, "krapivin-test"), "--train", papers_file(data, TRAIN)]
    figures = {}
    for engine in ENGINES:
        with TemporaryDirectory(prefix=f"ldkp-{engine}-") as home:
            # Only the download of spaCy's model is left out.
            Path(home, "cache").mkdir()
            Path(home, "cache", "spacy").symlink_to(model_folder().parents[1])
            usage = run_command(
                [LDKP, "benchmark", *corpora, "--engine", engine, "--method", *PKE_METHODS],
                {"LDKP_HOME": home},
            )
        figures[engine] = {"seconds": usage.seconds, "peak_mb": usage.peak_mb}
    return figures | {"ratio": figures["pke"]["seconds"] / figures["ldkp"]["seconds"]}


def _children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def lengths(data: Path) -> dict[str, Any]:
    """CPU seconds and peak megabytes of `ldkp extract` on papers joined into one text."""
    words = " ".join(paper.text for paper in papers(data)).split(" ")
    figures: dict[str, Any] = {}
    for size in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            text = Path(folder, "book.txt")
            text.write_text(" ".join(words[:size]), encoding="utf-8")
            # The first method that needs tags computes them, and the others find them cached.
            for method in ("kpminer", "yake", "singlerank", "multipartiterank", "sgrank"):
                before = _children_seconds()
                extract = [LDKP, "extract", text, "--method", method]
                peak = run_command(extract, {"OMP_NUM_THREADS": "1"}).peak_mb
                figures.setdefault(method, {})[size] = [_children_seconds() - before, peak]
    return figures


def lone(data: Path) -> dict[str, Any]:
    """KP-Miner's F1 at 5 and 10 when each paper comes alone, with no counts."""
    extract, figures = load_extractor("kpminer", None, Settings()).extract, {}
    for name in COUNTS:
        corpus = prepare([papers_file(data, name)], Workspace())
        metrics = score_corpus((paper, extract(paper, TOP)) for paper in corpus).metrics()
        figures[name] = [100 * metrics[f"all/f1_at_{k}"] for k in (5, 10)]
    return figures


def main() -> None:
    parts = {part.__name__: part for part in (methods, peers, sgrank, lengths, lone, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with TemporaryDirectory() as home, threadpool_limits(1):
        os.environ["LDKP_HOME"] = home
        for name in arguments.parts:
            save("classical", {name: parts[name](arguments.data)})


if __name__ == "__main__":
    main()
