"""The stage that settles every candidate pair, once the papers' bodies are at hand."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ldkp.build.catalogue import COMMON_WORDS, CROWDED, add_distinct, add_shards, add_sides
from ldkp.build.matching.evidence import Standing
from ldkp.build.matching.resolution import (
    AMBIGUOUS,
    MATCHED,
    SIDE_COLUMNS,
    add_verdicts,
    judge_row,
    resolve,
)
from ldkp.build.review import REVIEW, write_review
from ldkp.build.shards import ROWS
from ldkp.build.tables import Database, count, open_database, query_rows, read_batches, write_query
from ldkp.errors import LdkpError
from ldkp.stages import Counts, Output

MATCHES = "matches.parquet"
_SEARCHED_CHARACTERS = 100_000
_REVIEWED_A_RECORD = 5
# Names a pair by its content, so a decision outlives renamed and reordered files.
_PAIR = "'p' || left(md5(concat_ws('|', a.title, a.abstract, b.id)), 14)"


def matched_file(shard: int) -> str:
    """The matches among a shard of bodies, in its order. `body` is the row's number in it."""
    return f"matched-{shard:05}.parquet"


def citations_file(shard: int) -> str:
    """What the `citations` dataset says of those papers, in the same order."""
    return f"citations-{shard:05}.parquet"


def write_matches(
    folder: Path,
    records: list[Output],
    entries: list[Output],
    candidates: Output,
    bodies: list[Output],
    citations: list[Output],
    decisions: list[dict[str, str]],
    literal: bool,
    memory_gb: float,
) -> Counts:
    with open_database(folder, memory_gb) as (database, scratch):
        add_sides(database, records, entries)
        add_distinct(database, "bodies", bodies)
        add_shards(database, "verdicts", [candidates])
        add_shards(database, "crowded", [candidates], CROWDED)
        database.execute("""
            CREATE TABLE places AS
            SELECT b.n AS r, t.shard, t.row AS body FROM bodies t JOIN rights b USING (id)
        """)
        again = () if literal else _judge_by_bodies(database, candidates, bodies)
        add_verdicts(database, "second", scratch, again)
        applied = _rank(database, [row for row in decisions if row["decision"]])
        resolve(database)
        _check_accepted(database)
        _write_matched(database, folder, len(bodies))
        if citations:
            _write_citations(database, folder, citations, len(bodies))
        kept = {row["pair"] for row in decisions}
        doubts = (row for row in _doubts(database) if row["pair"] not in kept)
        write_review(folder / REVIEW, chain(doubts, decisions))
        return _funnel(database) | {"decisions": applied}


def _judge_by_bodies(
    database: Database, candidates: Output, bodies: list[Output]
) -> Iterator[tuple[Any, ...]]:
    """New verdicts for records that no abstract in the catalogue confirmed."""
    common_words = frozenset(candidates.path(COMMON_WORDS).read_text(encoding="utf-8").split())
    database.execute(f"""
        CREATE TABLE unconfirmed AS SELECT p.shard, b.id, l, r, equal, {SIDE_COLUMNS}
        FROM verdicts ANTI JOIN (FROM verdicts WHERE standing = {Standing.BY_TEXT:d}) USING (l)
        JOIN places p USING (r) JOIN lefts a ON a.n = l JOIN rights b ON b.n = r
        WHERE a.abstract != ''
    """)
    for number, shard in enumerate(bodies):
        pairs = defaultdict(list)
        for _, id, *pair in query_rows(database, f"FROM unconfirmed WHERE shard = {number}"):
            pairs[id].append(pair)
        for batch in read_batches(shard.path(ROWS)) if pairs else ():
            wanted = batch.filter([id in pairs for id in batch["id"].to_pylist()])
            texts = pc.utf8_slice_codeunits(
                pc.binary_join(wanted["texts"], " "), 0, _SEARCHED_CHARACTERS
            )
            columns = (column.to_pylist() for column in (wanted["id"], wanted["abstract"], texts))
            for id, abstract, text in zip(*columns, strict=True):
                for row in pairs.pop(id, ()):
                    yield judge_row(row, common_words, (abstract, text))
    database.execute("DROP TABLE unconfirmed")


def _rank(database: Database, decisions: list[dict[str, str]]) -> int:
    """Make the table that `resolve` reads, and return how many decisions found their pair."""
    names = ("decision", "pair", "record_title", "paper_id")
    columns = {name: pa.array([row[name] for row in decisions], pa.string()) for name in names}
    database.register(
        "decisions", pa.table(columns | {"number": pa.array(range(len(decisions)), pa.int64())})
    )
    database.execute(f"""
        CREATE TABLE decided AS WITH named AS (
            SELECT l, r, {_PAIR} AS pair, trim(a.title) AS record_title, b.id AS paper_id
            FROM verdicts JOIN lefts a ON a.n = l JOIN rights b ON b.n = r WHERE {bool(decisions)}
        ) SELECT l, r, decision, number FROM named JOIN decisions USING (pair)
        UNION SELECT l, r, decision, number FROM named
        JOIN decisions d USING (record_title, paper_id) WHERE d.pair = '';

        CREATE TABLE ranked AS WITH latest AS (
            SELECT l, r, equal, standing, rule, score FROM verdicts ANTI JOIN second USING (l, r)
            UNION ALL SELECT l, r, equal, standing, rule, score FROM second
        ) SELECT l, r, equal, score, p.shard, body,
            CASE WHEN body IS NULL OR decision = 'reject' THEN 0
                WHEN decision = 'accept' THEN {Standing.BY_USER:d} ELSE standing END AS standing,
            CASE WHEN body IS NULL AND (standing > 0 OR equal) THEN 'no_full_text'
                WHEN decision IS NOT NULL THEN 'review' ELSE rule END AS rule,
            -- Of two copies of a record, the held-out one is kept.
            CASE a.split WHEN 'test' THEN 2 WHEN 'validation' THEN 1 ELSE 0 END AS preference
        FROM latest JOIN lefts a ON a.n = l LEFT JOIN places p USING (r)
        LEFT JOIN (SELECT l, r, max(decision) AS decision FROM decided GROUP BY l, r) USING (l, r)
    """)
    return count(database, "(SELECT DISTINCT number FROM decided)")


def _check_accepted(database: Database) -> None:
    unmet = f"""
        SELECT any_value(a.title) FROM decided JOIN outcomes USING (l, r) JOIN lefts a ON a.n = l
        WHERE decision = 'accept' GROUP BY number
        HAVING NOT bool_or(outcome = '{MATCHED}') ORDER BY 1
    """
    for (title,) in database.sql(unmet).limit(1).fetchall():
        raise LdkpError(f"{REVIEW} accepts two pairs of one record or paper: {title!r}. Keep one.")


def _write_matched(database: Database, folder: Path, shards: int) -> None:
    database.execute(f"""
        CREATE TABLE matched AS SELECT o.shard, body, l, rule, score, a.title AS record_title,
            a.abstract AS record_abstract, a.cell, a.split, b.id, b.title, b.abstract, b.year,
            b.venue, b.authors, b.fields_of_study, b.inbound, b.outbound
        FROM outcomes o JOIN lefts a ON a.n = l JOIN rights b ON b.n = r WHERE outcome = '{MATCHED}'
    """)
    listed = "SELECT record_title, id AS paper_id, rule, round(score, 4) AS score FROM matched"
    write_query(folder / MATCHES, database, f"{listed} ORDER BY l")
    for shard in range(shards):
        query = f"SELECT * EXCLUDE (shard, l, rule, score) FROM matched WHERE shard = {shard}"
        write_query(folder / matched_file(shard), database, f"{query} ORDER BY body")


def _write_citations(
    database: Database, folder: Path, citations: list[Output], shards: int
) -> None:
    add_shards(database, "citations", citations)
    database.execute("""
        CREATE TABLE cited AS SELECT m.shard, body, citing_id, cited_id, text
        FROM (SELECT *, unnest([citing_id, cited_id]) AS id FROM citations)
        JOIN matched m USING (id) ORDER BY m.shard
    """)
    for shard in range(shards):
        query = f"SELECT DISTINCT * EXCLUDE (shard) FROM cited WHERE shard = {shard} ORDER BY ALL"
        write_query(folder / citations_file(shard), database, query)


def _doubts(database: Database) -> Iterator[dict[str, Any]]:
    query = f"""
        SELECT if(standing > {Standing.DOUBTFUL:d}, 'conflict', rule) AS reason,
            round(score, 3) AS score, a.title AS record_title, b.title AS paper_title,
            b.id AS paper_id, left(a.abstract, 400) AS record_abstract,
            left(b.abstract, 400) AS paper_abstract, {_PAIR} AS pair
        FROM (
            FROM outcomes WHERE outcome = '{AMBIGUOUS}'
            QUALIFY row_number() OVER (PARTITION BY l ORDER BY place) <= {_REVIEWED_A_RECORD}
        ) JOIN lefts a ON a.n = l JOIN rights b ON b.n = r ORDER BY l, place
    """
    for batch in database.sql(query).to_arrow_reader(1000):
        yield from batch.to_pylist()


def _funnel(database: Database) -> dict[str, float]:
    """Every record is matched, or dropped for one reason."""
    fates = database.sql(f"""
        WITH best AS (
            SELECT l, CASE WHEN outcome = '{MATCHED}' THEN 'rule/' || k.rule
                WHEN outcome = '{AMBIGUOUS}' THEN 'dropped/ambiguous'
                WHEN k.standing = {Standing.BY_TEXT:d} THEN 'dropped/repeated_record'
                WHEN k.standing > {Standing.DOUBTFUL:d} THEN 'dropped/better_record'
                WHEN k.rule != 'other_title' THEN 'dropped/' || k.rule END AS fate
            FROM ranked k LEFT JOIN outcomes USING (l, r) QUALIFY row_number() OVER (
                PARTITION BY l ORDER BY outcome = '{MATCHED}' DESC NULLS LAST,
                outcome = '{AMBIGUOUS}' DESC, k.standing DESC, k.equal DESC, k.score DESC, r
            ) = 1
        ) SELECT CASE WHEN cell IS NULL THEN 'dropped/no_keyphrases'
            WHEN short THEN 'dropped/short_title' WHEN fate IS NOT NULL THEN fate
            WHEN c.l IS NOT NULL THEN 'dropped/common_title' ELSE 'dropped/no_paper' END, count(*)
        FROM records a LEFT JOIN best ON best.l = a.n LEFT JOIN crowded c ON c.l = a.n
        GROUP BY ALL ORDER BY ALL
    """).fetchall()
    return dict(fates) | {"rows_out": count(database, "matched")}
