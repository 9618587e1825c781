"""Parquet files between stages, and DuckDB within a stage's memory."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ldkp.errors import LdkpError
from ldkp.stages.pool import cores

Database = duckdb.DuckDBPyConnection
STRINGS = pa.list_(pa.string())
# Rows to hold at a time, of titles and abstracts, and of whole papers.
RECORDS, PAPERS = 20_000, 128
_GB_A_THREAD = 0.5


def write_rows(
    path: Path, schema: pa.Schema, rows: Iterable[Sequence[Any]], group: int = RECORDS
) -> int:
    """Write rows in groups of a fixed size, so that the bytes depend on the rows alone."""
    remaining = iter(rows)
    batches = iter(lambda: list(islice(remaining, group)), [])
    return write_batches(path, schema, (list(zip(*batch, strict=True)) for batch in batches))


def write_batches(path: Path, schema: pa.Schema, batches: Iterable[Any]) -> int:
    """Write batches, each a table or a list of columns, and return the number of rows."""
    written = 0
    with open_writer(path, schema) as writer:
        for batch in batches:
            table = pa.table(batch, schema=schema)
            writer.write_table(table)
            written += len(table)
    return written


def write_query(path: Path, database: Database, query: str) -> int:
    batches = database.sql(query).to_arrow_reader(RECORDS)
    return write_batches(path, batches.schema, batches)


def open_writer(path: Path, schema: pa.Schema, tokens: bool = False) -> pq.ParquetWriter:
    """A dictionary makes `tokens` a quarter smaller, and only slows other text down."""
    return pq.ParquetWriter(
        path, schema, compression="zstd", use_dictionary=tokens, write_statistics=False
    )


def read_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield from file.iter_batches(PAPERS, columns=columns, use_threads=False)


def query_rows(database: Database, query: str) -> Iterator[tuple[Any, ...]]:
    result = database.execute(query)
    while rows := result.fetchmany(RECORDS):
        yield from rows


def count(database: Database, table: str) -> int:
    return database.sql(f"SELECT count(*) FROM {table}").fetchall()[0][0]


def add_view(database: Database, name: str, paths: Iterable[Path]) -> None:
    """A view of Parquet files, with each row's `shard`, its `row` there, and a number `n`."""
    # DuckDB takes a path for a glob, so brackets and stars are put in brackets.
    patterns = ["".join(f"[{c}]" if c in "[*?" else c for c in str(path)) for path in paths]
    files = ", ".join("'" + pattern.replace("'", "''") + "'" for pattern in patterns)
    database.execute(
        f"CREATE VIEW {name} AS SELECT *, file_index::INT AS shard, file_row_number AS row, "
        "(file_index::BIGINT << 36) + file_row_number AS n "
        f"FROM read_parquet([{files}], hive_partitioning = false)"
    )


@contextmanager
def open_database(folder: Path, memory_gb: float) -> Iterator[tuple[Database, Path]]:
    """A database that spills to disk under `folder`, and a scratch folder. Both go at the end."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        settings: dict[str, Any] = {
            # DuckDB overshoots its limit, and Python holds batches beside it.
            "memory_limit": f"{max(memory_gb * 0.5, 0.2):.3f}GB",
            "threads": max(1, min(cores(), int(memory_gb / _GB_A_THREAD))),
            "temp_directory": str(Path(scratch, "spill")),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=settings) as database:
                database.execute("SET enable_progress_bar = false")
                yield database, Path(scratch)
        except duckdb.OutOfMemoryException as error:
            raise LdkpError(
                f"matching needs more than memory_gb={memory_gb:g}, or more disk"
            ) from error
