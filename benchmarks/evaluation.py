"""Scoring and statistics against NLTK and SciPy: python -m benchmarks.evaluation DATA"""

import argparse
import re
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from nltk.stem.porter import PorterStemmer
from scipy import stats

from benchmarks.measure import best_seconds, save
from ldkp.api import extract, read
from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Keyphrase, Prediction
from ldkp.readers.predictions import write_predictions
from ldkp.report.provenance import Provenance, Setup
from ldkp.report.writing import Entry, report
from ldkp.scoring import significance
from ldkp.scoring.evaluation import evaluate
from ldkp.scoring.scores import score_corpus
from ldkp.settings.root import Settings
from ldkp.stages.outputs import Output
from ldkp.stages.workspace import Workspace
from ldkp.text.stemmer import stem

Pairs = list[tuple[Document, Prediction]]
METHODS = 14


def with_nltk(pairs: Pairs) -> float:
    """Present F1@5 alone, as a careful script would compute it."""
    stemmed = cache(PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem)

    def key(text: str) -> str:
        return " ".join(map(stemmed, re.findall(r"[^\W_]+", text.lower())))

    scores = []
    for document, prediction in pairs:
        text = f" {' | '.join(key(part) for _, part in document.parts)} "
        if present := {each for each in map(key, document.keyphrases) if f" {each} " in text}:
            first = list(dict.fromkeys(key(each.phrase) for each in prediction.keyphrases))[:5]
            scores.append(2 * len(present.intersection(first)) / (len(first) + len(present)))
    return fmean(scores)


def with_ldkp(pairs: Pairs) -> float:
    stem.cache_clear()
    return score_corpus(pairs).metrics()["present/f1_at_5"]


def against(ours: partial, peers: partial) -> dict[str, float]:
    seconds, peer_seconds = best_seconds(ours), best_seconds(peers, 2)
    return {"seconds": seconds, "peer_seconds": peer_seconds, "ratio": peer_seconds / seconds}


def scipy_tests(methods: dict[str, list[float]]) -> None:
    for first, second in combinations(methods.values(), 2):
        difference = (np.subtract(first, second),)
        stats.bootstrap(
            difference, np.mean, n_resamples=significance.RESAMPLES, method="percentile"
        )
        stats.permutation_test(
            difference, np.mean, permutation_type="samples", n_resamples=significance.PERMUTATIONS
        )


def whole(
    pairs: Pairs,
) -> float:
    """Seconds to score as many methods as ldkp has, and to report on them."""
    with TemporaryDirectory() as name:
        folder, settings = Path(name), Settings()
        write_shards(folder, (document for document, _ in pairs))
        with (folder / "predictions.jsonl").open("w", encoding="utf-8") as stream:
            write_predictions(stream, (prediction for _, prediction in pairs))
        corpus, workspace = Corpus("test", Output(name, "corpus")), Workspace(folder / "store", 1)
        outputs = {
            str(method): Output(name, str(method), {"seconds": 0}) for method in range(METHODS)
        }

        run = Provenance.of("timing", 0, {}, Setup("cpu", {}, settings), {}, {}, {})

        def work() -> None:
            results = evaluate(corpus, outputs, settings, workspace)
            report([Entry(result, corpus) for result in results], run, settings.seed, workspace)

        return best_seconds(work, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    documents = list(read(parser.parse_args().data / "papers" / "krapivin-validation.jsonl.gz"))
    predictions = extract(documents, method="yake", top=50, settings=Settings(workers=1))
    # Without offsets, as a benchmark stores them.
    pairs = [
        (paper, Prediction(paper.id, tuple(Keyphrase(k.phrase, k.score) for k in found.keyphrases)))
        for paper, found in zip(documents, predictions, strict=True)
    ]
    if abs(with_ldkp(pairs) - with_nltk(pairs)) > 1e-12:
        raise SystemExit("ldkp and NLTK disagree")
    random = np.random.default_rng(0)
    scores = {
        str(method): (random.binomial(5, 0.2, len(pairs)) / 5).tolist() for method in range(4)
    }
    save(
        "evaluation",
        {
            "papers": len(pairs),
            "scoring": against(partial(with_ldkp, pairs), partial(with_nltk, pairs)),
            "paired_tests": against(
                partial(significance.compare, scores), partial(scipy_tests, scores)
            ),
            "benchmark_seconds": {f"{n}x": whole(pairs * n) for n in (1, 10)},
        },
    )


if __name__ == "__main__":
    main()
