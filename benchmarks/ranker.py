"""The ranker's accuracy, ablation, speed and memory. `docs/ranker.md` has the commands."""

import argparse
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from threadpoolctl import threadpool_limits

from benchmarks.agreement import papers_file
from benchmarks.classical import LDKP, extracting, milliseconds, papers
from benchmarks.measure import run_command, save
from ldkp.corpora.overlap import Known, leave_out, overlap
from ldkp.corpora.preparation import prepare
from ldkp.documents import Document, Prediction, Section
from ldkp.methods.checkpoints import Checkpoints
from ldkp.methods.logistic import logits
from ldkp.methods.models import SEEN, Model, load_extractor, open_model
from ldkp.methods.prediction import predict_one
from ldkp.methods.protocol import Extractor, TrainingData
from ldkp.methods.ranker import examples, fusion
from ldkp.methods.ranker.boosting import Boosting
from ldkp.methods.ranker.extractor import Ranker
from ldkp.methods.ranker.groundwork import plan
from ldkp.methods.ranker.perceptron import fit_perceptron
from ldkp.methods.training import fit
from ldkp.scoring.scores import score_corpus
from ldkp.scoring.significance import intervals
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
from ldkp.text.words import phrase_key, reference_keys

TEST_SETS = ("krapivin-test", "semeval2010-test", "nus-test")
SHOWN = ("present/f1_at_5", "present/f1_at_10", "all/f1_at_5", "all/f1_at_10", "all/f1_at_m")
Figures = dict[str, Any]


def plain(paper: Document) -> Document:
    """The paper as one line of text."""
    return Document(paper.id, sections=(Section("", " ".join(paper.text.split())),))


def _predict(extractor: Extractor, documents: Iterable[Document]) -> list[Prediction]:
    return [predict_one(extractor, document, 50) for document in documents]


def _scores(documents: Sequence[Document], predictions: Sequence[Prediction]) -> Figures:
    """In percent: the mean, and its 95% interval."""
    scores = score_corpus(zip(documents, predictions, strict=True))
    means, bounds = scores.metrics("padded"), intervals(scores.columns("padded"))
    shown = {n: [100 * x for x in (means[n], *bounds[n])] for n in SHOWN if n in means}
    return {"papers": len(documents), "failed": means["failed"], **shown}


def _calibration(documents: Sequence[Document], predictions: Sequence[Prediction]) -> Figures:
    """By band of probability: the phrases, their mean probability, and the share that are right."""
    pairs = np.array([
        (keyphrase.score, phrase_key(keyphrase.phrase) in right)
        for document, prediction in zip(documents, predictions, strict=True)
        for right in [{key for keys in reference_keys(document) for key in keys}]
        for keyphrase in prediction.keyphrases
    ])  # fmt: skip
    edges = [0, 0.05, 0.1, 0.2, 0.4, 0.6]
    bands = np.digitize(pairs[:, 0], edges) - 1
    return {
        f"from {edges[band]}": [int((bands == band).sum()), *pairs[bands == band].mean(axis=0)]
        for band in np.unique(bands)
    }


def accuracy(data: Path, model: Model) -> Figures:
    extractor, workspace, figures = Ranker.load(model.path), Workspace(), {}
    deaf = replace(extractor.description, fusion=fusion.ALONE)
    alone = replace(extractor, tagger=None, description=deaf)
    for name in TEST_SETS:
        corpus = prepare([papers_file(data, name)], workspace)
        seen = overlap(corpus, [Known(model.output, SEEN)], workspace)
        documents = list(leave_out(corpus, seen, workspace))
        predictions = _predict(extractor, documents)
        figures[name] = _scores(documents, predictions)
        figures[name]["calibration"] = _calibration(documents, predictions)
        if extractor.tagger:
            figures[name]["gain"] = _gain(documents, predictions, _predict(alone, documents))
    return figures


def _gain(documents: Sequence[Document], *predictions: Sequence[Prediction]) -> Figures:
    """The first predictions' scores less the second's, with paired 95% intervals."""
    first, second = (
        score_corpus(zip(documents, some, strict=True)).columns("padded") for some in predictions
    )
    gains = {n: 100 * (np.array(first[n], float) - np.array(second[n], float)) for n in SHOWN}
    bounds = intervals({name: gain.tolist() for name, gain in gains.items()})
    return {name: [np.nanmean(gain), *bounds[name]] for name, gain in gains.items()}


def robustness(data: Path, model: Model) -> Figures:
    """Against KP-Miner, away from computer science and with no structure."""
    workspace, settings = Workspace(), Settings()
    train = TrainingData(prepare([papers_file(data, "krapivin-train")], workspace, "train"))
    counts = fit("kpminer", train, settings, workspace)
    extractors = {
        "ranker": load_extractor("ranker", model, settings),
        "kpminer": load_extractor("kpminer", counts, settings),
    }
    jats = prepare([str(data / "formats" / "jats")], workspace)
    articles, test = [paper for paper in jats if paper.keyphrases], papers(data)
    figures = {}
    for name, documents, shown in (
        ("jats", articles, articles),
        ("jats, plain", articles, list(map(plain, articles))),
        ("krapivin-test, plain", test, list(map(plain, test))),
    ):
        found = {method: _predict(extractor, shown) for method, extractor in extractors.items()}
        figures[name] = {method: _scores(documents, found[method]) for method in found}
    return figures


def ablation(data: Path, model: Model) -> Figures:
    """F1@5 by cross-validation on krapivin-train, for the trees, and its change for the rest."""
    workspace, own = Workspace(), Settings().ranker
    corpus = prepare([papers_file(data, "krapivin-train")], workspace, "train")
    groundwork = plan(TrainingData(corpus), Settings(), workspace).inputs["groundwork"]
    listed = examples.load(groundwork.train, "shortlists")
    folds = groundwork.row_folds(listed)
    sizes = {examples.identity(paper): len(reference_keys(paper)) for paper in corpus}
    references = np.array([sizes[paper] for paper in listed.identities.tolist()])
    monitor = Checkpoints(workspace.store, "ablation")
    monitor.restore()

    def f1(scores: np.ndarray) -> list[float]:
        starts = np.cumsum(listed.sizes)[:-1]
        ranked = zip(np.split(scores, starts), np.split(listed.labels, starts), strict=True)
        hits = np.array([labels[np.argsort(-own)[:5]].sum() for own, labels in ranked])
        return (200 * hits / (5 + references)).tolist()

    groups = [name.partition("/")[0] for name in listed.names.tolist()]

    def without(group: str = "") -> np.ndarray:
        denied = replace(listed, rows=listed.rows * (np.array(groups) != group))
        return Boosting(0, 1).trial(denied, folds, own.learning_rate, own.trees, monitor)[1]

    whole = without()
    network = fit_perceptron(listed.rows, listed.labels, listed.weights, folds, 0)[1]
    others = {
        "screen alone": listed.columns()["rivals/score"],
        "networks alone": network,
        "trees and networks": logits(fusion.ALONE, {"trees": whole, "network": network}),
        **{f"trees without {group}": without(group) for group in dict.fromkeys(groups)},
    }
    columns = {"trees": f1(whole)}
    columns |= {name: np.subtract(f1(one), f1(whole)).tolist() for name, one in others.items()}
    figures = {name: [np.mean(columns[name]), *ends] for name, ends in intervals(columns).items()}
    monitor.discard()
    return figures


def speed(data: Path, model: Model) -> Figures:
    """CPU milliseconds a paper from raw text, each paper new, and seconds for one command."""
    from yake_rust import Yake

    texts = [replace(plain(paper), sections=(Section("", paper.text),)) for paper in papers(data)]
    yake, extract = Yake(language="en"), extracting(load_extractor("ranker", model, Settings()))
    # In turns, so that both meet the same state of the machine.
    turns = [texts[start : start + 25] for start in range(0, 100, 25)]
    works = (lambda paper: yake.get_n_best(paper.text, n=10), extract)
    peer, own = np.mean([[milliseconds(work, turn) for work in works] for turn in turns], axis=0)
    longer = {
        f"{len(some)} papers as one": milliseconds(extract, [plain(_joined(some))])
        for some in (texts[100:110], texts[110:210])
    }
    with TemporaryDirectory() as folder:
        file = Path(folder, "paper.txt")
        file.write_text(texts[0].text, encoding="utf-8")
        command = [LDKP, "extract", file, "--model", model.path]
        seconds = min(run_command(command).seconds for _ in range(3))
    return {"ranker": own, "yake-rust": peer, "ratio": peer / own, **longer, "command": seconds}


def _joined(documents: Sequence[Document]) -> Document:
    return Document("joined", sections=tuple(part for one in documents for part in one.sections))


def _train(*options: str | Path) -> Figures:
    with TemporaryDirectory() as folder:
        command = [LDKP, "train", "--method", "ranker", "--out", Path(folder, "model"), *options]
        usage = run_command(command, {"LDKP_HOME": folder})
    return {"seconds": usage.seconds, "peak_mb": usage.peak_mb}


def training(data: Path, model: Model) -> Figures:
    """`ldkp train` on krapivin-train, with nothing cached."""
    train, validation = (papers_file(data, f"krapivin-{name}") for name in ("train", "validation"))
    return _train("--train", train, "--validation", validation)


def scale(data: Path, model: Model) -> Figures:
    """Short papers of shuffled real words, with limits that both sizes of corpus reach."""
    words = [word for paper in papers(data) for word in paper.text.split()]
    limits = ("example_papers=200", "neighbour_papers=1000", "table_rows=5000", "trees=50")
    options = [word for limit in limits for word in ("--set", f"ranker.{limit}")]
    draw, figures = random.Random(0), {}
    for size in (2000, 20_000):
        with TemporaryDirectory() as folder:
            file = Path(folder, "papers.jsonl")
            with file.open("wb") as lines:
                for number in range(size):
                    text = draw.choices(words, k=200)
                    longest = sorted(text, key=len)[-3:]
                    row = {"id": str(number), "text": " ".join(text), "keyphrases": longest}
                    lines.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
            figures[f"{size} papers"] = _train("--train", file, *options)
    return figures


def main() -> None:
    every = (accuracy, robustness, ablation, speed, training, scale)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=open_model, help="a trained ranker")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        with threadpool_limits(1):
            figures = parts[name](arguments.data, arguments.model)
        by_model = name in ("accuracy", "robustness")
        save("ranker", {f"{name}/{arguments.model.name}" if by_model else name: figures})


if __name__ == "__main__":
    main()
