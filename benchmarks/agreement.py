"""How closely the classical methods agree with pke. Finished predictions are reused."""

import argparse
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.measure import save
from ldkp.corpora.corpus import Corpus
from ldkp.corpora.preparation import prepare
from ldkp.documents import Prediction
from ldkp.methods.prediction import Predictor, predict
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import METHODS
from ldkp.methods.training import fit
from ldkp.readers.predictions import PREDICTIONS, read_predictions
from ldkp.scoring.answers import Answers
from ldkp.scoring.scores import score_corpus
from ldkp.settings.root import Settings
from ldkp.stages.sources import find_sources
from ldkp.stages.workspace import Workspace

PKE_METHODS = [name for name, method in METHODS.items() if method.reference == "pke"]
TRAIN = "semeval2010-train"
# One corpus checks pke's bundled counts and models, and two check fitted ones.
COUNTS = {"semeval2010-test": "pke", "nus-test": "train", "krapivin-test": "train"}


def papers_file(data: Path, name: str) -> str:
    return str(data / "papers" / f"{name}.jsonl.gz")


def predictors(data: Path, settings: Settings, workspace: Workspace) -> dict[str, Predictor]:
    train = TrainingData(prepare([papers_file(data, TRAIN)], workspace, "train"))
    return {name: Predictor(name, fit(name, train, settings, workspace)) for name in PKE_METHODS}


def overlap(ours: Prediction, reference: Prediction) -> float:
    """The share of the reference's first ten phrases that are among ours, letter for letter."""
    own, wanted = ({found.phrase for found in each.keyphrases[:10]} for each in (ours, reference))
    return len(own & wanted) / len(wanted) if wanted else float(not own)


def _predictions(
    data: Path, corpus: Corpus, settings: Settings, workspace: Workspace
) -> dict[str, list[Prediction]]:
    entrants = predictors(data, settings, workspace)
    return {
        method: list(read_predictions(*find_sources([str(output.path(PREDICTIONS))])))
        for method, output in predict(corpus, entrants, settings, workspace, offsets=False).items()
    }


def compare(data: Path, name: str, workspace: Workspace, papers: int | None) -> dict[str, Any]:
    corpus = prepare([papers_file(data, name)], workspace, limit=papers)
    theirs, ours = (
        _predictions(data, corpus, Settings(engine=engine, counts=COUNTS[name]), workspace)
        for engine in ("pke", "ldkp")
    )
    answers = [Answers.of(paper) for paper in corpus]

    def f1(predictions: list[Prediction]) -> float:
        return 100 * score_corpus(zip(answers, predictions, strict=True)).metrics()["all/f1_at_10"]

    return {"papers": len(corpus)} | {
        method: {
            "top_ten_percent": 100 * mean(map(overlap, ours[method], theirs[method])),
            "f1_at_10": f1(ours[method]),
            "pke_f1_at_10": f1(theirs[method]),
            "failed": sum(bool(each.error) for each in ours[method] + theirs[method]),
        }
        for method in PKE_METHODS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=list(COUNTS))
    parser.add_argument("--papers", type=int, help="only the first papers of each corpus")
    arguments = parser.parse_args()
    for name in arguments.corpora:
        save("agreement", {name: compare(arguments.data, name, Workspace(), arguments.papers)})


if __name__ == "__main__":
    main()
