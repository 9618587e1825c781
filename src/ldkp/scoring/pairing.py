"""Scoring anyone's predictions: pairing them with a corpus's documents by id."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ldkp.corpora.finding import find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.readers.predictions import Origin, predictions_with_origins
from ldkp.scoring.answers import Answers
from ldkp.scoring.misreadings import checked
from ldkp.scoring.scores import CorpusScores, score_corpus
from ldkp.stages import find_sources

log = logging.getLogger(__name__)

_NAMED = 10


def score_predictions(
    references: str | Path | Iterable[Document],
    predictions: str | Path | Iterable[Prediction],
    encoding: str = "utf-8",
    references_encoding: str | None = None,
    name: str = "predictions",
) -> CorpusScores:
    """`name` stands for the predictions in messages."""
    if isinstance(references, str | Path):
        own = references_encoding or encoding
        references = read_documents(
            find_corpus(os.fspath(references), encoding=own), Counter(), own
        )
    origins: dict[str, Origin] = {}
    if isinstance(predictions, str | Path):
        predictions = _read(os.fspath(predictions), encoding, origins, name)
    pairs = pair_by_id(references, predictions, name)
    answered = ((Answers.of(document), prediction) for document, prediction in pairs)
    scores = score_corpus(checked(answered, origins, name))
    if origins:
        _name_columns(origins.values(), name)
    return scores


def _read(location: str, encoding: str, origins: dict[str, Origin], name: str) -> list[Prediction]:
    """A file's predictions. `origins` gets where each was read."""
    predictions = []
    for source in find_sources([location]):
        for prediction, origin in predictions_with_origins(source, encoding):
            predictions.append(prediction)
            origins[prediction.id] = origin
    if not predictions:
        raise LdkpError(f"{name}: holds no prediction")
    return predictions


def _name_columns(origins: Collection[Origin], name: str) -> None:
    used = dict.fromkeys(f"`{origin.column}`" for origin in origins)
    rivals = dict.fromkeys(f"`{rival}`" for origin in origins for rival in origin.rivals)
    passed_over = f", and not from {' or '.join(islice(rivals, _NAMED))}" if rivals else ""
    # A warning reaches a script that has set up no logging.
    say = log.warning if rivals else log.info
    say(f"{name}: the predictions are read from {' and '.join(used)}{passed_over}")


def pair_by_id(
    documents: Iterable[Document], predictions: Iterable[Prediction], file: str
) -> Iterator[tuple[Document, Prediction]]:
    """Each document with its prediction, or with an empty one, which scores zero.

    Missing and unknown ids are named in warnings. Repeated ids are an error, and so are ids that
    seem to be the documents' own in another spelling.
    """
    waiting = _by_id(predictions, file)
    missing, paired = [], 0
    for document in documents:
        prediction = waiting.pop(document.id, None)
        paired += prediction is not None
        if prediction is None:
            missing.append(document.id)
        yield document, prediction or Prediction(document.id)
    spelt = {id.lstrip("0").casefold(): id for id in missing}
    for id in waiting:
        if meant := spelt.get(id.removesuffix(".0").lstrip("0").casefold()):
            raise LdkpError(
                f"{file}: the id {id!r} is unknown, and {meant!r} is missing. Ids are compared as "
                "text, and spreadsheets drop leading zeros."
            )
    if waiting and not paired:
        raise LdkpError(
            f"{file}: no id is a document's. Unknown: {_some(waiting)}. Missing: {_some(missing)}."
        )
    if waiting:
        log.warning(f"{file}: unknown ids, which are not scored: {_some(waiting)}")
    if missing:
        log.warning(f"{file}: missing ids, which score zero: {_some(missing)}")


def _by_id(predictions: Iterable[Prediction], file: str) -> dict[str, Prediction]:
    found: dict[str, Prediction] = {}
    repeated: dict[str, None] = {}
    for prediction in predictions:
        if prediction.id in found:
            repeated[prediction.id] = None
        found[prediction.id] = prediction
    if repeated:
        raise LdkpError(f"{file}: repeated ids: {_some(repeated)}. Keep one prediction for each.")
    return found


def _some(ids: Collection[str]) -> str:
    more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
    return ", ".join(map(repr, islice(ids, _NAMED))) + more
