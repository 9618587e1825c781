"""Matching any two bibliographies."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from ldkp.build.matching.candidates import CROWD, TITLE_FIELDS, title_columns
from ldkp.build.matching.resolution import AMBIGUOUS, MATCHED, judge_pairs, resolve
from ldkp.build.tables import STRINGS, add_view, count, open_database, query_rows, write_rows
from ldkp.errors import LdkpError
from ldkp.progress import progress
from ldkp.readers.records import check_records, read_records
from ldkp.readers.row import refuse
from ldkp.readers.scanning import Scan
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Source, Stage, Workspace, find_sources

log = logging.getLogger(__name__)
_FILE = "records.parquet"
_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("abstract", pa.string()),
        ("year", pa.int32()),
        ("authors", STRINGS),
        *TITLE_FIELDS,
    ]
)
# Below this size, starting processes takes longer than reading.
_PARALLEL_BYTES = 20 << 20
# An abstract or a year may still have settled such a title.
_TOO_COMMON = f"""(
    SELECT DISTINCT l FROM crowded
    ANTI JOIN (FROM outcomes WHERE outcome IN ('{MATCHED}', '{AMBIGUOUS}')) USING (l)
)"""


def match_bibliographies(
    left: str, right: str, settings: Settings, right_encoding: str | None = None
) -> Iterator[tuple[str, str, float]]:
    """The ids and the score of each match, in the order of the left side."""
    sides = {"lefts": find_sources([left]), "rights": find_sources([right])}
    encodings = {"lefts": settings.encoding, "rights": right_encoding or settings.encoding}
    files = [(source, encodings[name]) for name, side in sides.items() for source in side]
    for source, encoding in files:
        check_records(source, encoding, labelled=False)
    literal = settings.corpus.matching == "equal"
    stages = []
    for source, encoding in files:
        # Two files may have one name, size and time, so the key is the location.
        inputs = {"place": source.location, "encoding": encoding, "literal": literal}
        stages.append(Stage("records", _write, inputs, {"source": source}))
    parallel = sum(source.size for source, _ in files) > _PARALLEL_BYTES
    with Workspace.temporary(settings.workers if parallel else 1) as workspace:
        outputs = iter(workspace.run_shards(stages))
        with open_database(Path(workspace.store.location), settings.memory_gb) as (
            database,
            scratch,
        ):
            for (name, side), location in zip(sides.items(), (left, right), strict=True):
                add_view(database, f"all_{name}", [next(outputs).path(_FILE) for _ in side])
                database.execute(
                    f"CREATE VIEW {name} AS FROM all_{name} WHERE NOT ({literal} AND short)"
                )
                repeated = (
                    f"SELECT id FROM all_{name} GROUP BY id HAVING count(*) > 1 ORDER BY id LIMIT 1"
                )
                for (id,) in database.sql(repeated).fetchall():
                    raise LdkpError(f"{location}: the id {id!r} is in more than one row")
            judge_pairs(database, scratch, literal)
            database.execute("CREATE VIEW ranked AS SELECT *, 0 AS preference FROM verdicts")
            resolve(database)
            matched, ambiguous = (
                count(database, f"(SELECT DISTINCT l FROM outcomes WHERE outcome = '{outcome}')")
                for outcome in (MATCHED, AMBIGUOUS)
            )
            total = count(database, "all_lefts")
            log.info(f"{matched:,} of {total:,} records matched; {ambiguous:,} more are ambiguous")
            if common := count(database, _TOO_COMMON):
                log.warning(
                    f"{common:,} more have a title that is too common to pair: over {CROWD} "
                    f"records of {right} share it"
                )
            yield from query_rows(
                database,
                f"""SELECT a.id, b.id, score FROM outcomes JOIN lefts a ON a.n = l
                JOIN rights b ON b.n = r WHERE outcome = '{MATCHED}' ORDER BY l""",
            )


def _write(folder: Path, place: str, source: Source, encoding: str, literal: bool) -> Counts:
    def rows() -> Iterator[tuple[Any, ...]]:
        scan = Scan(source, refuse)
        records = read_records(scan, encoding, labelled=False)
        for record in progress(records, f"reading {source.name}"):
            if not record.id:
                raise LdkpError(f"{place}: row {scan.read} has no id")
            title = title_columns(record.title, literal)
            yield record.id, record.abstract, record.year, record.authors, *title

    return {"rows_out": write_rows(folder / _FILE, _SCHEMA, rows())}
