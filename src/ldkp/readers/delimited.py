"""Rows of a CSV or TSV file, as spreadsheets save it."""

import csv
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.row import OnBadRow, Row, column_name
from ldkp.readers.text import Text

_SEPARATORS = ",;\t|"
# Titles and notes above a table take fewer lines than this.
_HEADER_WITHIN = 30
_HEADER_CHARACTERS = 20_000
_reader = partial(csv.reader, skipinitialspace=True)

csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))


def delimited_rows(text: Text, columns: Collection[str], on_bad_row: OnBadRow) -> Iterator[Row]:
    """The rows under the header."""
    name, head = text.name, text.peek().split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    above, separator = _find_header(name, head, columns)
    for _ in range(above):
        text.line()
    records = _records(text, separator)
    line, header = next(records)
    names = [column_name(cell) for cell in header]
    for column in columns:
        if names.count(column) > 1:
            raise LdkpError(f"{name}, line {line}: two columns are named `{column}`")
    for line, cells in records:
        if len(cells) == 1 < len(names):
            problem = f"one cell under {len(names)} columns. Remove notes below the table."
            on_bad_row(LdkpError(f"{name}, line {line}: {problem}"))
        elif any(map(str.strip, cells[len(names) :])):
            problem = f"{len(cells)} cells under {len(names)} columns"
            advice = f"Put quotes around a value that holds {separator!r}."
            on_bad_row(LdkpError(f"{name}, line {line}: {problem}. {advice}"))
        elif cells != header:
            cells += [""] * (len(names) - len(cells))
            yield Row(name, line, dict(zip(names, cells, strict=False)))


def header_columns(line: str, columns: Collection[str]) -> tuple[int, str]:
    """How many of `columns` a line names, under the separator that gives the most."""

    def known(separator: str) -> int:
        cells = next(_reader([line[:_HEADER_CHARACTERS]], delimiter=separator), [])
        return len({column_name(cell) for cell in cells if len(cell) < 100} & set(columns))

    separator = max(_SEPARATORS, key=known)
    return known(separator), separator


def _find_header(name: str, head: list[str], columns: Collection[str]) -> tuple[int, str]:
    found = [header_columns(line, columns) for line in head]
    best = max(range(len(head)), key=lambda index: found[index][0])
    if not found[best][0]:
        raise LdkpError(
            f"{name}: neither JSON, Parquet nor a table with a header. "
            f"Expected columns such as {', '.join(islice(columns, 8))}."
        )
    return best, found[best][1]


def _records(text: Text, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Spreadsheets save a blank row as its separators.
    blank = re.compile(rf"[\s{re.escape(separator)}]*")
    line = text.number

    def pieces() -> Iterator[str]:
        # A row goes on past its first line only in a quoted cell, which is fed in blocks.
        while piece := text.line() if text.number == line else text.quoted_lines():
            yield piece

    try:
        # Without `strict`, a stray quote would swallow the rows after it.
        for cells in _reader(pieces(), delimiter=separator, strict=True):
            if any(map(str.strip, cells)):
                yield line, cells
            else:
                text.skip_blank(blank)
            line = text.number
    except csv.Error as error:
        cause = f"a stray or unclosed quote ({error})"
        if "limit" in str(error):
            cause = f"a cell is too long: the limit is {csv.field_size_limit():,} characters"
        raise LdkpError(f"{text.name}, line {line}: {cause}") from None
    except MemoryError:
        raise limits.out_of_memory(f"{text.name}, line {line}") from None
