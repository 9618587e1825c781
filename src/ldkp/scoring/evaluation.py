"""The stages that score each method's predictions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from ldkp.corpora.corpus import Corpus
from ldkp.documents import Prediction
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.readers.predictions import stored_predictions
from ldkp.scoring.answers import Answers, read_answers, write_answers
from ldkp.scoring.measures import Protocol
from ldkp.scoring.scorecard import METRICS, Scorecard
from ldkp.scoring.scores import score_corpus
from ldkp.scoring.shortlists import writing_shortlists
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace

_ANSWERS = "answers.jsonl.zst"


@dataclass(frozen=True)
class Result:
    """One method on one corpus. `output` holds the files of a `Scorecard`, and the shortlists."""

    method: str
    corpus: str
    output: Output

    @property
    def metrics(self) -> dict[str, float]:
        return orjson.loads(self.output.path(METRICS).read_bytes())


def evaluate(
    corpus: Corpus, predictions: Mapping[str, Output], settings: Settings, workspace: Workspace
) -> list[Result]:
    """Score each method's `predictions.jsonl`, which follows the order of the corpus."""
    stemming = Stage("answers", _write_answers, {"corpus": corpus}, label=corpus.name)
    common = {
        "answers": workspace.run(stemming),
        "corpus_fingerprint": corpus.fingerprint,
        "protocol": settings.protocol,
        "seed": settings.seed,
    }
    results = []
    for method, output in predictions.items():
        inputs = {**common, "predictions": output}
        stage = Stage("evaluate", _write_scores, inputs, label=f"{method} on {corpus.name}")
        results.append(Result(method, corpus.name, workspace.run(stage)))
    return results


def _write_answers(folder: Path, corpus: Corpus) -> Counts:
    documents = progress(corpus, f"stemming {corpus.name}", len(corpus))
    written = write_answers(folder / _ANSWERS, map(Answers.of, documents))
    return {"rows_in": len(corpus), "rows_out": written}


def _write_scores(
    folder: Path,
    answers: Output,
    predictions: Output,
    corpus_fingerprint: str,
    protocol: Protocol,
    seed: int,
) -> Counts:
    def pairs(keep: Callable[[Prediction], None]) -> Iterator[tuple[Answers, Prediction]]:
        predicted = stored_predictions(predictions)
        for document in read_answers(answers.path(_ANSWERS)):
            prediction = next(predicted, None)
            if prediction is None or prediction.id != document.id:
                raise LdkpError(f"{predictions.location}: {document.id!r} is not in its place.")
            keep(prediction)
            yield document, prediction

    with writing_shortlists(folder) as keep:
        card = Scorecard.of(score_corpus(pairs(keep)), corpus_fingerprint, protocol, seed)
    documents, left_out = len(card.ids), card.metrics["left_out/all"]
    timed = {**card.metrics, "seconds_per_document": predictions.counts["seconds"] / documents}
    replace(card, metrics=timed).write(folder)
    return {
        "rows_in": documents,
        "rows_out": documents - left_out,
        "dropped/no_references": left_out,
    }
