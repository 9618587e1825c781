"""Which column of a file holds its predictions, and which others could."""

import re
from collections.abc import Sequence
from typing import Any

from ldkp.readers.document_rows import COLUMNS
from ldkp.readers.row import ID_COLUMNS, KEYPHRASE_COLUMNS, MISSING, TITLE_COLUMNS, Row

_LISTS = ("keyphrases", "keywords", "phrases", "key_phrases", "key_words")
# Beside one of these, a `keyphrases` column holds the references.
PREDICTED = (
    *("predictions", "prediction", "predicted", "preds", "pred"),
    *(f"{kind}_{name}" for kind in ("predicted", "pred", "extracted") for name in _LISTS),
)
# A table may instead have a row for each phrase, as `ldkp extract --csv` writes it.
PHRASES = ("phrase", "keyphrase", "keyword")
HEADER = ("id", *_LISTS, *PREDICTED, *PHRASES, *ID_COLUMNS)
# What corpora and files of predictions are known to hold beside any predictions.
_OTHER_CONTENT = {*COLUMNS} - {*KEYPHRASE_COLUMNS} | {
    "authors", "author", "venue", "journal", "publisher", "doi", "url", "date", "language", "lang",
    "license", "licence", "source", "split", "field", "fields_of_study", "field_of_study",
    "mag_field_of_study", "headings", "sec_text", "sec_bio_tags", "doc_bio_tags", "lvl_1", "lvl_2",
    "lvl_3", "lvl_4", "prmu", "other_metadata", "keyphrase_stems", "extractive_keyphrases",
    "abstractive_keyphrases", "present_keyphrases", "absent_keyphrases", "author_keywords",
    "references", "gold", "error", "method", "offsets", "chosen", "candidates", "format",
}  # fmt: skip
_TEXTS = {*COLUMNS} - {*ID_COLUMNS, *TITLE_COLUMNS, "sections"}
_SHORT_LIST = re.compile(r"[^;,|]{1,60}([;,|][^;,|]{1,60}){1,200}(?<!\.)")
# An address, a file's name, a code, a date, a number or a truth value.
_NO_PHRASE = re.compile(r"[\W\d]*|true|false|(?=\S*[\d/.])[^\s;,|]+", re.I)


def predictions_column(row: Row) -> str:
    for names in (PREDICTED, _LISTS, PHRASES):
        match [name for name in names if name in row.values]:
            case [name]:
                return name
            case [one, other, *_]:
                raise row.error(f"`{one}` or `{other}` may be the predictions. Keep one of them.")
    raise row.error(
        "a prediction needs `id` and `keyphrases`. Give the column of the predictions that name, "
        "or `predictions`."
    )


def rival_columns(row: Row, column: str) -> list[str]:
    """The row's other columns that could hold the predictions, unless `column` is named so."""
    if column in PREDICTED:
        return []
    return [
        name
        for name, cell in row.values.items()
        if name != column and _may_be_phrases(cell)
        # A column that is named as a text, such as `summary`, may still hold a list.
        if name not in _OTHER_CONTENT or (name in _TEXTS and _SHORT_LIST.fullmatch(str(cell)))
    ]


def _may_be_phrases(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell not in MISSING and not _NO_PHRASE.fullmatch(cell.strip()[:200])
    if isinstance(cell, dict):
        is_scores = all(isinstance(value, float) for value in cell.values())
        return any(map(_may_be_phrases, cell if is_scores else cell.values()))
    return isinstance(cell, Sequence) and any(map(_may_be_phrases, cell[:10]))
