"""Pairing a corpus's documents with a file's predictions."""

import logging
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError

log = logging.getLogger(__name__)

_NAMED = 10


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
