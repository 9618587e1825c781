"""Rows of CSV, TSV, JSON Lines, JSON and Parquet files. The content tells the format."""

import io
from collections.abc import Collection, Iterator
from itertools import chain

from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.delimited import delimited_rows
from ldkp.readers.json_rows import json_rows
from ldkp.readers.row import OnBadRow, Row, column_name, refuse
from ldkp.readers.streams import check_expansion, open_members, open_stored, plain_name
from ldkp.readers.text import Text
from ldkp.stages import Source

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEAD = 16
_COLUMNS = ("id", "title", "abstract", "text", "keyphrases", "keywords")


def read_rows(
    source: Source,
    encoding: str = "utf-8",
    columns: Collection[str] = _COLUMNS,
    on_bad_row: OnBadRow = refuse,
) -> Iterator[Row]:
    """A file's rows, without the blank ones.

    `columns` are the names that the caller knows: the line with most of them is a table's header.
    """
    for name, stream in open_members(source):
        yield from member_rows(source, name, stream, encoding, columns, on_bad_row)


def member_rows(
    source: Source,
    name: str,
    stream: io.BufferedReader,
    encoding: str,
    columns: Collection[str],
    on_bad_row: OnBadRow = refuse,
) -> Iterator[Row]:
    """The rows of one of `open_members(source)`."""
    if is_parquet(stream.peek(_HEAD)[:_HEAD]):
        yield from _parquet_rows(source)
        return
    text = Text(name, stream, encoding)
    text.skip_blank()
    if not (opening := text.peek().lstrip()[:1]):
        return
    suffix = plain_name(name).suffix.lower()
    if suffix in JSON_SUFFIXES or (opening in "{[" and suffix not in TABLE_SUFFIXES):
        yield from json_rows(text, opening == "[", on_bad_row)
    else:
        yield from delimited_rows(text, columns, on_bad_row)


def is_parquet(head: bytes) -> bool:
    # PAR1 is also a protein, with which a text may open. A page or the footer follows the magic.
    return head.startswith(b"PAR1\x15")


def _parquet_rows(source: Source) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_stored(source, seeks=True) as file:
        try:
            table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_expansion(source, sum(group.total_byte_size for group in groups))
            names = [column_name(name) for name in table.schema_arrow.names]
            # Small batches, since a row may be a whole paper.
            batches = table.iter_batches(batch_size=64, use_threads=False)
            rows = chain.from_iterable(
                zip(*(column.to_pylist() for column in batch), strict=True) for batch in batches
            )
            for number, cells in enumerate(rows, 1):
                if any(cell is not None for cell in cells):
                    yield Row(source.location, number, dict(zip(names, cells, strict=True)))
        except MemoryError:
            raise limits.out_of_memory(source.location) from None
        except (pyarrow.ArrowException, OSError) as error:
            problem = f"truncated, compressed or damaged Parquet ({error})"
            raise LdkpError(f"{source.location}: {problem}") from error
