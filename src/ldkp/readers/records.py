"""Bibliographic records: KP20k, OAGKX, and a user's own CSV, JSON Lines or Parquet."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from ldkp.errors import LdkpError
from ldkp.readers.keyphrase_cells import as_list
from ldkp.readers.papers import Author, author_names, read_year
from ldkp.readers.row import ID_COLUMNS, Row, column_name
from ldkp.readers.scanning import Scan, first_rows, is_json_lines, parse_object
from ldkp.stages.sources import Source

SPLITS = ("train", "validation", "test")
TITLE_COLUMNS = ("title", "paper_title", "article_title", "document_title")
KEYPHRASE_COLUMNS = (
    "keyphrases", "keywords", "keyword", "keyphrase", "key_phrases", "key_words", "author_keywords",
)  # fmt: skip
_YEAR_COLUMNS = ("year", "publication_year")
_AUTHOR_COLUMNS = ("authors", "author")
_COLUMNS = (
    *ID_COLUMNS,
    *TITLE_COLUMNS,
    *KEYPHRASE_COLUMNS,
    *_YEAR_COLUMNS,
    *_AUTHOR_COLUMNS,
    "abstract",
)
_SPLIT_NAME = re.compile(
    r"(?<![a-z])(?:(train(?:ing)?)|(val(?:id(?:ation)?)?|dev)|(test(?:ing)?))(?![a-z])"
)


class Record(NamedTuple):
    id: str
    # As written in the file.
    title: str
    abstract: str
    year: int | None
    authors: list[str]
    # A list, or a string that `split_keyphrases` cuts.
    keyphrases: Any
    # One of `SPLITS`, by a `split` column or the file's name.
    split: str | None
    columns: dict[str, Any]


def read_records(scan: Scan, encoding: str) -> Iterator[Record]:
    """A file's records. Its malformed rows go to the scan's handler."""
    if encoding.lower() in ("utf-8", "utf8", "utf-8-sig") and is_json_lines(scan.source):
        return scan.lines(lambda line: _record(Row(scan.file, 0, _named(parse_object(line)))))
    return scan.rows(_record, encoding, _COLUMNS)


def check_records(source: Source, encoding: str, *needed: tuple[str, ...]) -> bool:
    """Whether a file has rows. Raises if its first ones lack a title or another needed column."""
    records = first_rows(source, lambda scan: read_records(scan, encoding), 20)
    found = dict.fromkeys(name for record in records for name in record.columns)
    for names in (TITLE_COLUMNS, *needed):
        if records and not found.keys() & names:
            advice = ""
            if "document" in found:
                advice = " This copy of the corpus has no separate title, so it cannot be joined."
            elif {"paper_id", "corpusid"} & found.keys() and names == KEYPHRASE_COLUMNS:
                advice = " These look like papers: give them to --papers."
            has = ", ".join(list(found)[:8])
            raise LdkpError(f"{source.location}: no `{names[0]}` column (it has {has}).{advice}")
    return bool(records)


def _named(values: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(map(column_name, values), values.values(), strict=True))


def _record(row: Row) -> Record:
    try:
        id, abstract = row.text(*ID_COLUMNS), row.text("abstract")
        title = row.get(*TITLE_COLUMNS)
        title = title if isinstance(title, str) else row.text(*TITLE_COLUMNS)
        split = row.text("split")
    except LdkpError as error:
        raise ValueError(str(error).removeprefix(str(row.error("")))) from None
    cell, authors = row.get(*KEYPHRASE_COLUMNS), row.get(*_AUTHOR_COLUMNS)
    if not isinstance(cell, str):
        cell = msgspec.convert(as_list(cell), list[str | int | float | None])
    year = row.get(*_YEAR_COLUMNS)
    return Record(
        id,
        title,
        abstract,
        None if year is None else read_year(year),
        [] if authors is None else _authors(authors),
        cell,
        _split_named(split or row.file),
        row.values,
    )


def _authors(cell: Any) -> list[str]:
    """Names as they are listed. "Smith, J." may come apart, which comparing them allows for."""
    if isinstance(cell, str) and not cell.startswith("["):
        cell = unescape(cell)
        return re.split(";" if ";" in cell else r",| and | & ", cell)
    return author_names(msgspec.convert(as_list(cell), list[Author | str]))


@lru_cache(maxsize=64)
def _split_named(name: str) -> str | None:
    found = list(_SPLIT_NAME.finditer(PurePosixPath(name).name.lower()))
    return SPLITS[found[-1].lastindex - 1] if found and found[-1].lastindex else None
