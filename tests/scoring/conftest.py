from dataclasses import replace

import pytest

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.readers.predictions import write_predictions
from ldkp.report.provenance import Provenance, Setup
from ldkp.report.writing import Entry, report
from ldkp.scoring.evaluation import evaluate
from ldkp.settings.root import Settings
from ldkp.stages.stage import Stage

# The first is in the title, the second in the body, and the third nowhere.
REFERENCES = ("sparse graphs", "edge <i>pruning</i>", "zebra")


def _write_corpus(folder, papers):
    documents = (
        Document(
            f"p{number}",
            f"Sparse graphs <script>{number}</script>",
            sections=(Section("", "On edge <i>pruning</i>. " + "word " * 3000 * (number < 5)),),
            keyphrases=REFERENCES,
            fields_of_study=("=Biology",) * (number % 2),
        )
        for number in range(papers)
    )
    return {"rows_out": write_shards(folder, documents)}


def _write_predictions(folder, corpus, phrases):
    """With no phrases, the method fails."""
    keyphrases = tuple(Keyphrase(phrase, 1.0) for phrase in phrases)
    error = None if phrases else "broken"
    with (folder / "predictions.jsonl").open("w", encoding="utf-8") as stream:
        predictions = (Prediction(paper.id, keyphrases, 40, error=error) for paper in corpus)
        return {"rows_out": write_predictions(stream, predictions)}


@pytest.fixture
def scored(workspace):
    """Evaluates methods that give the same phrases for each of a corpus's papers."""

    def score(methods, name="toy", papers=20, **settings):
        corpus = Corpus(name, workspace.run(Stage("toy", _write_corpus, {"papers": papers})))
        predictions = {}
        for method, phrases in methods.items():
            stage = Stage("guess", _write_predictions, {"corpus": corpus, "phrases": phrases})
            predictions[method] = replace(workspace.run(stage), counts={"seconds": 0.1})
        return corpus, evaluate(corpus, predictions, Settings(**settings), workspace)

    return score


@pytest.fixture
def write_report(workspace):
    """Reports on some corpora, each with its results."""

    def write(*corpora):
        entries = [Entry(result, corpus) for corpus, results in corpora for result in results]
        run = Provenance.of("trial", 0, {}, Setup("cpu", {}, Settings()), {}, {}, {})
        return report(entries, run, 0, workspace)

    return write
