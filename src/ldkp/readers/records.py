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
from ldkp.readers.layouts import splits_named
from ldkp.readers.papers import Author, author_names, read_year
from ldkp.readers.row import (
    ABSTRACT_COLUMNS,
    ID_COLUMNS,
    KEYPHRASE_COLUMNS,
    MISSING,
    TITLE_COLUMNS,
    Row,
    column_name,
)
from ldkp.readers.scanning import Scan, first_rows, is_json_lines, parse_object
from ldkp.stages import Source

_YEAR_COLUMNS = ("year", "publication_year")
_AUTHOR_COLUMNS = ("authors", "author")
_COLUMNS = (
    *ID_COLUMNS,
    *TITLE_COLUMNS,
    *KEYPHRASE_COLUMNS,
    *_YEAR_COLUMNS,
    *_AUTHOR_COLUMNS,
    *ABSTRACT_COLUMNS,
)
# Catalogues write notes such as "[No author name available]" and "[Anonymous]".
_NO_AUTHORS = re.compile(r"\[?(?:no authors?\b.*|anonymous|unknown)\]?", re.I)


class Record(NamedTuple):
    id: str
    # As written in the file.
    title: str
    abstract: str
    year: int | None
    authors: list[str]
    # A list, or a string that `split_keyphrases` cuts.
    keyphrases: Any
    # Train, validation or test, by a `split` column or the file's name.
    split: str | None
    columns: dict[str, Any]


def read_records(scan: Scan, encoding: str, labelled: bool = True) -> Iterator[Record]:
    """A file's records. Its malformed rows go to the scan's handler.

    Unless they are `labelled`, their keyphrases and splits are not looked at.
    """
    if encoding.lower() in ("utf-8", "utf8", "utf-8-sig") and is_json_lines(scan.source):
        return scan.lines(lambda line: _record(_row(scan.file, line), labelled))
    return scan.rows(lambda row: _record(row, labelled), encoding, _COLUMNS)


def check_records(source: Source, encoding: str, labelled: bool = True) -> bool:
    """Whether a file has rows. Its first need a title, and keyphrases if `labelled`, or an id."""
    records = first_rows(source, lambda scan: read_records(scan, encoding, labelled), 20)
    found = dict.fromkeys(name for record in records for name in record.columns)
    for names in (TITLE_COLUMNS, KEYPHRASE_COLUMNS if labelled else ID_COLUMNS):
        if records and not found.keys() & names:
            advice = ""
            if "document" in found:
                advice = " This copy of the corpus has no separate title, so it cannot be joined."
            elif {"paper_id", "corpusid"} & found.keys() and names == KEYPHRASE_COLUMNS:
                advice = " These look like papers: give them to --papers."
            has = ", ".join(list(found)[:8])
            raise LdkpError(f"{source.location}: no `{names[0]}` column (it has {has}).{advice}")
    return bool(records)


def _row(file: str, line: bytes) -> Row:
    values = parse_object(line)
    return Row(file, 0, dict(zip(map(column_name, values), values.values(), strict=True)))


def _record(row: Row, labelled: bool) -> Record:
    try:
        id, abstract = row.text(*ID_COLUMNS), row.text(*ABSTRACT_COLUMNS)
        title = row.get(*TITLE_COLUMNS)
        title = title if isinstance(title, str) else row.text(*TITLE_COLUMNS)
        split = row.text("split") if labelled else ""
    except LdkpError as error:
        raise ValueError(str(error).removeprefix(str(row.error("")))) from None
    cell, authors = row.get(*KEYPHRASE_COLUMNS) if labelled else "", row.get(*_AUTHOR_COLUMNS)
    if not isinstance(cell, str):
        cell = msgspec.convert(as_list(cell), list[str | int | float | None])
    if split and split not in MISSING and not _split_named(split):
        raise ValueError(f"`split` must be train, validation or test, not {split[:40]!r}")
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
    if isinstance(cell, str) and (cell in MISSING or _NO_AUTHORS.fullmatch(cell)):
        return []
    if isinstance(cell, str) and not cell.startswith("["):
        cell = unescape(cell)
        return re.split(";" if ";" in cell else r",| and | & ", cell)
    return author_names(msgspec.convert(as_list(cell), list[Author | str]))


@lru_cache(maxsize=64)
def _split_named(name: str) -> str | None:
    return next(reversed(splits_named(PurePosixPath(name).name)), None)
