"""Predictions as JSON Lines: ours, and anyone's."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import IO, Any

import orjson

from ldkp.documents import Keyphrase, Prediction
from ldkp.errors import check_format
from ldkp.readers.keyphrase_cells import as_list, separator_of
from ldkp.readers.row import ID_COLUMNS, Row, column_name
from ldkp.readers.rows import read_rows
from ldkp.stages import Output, Source, find_sources
from ldkp.text.markup import from_spreadsheet

FORMAT = 1
PREDICTIONS = "predictions.jsonl"
_LISTS = ("keyphrases", "keywords", "phrases")
# Beside one of these, a `keyphrases` column holds the references.
_PREDICTED = (
    *("predictions", "prediction", "predicted", "preds", "pred"),
    *(f"{kind}_{name}" for kind in ("predicted", "pred", "extracted") for name in _LISTS),
)
# A table may instead have a row for each phrase, as `ldkp extract --csv` writes it.
_PHRASES = ("phrase", "keyphrase", "keyword")
_SAVED_PAIRS = re.compile(r"""\s*\[\s*[\[({]\s*['"]""")


def write_predictions(stream: IO[str], predictions: Iterable[Prediction]) -> int:
    """Write a line for each prediction, and return how many there were."""
    count = 0
    for prediction in predictions:
        stream.write(orjson.dumps(_as_row(prediction), option=orjson.OPT_APPEND_NEWLINE).decode())
        count += 1
    return count


def read_predictions(source: Source, encoding: str = "utf-8") -> Iterator[Prediction]:
    """A file's predictions in their order, repeated ids included.

    A row without `chosen` stands by its whole list.
    """
    rows = read_rows(source, encoding, ("id", *_LISTS, *_PREDICTED, *_PHRASES, *ID_COLUMNS))
    sample = list(islice(rows, 200))
    rows = chain(sample, rows)
    if not sample:
        return
    column = _column(sample[0])
    repeats = len(set(map(_id, sample))) < len(sample)
    if column in _PHRASES and (repeats or sample[0].has("rank")):
        yield from _from_phrase_rows(rows, column)
    else:
        separator = separator_of(row.get(column) for row in sample)
        yield from (_prediction(row, separator) for row in rows)


def stored_predictions(output: Output) -> Iterator[Prediction]:
    return read_predictions(find_sources([str(output.path(PREDICTIONS))])[0])


def _as_row(prediction: Prediction) -> dict[str, Any]:
    phrases = [
        {"phrase": keyphrase.phrase, "score": float(keyphrase.score)}
        | ({"offsets": keyphrase.offsets} if keyphrase.offsets else {})
        | ({"absent": True} if keyphrase.absent else {})
        for keyphrase in prediction.keyphrases
    ]
    optional = {"candidates": prediction.candidates, "error": prediction.error}
    return (
        {"id": prediction.id, "keyphrases": phrases, "chosen": prediction.chosen}
        | {name: value for name, value in optional.items() if value is not None}
        | {"format": FORMAT}
    )


def _id(row: Row) -> str:
    if id := row.text(*ID_COLUMNS):
        return id
    raise row.error("a prediction needs an `id`")


def _column(row: Row) -> str:
    """The column that holds the predicted phrases."""
    for names in (_PREDICTED, _LISTS, _PHRASES):
        match list(filter(row.has, names)):
            case [name]:
                return name
            case [one, other, *_]:
                raise row.error(f"`{one}` or `{other}` may be the predictions. Keep one of them.")
    raise row.error("a prediction needs `id` and `keyphrases`")


def _prediction(row: Row, separator: str | None) -> Prediction:
    if row.text("format").isdecimal():
        check_format(int(row.text("format")), FORMAT, row.file)
    cell = row.get(_column(row))
    items = [item for item in as_list(cell, separator) if item is not None]
    if isinstance(cell, str) and _SAVED_PAIRS.match(cell) and isinstance(items[0], str):
        raise row.error("the list of phrases and scores is cut short, or is not JSON or Python")
    try:
        found = (_keyphrase(item, rank) for rank, item in enumerate(items, 1))
        phrases = tuple(keyphrase for keyphrase in found if keyphrase.phrase)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise row.error(
            "each of `keyphrases` must be a string, or have `phrase` and a numeric `score`"
        ) from None
    chosen = _count(row, "chosen") if row.has("chosen") else len(phrases)
    error = row.text("error") or None
    return Prediction(_id(row), phrases, _count(row, "candidates"), chosen, error)


def _keyphrase(item: Any, rank: int) -> Keyphrase:
    if isinstance(item, list | tuple):
        # Most libraries return (phrase, score) pairs.
        item = dict(zip(("phrase", "score"), item, strict=True))
    if not isinstance(item, dict):
        return Keyphrase(str(item).strip(), 1 / rank)
    item = {column_name(key): value for key, value in item.items()}
    if isinstance(item["phrase"], list | dict):
        raise TypeError
    return Keyphrase(
        "" if item["phrase"] is None else str(item["phrase"]).strip(),
        1 / rank if item.get("score") in (None, "") else float(item["score"]),
        tuple((int(start), int(end)) for start, end in item.get("offsets") or ()),
        bool(item.get("absent")),
    )


def _from_phrase_rows(rows: Iterable[Row], column: str) -> Iterator[Prediction]:
    """The rows may be in any order if they have a `rank`."""
    ranked: dict[str, list[tuple[int, str]]] = {}
    for row in rows:
        phrases = ranked.setdefault(from_spreadsheet(_id(row)), [])
        if phrase := row.text(column):
            phrases.append((_count(row, "rank") or 0, from_spreadsheet(phrase)))
    for id, phrases in ranked.items():
        phrases.sort(key=itemgetter(0))
        keyphrases = tuple(Keyphrase(text, 1 / rank) for rank, (_, text) in enumerate(phrases, 1))
        yield Prediction(id, keyphrases, chosen=len(keyphrases))


def _count(row: Row, name: str) -> int | None:
    if not (text := row.text(name).removesuffix(".0")):
        return None
    if not text.isdecimal():
        raise row.error(f"`{name}` must be a whole number, not {text[:40]!r}")
    return int(text)
