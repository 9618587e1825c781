"""One entry for each paper with a full text, and the papers whose titles resemble a record's."""

from collections.abc import Sequence
from pathlib import Path

from ldkp.build.matching.resolution import VERDICTS, judge_pairs
from ldkp.build.shards import ROWS, WANTED
from ldkp.build.tables import Database, add_view, count, open_database, query_rows, write_query
from ldkp.readers.scanning import IdSet
from ldkp.stages import Counts, Output

COMMON_WORDS, CROWDED = "common-words.txt", "crowded.parquet"


def add_shards(database: Database, name: str, shards: Sequence[Output], file: str = ROWS) -> None:
    add_view(database, name, [shard.path(file) for shard in shards])


def add_distinct(database: Database, name: str, shards: Sequence[Output]) -> None:
    """A view of some shards in which only the first row of each id is kept."""
    add_shards(database, f"all_{name}", shards)
    database.execute(f"""
        CREATE TABLE repeated_{name} AS SELECT n FROM all_{name}
        ANTI JOIN (SELECT min(n) AS n FROM all_{name} GROUP BY id) USING (n);
        CREATE VIEW {name} AS FROM all_{name} ANTI JOIN repeated_{name} USING (n)
    """)


def add_sides(database: Database, records: Sequence[Output], entries: Sequence[Output]) -> None:
    """The views that the matcher reads."""
    add_shards(database, "records", records)
    database.execute("CREATE VIEW lefts AS FROM records WHERE cell IS NOT NULL AND NOT short")
    add_distinct(database, "rights", entries)


def write_listed(folder: Path, entries: list[Output], memory_gb: float) -> Counts:
    """The ids of all full texts, by which the far larger companion datasets are filtered."""
    with open_database(folder, memory_gb) as (database, _):
        add_shards(database, "entries", entries)
        ids = query_rows(database, "SELECT id FROM entries")
        IdSet.of(id for (id,) in ids).save(folder / WANTED)
        return {"rows_in": count(database, "entries")}


def write_catalogue(
    folder: Path,
    entries: list[Output],
    papers: list[Output],
    abstracts: list[Output],
    memory_gb: float,
) -> Counts:
    """Complete the entries from `papers` and `abstracts`, which are cleaner than a parsed PDF."""
    with open_database(folder, memory_gb) as (database, _):
        add_distinct(database, "own", entries)
        for name, shards in (("papers", papers), ("abstracts", abstracts)):
            if shards:
                add_distinct(database, name, shards)
            else:
                database.execute(f"CREATE VIEW {name} AS FROM own LIMIT 0")
        merged = """
            SELECT id, if(p.words != '', p.title, e.title) AS title,
                coalesce(nullif(a.abstract, ''), e.abstract) AS abstract,
                coalesce(p.year, e.year) AS year, coalesce(p.venue, e.venue) AS venue,
                coalesce(nullif(p.authors, []), e.authors) AS authors,
                coalesce(nullif(p.fields_of_study, []), e.fields_of_study) AS fields_of_study,
                e.inbound, e.outbound, if(p.words != '', p.words, e.words) AS words,
                if(p.words != '', p.short, e.short) AS short, list_concat(p.keys, e.keys) AS keys
            FROM own e LEFT JOIN papers p USING (id) LEFT JOIN abstracts a USING (id) ORDER BY e.n
        """
        return {"rows_out": write_query(folder / ROWS, database, merged)}


def write_candidates(
    folder: Path, records: list[Output], entries: list[Output], literal: bool, memory_gb: float
) -> Counts:
    """Judge pairs by what the catalogue says, and list the papers whose bodies are wanted."""
    with open_database(folder, memory_gb) as (database, scratch):
        add_sides(database, records, entries)
        common_words = judge_pairs(database, scratch, literal)
        (folder / COMMON_WORDS).write_text("\n".join(sorted(common_words)), encoding="utf-8")
        ordered = f"SELECT {', '.join(VERDICTS.names)} FROM verdicts ORDER BY l, r"
        pairs = write_query(folder / ROWS, database, ordered)
        write_query(folder / CROWDED, database, "SELECT DISTINCT l FROM crowded ORDER BY l")
        # The PDF's own abstract may yet confirm a pair that the catalogue could not.
        wanted = """
            SELECT DISTINCT id FROM verdicts JOIN rights b ON b.n = r
            WHERE standing > 0 OR equal OR (abstract = '' AND rule = 'other_title' AND score >= 0.8)
        """
        IdSet.of(id for (id,) in query_rows(database, wanted)).save(folder / WANTED)
        return {
            "rows_in": count(database, "lefts"),
            "papers": count(database, "rights"),
            "pairs": pairs,
        }
