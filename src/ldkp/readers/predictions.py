"""Predictions as JSON Lines: ours, and anyone's."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from typing import IO, Any, NamedTuple

import orjson

from ldkp.documents import Keyphrase, Prediction
from ldkp.errors import LdkpError, check_format
from ldkp.readers.keyphrase_cells import as_list, separator_of
from ldkp.readers.notations import Notation, notation_of, scored_phrases, unstyled
from ldkp.readers.prediction_columns import (
    HEADER,
    PHRASES,
    PREDICTED,
    predictions_column,
    rival_columns,
)
from ldkp.readers.row import ID_COLUMNS, Row, column_name
from ldkp.readers.rows import read_rows
from ldkp.stages import Output, Source, find_sources
from ldkp.text.markup import from_spreadsheet, terminal_json

FORMAT = 1
PREDICTIONS = "predictions.jsonl"
_SAMPLE = 200
_SAVED_SCORES = re.compile(r"""\s*\{\s*['"]""")
# As PostgreSQL prints an array, and Java a map.
_BRACED = re.compile(r"\{([^{}]*)\}")
_SAVED_PAIRS = re.compile(r"""\s*\[\s*[\[({]\s*['"]""")


class Origin(NamedTuple):
    """Where in a file a prediction was read, and what else it might have been read as."""

    # The file and the line.
    place: str
    column: str
    # Other columns that could hold the predictions.
    rivals: Sequence[str]
    # Whether its phrases are bare strings, which might hold scores or ranks.
    is_plain: bool


def write_predictions(stream: IO[str], predictions: Iterable[Prediction]) -> int:
    """Write a line for each prediction, and return how many there were."""
    shown = terminal_json if stream.isatty() else str
    count = 0
    for prediction in predictions:
        stream.write(shown(orjson.dumps(_as_row(prediction)).decode()) + "\n")
        count += 1
    return count


def read_predictions(source: Source, encoding: str = "utf-8") -> Iterator[Prediction]:
    """A file's predictions in their order, repeated ids included.

    A row without `chosen` stands by its whole list.
    """
    return (prediction for prediction, _ in predictions_with_origins(source, encoding))


def predictions_with_origins(source: Source, encoding: str) -> Iterator[tuple[Prediction, Origin]]:
    rows = read_rows(source, encoding, HEADER)
    sample = list(islice(rows, _SAMPLE))
    rows = chain(sample, rows)
    if not sample:
        return
    column = predictions_column(sample[0])
    repeats = len(set(map(_id, sample))) < len(sample)
    if column in PHRASES and (repeats or sample[0].has("rank")):
        yield from _from_phrase_rows(rows, column)
        return
    separator = separator_of(row.get(column) for row in sample)
    lists = (_strings(_items(row, column, separator)) for row in sample)
    notation = notation_of(filter(None, lists))
    for row in rows:
        own = predictions_column(row)
        if (own in PREDICTED) != (column in PREDICTED):
            raise row.error(
                f"the predictions would be `{own}` here and `{column}` in line {sample[0].line}, "
                "and one of them may be the references. Give every row the same keys."
            )
        items = _items(row, own, separator)
        strings = _strings(items)
        items = _read_notation(row, strings, notation) if strings else items
        yield _prediction(row, items), _origin(row, own, bool(strings))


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


def _origin(row: Row, column: str, is_plain: bool) -> Origin:
    return Origin(f"{row.file}, line {row.line}", column, rival_columns(row, column), is_plain)


def _items(row: Row, column: str, separator: str | None) -> Sequence[Any]:
    """A cell's phrases: strings, pairs or objects."""
    if row.text("format").isdecimal():
        check_format(int(row.text("format")), FORMAT, row.file)
    cell = row.get(column)
    if isinstance(cell, str) and _SAVED_SCORES.match(cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            cell = ast.literal_eval(cell.strip())
    if isinstance(cell, str) and (braced := _BRACED.fullmatch(cell)):
        cell = braced[1]
    if isinstance(cell, dict) and all(type(score) in (int, float) for score in cell.values()):
        scores = list(cell.values())
        # Many writers sort an object's keys, and nothing says whether high or low is better.
        if sorted(scores) not in (scores, scores[::-1]):
            raise row.error(
                "the phrases are not in the order of their scores. List them best first."
            )
        return list(cell.items())
    items = [item for item in as_list(cell, separator) if item is not None]
    if isinstance(cell, str) and _SAVED_PAIRS.match(cell) and isinstance(items[0], str):
        raise row.error("the list of phrases and scores is cut short, or is not JSON or Python")
    return items


def _strings(items: Sequence[Any]) -> list[str]:
    """The items, unless one is a pair or an object, whose phrase is taken as it is."""
    if any(isinstance(item, dict | list | tuple) for item in items):
        return []
    return [text for item in items if (text := unstyled(str(item)))]


def _read_notation(row: Row, strings: Sequence[str], notation: Notation | None) -> Sequence[Any]:
    try:
        return scored_phrases(strings, notation)
    except ValueError as error:
        raise row.error(str(error)) from None


def _prediction(row: Row, items: Sequence[Any]) -> Prediction:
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
        # Most libraries return (phrase, score) pairs, and RAKE the reverse.
        is_reversed = len(item) == 2 and isinstance(item[0], float) and isinstance(item[1], str)
        item = item[::-1] if is_reversed else item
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


def _from_phrase_rows(rows: Iterable[Row], column: str) -> Iterator[tuple[Prediction, Origin]]:
    """The rows may be in any order if they have a `rank`."""
    ranked: dict[str, list[tuple[int, str]]] = {}
    origins: dict[str, Origin] = {}
    for row in rows:
        id = from_spreadsheet(_id(row))
        if id not in ranked:
            # Beside a column of scores, a phrase holds none.
            ranked[id], origins[id] = [], _origin(row, column, not row.has("score"))
        if phrase := unstyled(row.text(column)):
            ranked[id].append((_count(row, "rank") or 0, from_spreadsheet(phrase)))
    lists = {id: [text for _, text in sorted(ranked[id], key=itemgetter(0))] for id in ranked}
    notation = notation_of(islice(lists.values(), _SAMPLE))
    for id, phrases in lists.items():
        try:
            items = scored_phrases(phrases, notation) if origins[id].is_plain else phrases
        except ValueError as error:
            raise LdkpError(f"{origins[id].place}: {error}") from None
        keyphrases = tuple(_keyphrase(item, rank) for rank, item in enumerate(items, 1))
        yield Prediction(id, keyphrases, chosen=len(keyphrases)), origins[id]


def _count(row: Row, name: str) -> int | None:
    if not (text := row.text(name).removesuffix(".0")):
        return None
    if not text.isdecimal():
        raise row.error(f"`{name}` must be a whole number, not {text[:40]!r}")
    return int(text)
