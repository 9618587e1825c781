"""The stages that read raw files, one shard each, into Parquet."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import orjson
import pyarrow as pa

from ldkp.build.cleaning import LETTER
from ldkp.build.inputs import PaperShard
from ldkp.build.links import Part
from ldkp.build.matching.candidates import TITLE_FIELDS, title_columns
from ldkp.build.tables import PAPERS, STRINGS, write_rows
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.readers.keyphrase_cells import separator_of
from ldkp.readers.paper_files import scan_papers
from ldkp.readers.papers import PaperRow, tidy_abstract
from ldkp.readers.records import read_records
from ldkp.readers.scanning import IdSet, Scan
from ldkp.readers.semantic_scholar import Citations
from ldkp.stages import Counts, Output, Source

T = TypeVar("T")
ROWS, SET_ASIDE, WANTED = "rows.parquet", "set-aside.jsonl", "wanted.npy"
_TEXT = pa.string()
CITATION_FIELDS = [("citing_id", _TEXT), ("cited_id", _TEXT), ("text", _TEXT)]
_LISTED = [("title", _TEXT), ("abstract", _TEXT), ("year", pa.int32())]
# `cell` is JSON: the keyphrases as written and their file's separator. Only matches are cut up.
_RECORDS = pa.schema(
    [*_LISTED, ("authors", STRINGS), ("cell", _TEXT), ("split", _TEXT), *TITLE_FIELDS]
)
_LISTS = [(name, STRINGS) for name in ("authors", "fields_of_study", "inbound", "outbound")]
_ENTRIES = pa.schema([("id", _TEXT), *_LISTED, ("venue", _TEXT), *_LISTS, *TITLE_FIELDS])
_BODIES = pa.schema(
    [
        ("id", _TEXT),
        ("abstract", _TEXT),
        ("headings", STRINGS),
        ("texts", STRINGS),
        ("citations", pa.list_(pa.struct(CITATION_FIELDS))),
    ]
)
_PLACE = re.compile(r"(.*?), line (\d+): (.*)", re.S)
# One or two bad lines say little about a short file.
_ALWAYS_ALLOWED = 2


def write_records(
    folder: Path, source: Source, split: str | None, encoding: str, literal: bool
) -> Counts:
    """`split` is that of the records that name none."""

    def rows(scan: Scan) -> Iterator[tuple[Any, ...]]:
        records = read_records(scan, encoding)
        sample = list(islice(records, 1000))
        separator = separator_of(record.keyphrases for record in sample)
        for record in chain(sample, records):
            written = record.keyphrases
            text = written if isinstance(written, str) else "".join(map(str, written))
            cell = orjson.dumps([written, separator]) if LETTER.search(text) else None
            listed = record.title, record.abstract, record.year, record.authors
            yield *listed, cell, record.split or split, *title_columns(record.title, literal)

    return _write(folder, [source], _RECORDS, rows)


def write_entries(folder: Path, shard: PaperShard, literal: bool, wanted: Part | None) -> Counts:
    """What a shard says of papers with full texts, or of the wanted ones."""

    def take(row: PaperRow) -> list[tuple[Any, ...]]:
        if (entry := row.entry()) is None:
            return []
        id, title, abstract, *rest = entry
        return [(id, title, tidy_abstract(abstract), *rest, *title_columns(title, literal))]

    return _write(folder, shard.sources, _ENTRIES, _scanner(shard, take, wanted))


def write_bodies(folder: Path, shard: PaperShard, wanted: Part) -> Counts:
    def take(row: PaperRow) -> list[tuple[Any, ...]]:
        if (body := row.body()) is None:
            return []
        headings, texts = zip(*((part.heading, part.text) for part in body.sections), strict=True)
        return [(body.id, tidy_abstract(body.abstract), headings, texts, body.citations)]

    return _write(folder, shard.sources, _BODIES, _scanner(shard, take, wanted), PAPERS)


def write_citations(folder: Path, shard: PaperShard, wanted: Part) -> Counts:
    rows = _scanner(shard, Citations.citations, wanted)
    return _write(folder, shard.sources, pa.schema(CITATION_FIELDS), rows)


def check_bad_lines(output: Output, share: float) -> None:
    """Fail the build if a shard had too many malformed lines."""
    bad, lines = output.counts.get("dropped/malformed", 0), output.counts["rows_in"]
    if bad > share * lines and (bad > _ALWAYS_ALLOWED or 2 * bad >= lines or not share):
        first = first_set_aside(output)
        raise LdkpError(
            f"{first['file']}: {bad:,} of {lines:,} lines are malformed, more than "
            f"corpus.max_bad_share={share:g} allows. "
            f"The first is line {first['line']}: {first['problem']}"
        )


def first_set_aside(output: Output) -> dict[str, Any]:
    with output.path(SET_ASIDE).open("rb") as file:
        return orjson.loads(file.readline())


def _scanner(
    shard: PaperShard, take: Callable[[Any], list[T]], wanted: Part | None
) -> Callable[[Scan], Iterator[T]]:
    ids = IdSet.load(wanted.path()) if wanted else None
    return lambda scan: scan_papers(scan, shard.layout, take, ids)


def _write(
    folder: Path,
    sources: Sequence[Source],
    schema: pa.Schema,
    read: Callable[[Scan], Iterable[Sequence[Any]]],
    *group: int,
) -> Counts:
    counts: Counter[str] = Counter()
    with (folder / SET_ASIDE).open("wb") as aside:

        def set_aside(error: LdkpError) -> None:
            place = _PLACE.fullmatch(str(error))
            if not place:
                raise error
            counts["dropped/malformed"] += 1
            line = {"file": place[1], "line": int(place[2]), "problem": place[3]}
            aside.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))

        scans = [Scan(source, set_aside) for source in sources]
        rows = progress(chain.from_iterable(map(read, scans)), f"reading {sources[0].name}")
        counts["rows_out"] = write_rows(folder / ROWS, schema, rows, *group)
    counts["rows_in"] = sum(scan.read for scan in scans)
    return counts
