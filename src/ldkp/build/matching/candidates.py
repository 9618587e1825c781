"""Pairs of titles that are worth a closer look: equal keys, then similar titles in blocks.

Both functions read the views `lefts` and `rights`, with a number `n` and the `TITLE_FIELDS`.
"""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
from rapidfuzz import fuzz, process
from xxhash import xxh3_64_intdigest

from ldkp.build.tables import Database, add_view, write_batches
from ldkp.text.titles import is_short, literal_key, lossy_key, spell_signs, title_words

TITLE_FIELDS = [("words", pa.string()), ("short", pa.bool_()), ("keys", pa.list_(pa.uint64()))]
_SIDES = ("lefts", "rights")
# Titles that more papers than this share are paired only if their abstracts start alike.
CROWD = 50
# A title joins the block of each pair of its rarest words. Larger blocks say nothing.
_RAREST, _BLOCK = 4, 30
_LEAST_RATIO, _LEAST_SET_RATIO = 80, 92
_BATCH = 100_000
_BLOCKS = pa.schema([("title", pa.int64()), ("key", pa.uint64()), ("bits", pa.uint64())])
_PAIRS = pa.schema([("l", pa.int64()), ("r", pa.int64())])


def title_columns(title: str, literal: bool) -> tuple[str, bool, list[int]]:
    """The values of `TITLE_FIELDS`. An empty key would match every other, so none is made."""
    spelt = spell_signs(title)
    words = title_words(spelt)
    if literal:
        keys = [literal_key(title)]
    else:
        keys = [words.replace(" ", "")] + ([] if title.isascii() else [lossy_key(spelt)])
    hashes = [xxh3_64_intdigest(key.encode()) for key in keys if key and words]
    return words, is_short(title), hashes


def find_equal(database: Database) -> None:
    """Make the tables `pairs(l, r, equal)`, and `crowded(l)` for titles too common to pair."""
    for side in _SIDES:
        database.execute(
            f"CREATE TABLE {side}_keys AS SELECT DISTINCT n, unnest(keys) AS key FROM {side}"
        )
    hinted = """
        SELECT n, hash(key, coalesce(
            nullif(left(regexp_replace(lower(abstract), '[^a-z]', '', 'g'), 40), ''), year::TEXT
        )) AS key
        FROM {0}_keys SEMI JOIN crowds USING (key) JOIN {0} USING (n)
    """
    database.execute(f"""
        CREATE TABLE crowds AS SELECT key FROM rights_keys GROUP BY key HAVING count(*) > {CROWD};
        CREATE TABLE crowded AS SELECT n AS l FROM lefts_keys SEMI JOIN crowds USING (key);
        INSERT INTO lefts_keys {hinted.format("lefts")};
        INSERT INTO rights_keys FROM ({hinted.format("rights")})
        QUALIFY count(*) OVER (PARTITION BY key) <= {CROWD};
        CREATE TABLE pairs AS SELECT DISTINCT a.n AS l, b.n AS r, true AS equal
        FROM lefts_keys a ANTI JOIN crowds USING (key) JOIN rights_keys b USING (key);
        DROP TABLE lefts_keys; DROP TABLE rights_keys
    """)


def find_similar(database: Database, scratch: Path) -> frozenset[str]:
    """Add similar titles to `pairs`, and return the words that several titles use."""
    database.execute("""
        CREATE TABLE vocabulary AS
        SELECT word, count(*) AS uses, min(side) < max(side) AS shared FROM (
            SELECT unnest(string_split(words, ' ')) AS word, 0 AS side FROM lefts
            UNION ALL SELECT unnest(string_split(words, ' ')), 1 FROM rights
        ) GROUP BY word
    """)
    # A word on one side only, as most typos are, can find no partner.
    shared = database.sql(
        "SELECT hash(word) AS hash, row_number() OVER (ORDER BY uses, word) AS rank "
        "FROM vocabulary WHERE shared ORDER BY hash"
    ).fetchnumpy()
    for side in _SIDES:
        titles = database.sql(
            "SELECT n, list_distinct([hash(word) FOR word IN split]) AS words, "
            "hash(split[:3]) AS opening "
            f"FROM (SELECT n, string_split(words, ' ') AS split FROM {side} WHERE NOT short)"
        ).to_arrow_reader(_BATCH)
        blocks = (_blocks(batch, shared["hash"], shared["rank"]) for batch in titles)
        write_batches(scratch / f"{side}.parquet", _BLOCKS, blocks)
        add_view(database, f"{side}_blocks", [scratch / f"{side}.parquet"])
    database.execute(f"""
        CREATE TABLE blocked AS
        WITH large AS (SELECT key FROM rights_blocks GROUP BY key HAVING count(*) > {_BLOCK})
        SELECT DISTINCT a.title AS l, b.title AS r
        FROM lefts_blocks a JOIN (FROM rights_blocks ANTI JOIN large USING (key)) b USING (key)
        WHERE bit_count(a.bits & b.bits) >= 0.65 * least(bit_count(a.bits), bit_count(b.bits))
    """)
    compared = database.sql("""
        SELECT l, r, a.words AS a, b.words AS b FROM blocked ANTI JOIN pairs USING (l, r)
        JOIN lefts a ON a.n = l JOIN rights b ON b.n = r
    """).to_arrow_reader(_BATCH)
    write_batches(scratch / "similar.parquet", _PAIRS, _similar(compared))
    add_view(database, "alike", [scratch / "similar.parquet"])
    database.execute("INSERT INTO pairs SELECT l, r, false FROM alike; DROP TABLE blocked")
    common = "SELECT word FROM vocabulary WHERE uses > 2 ORDER BY uses DESC, word LIMIT 300000"
    return frozenset(word for (word,) in database.sql(common).fetchall())


def _blocks(titles: pa.RecordBatch, hashes: np.ndarray, ranks: np.ndarray) -> list[np.ndarray]:
    """Each title's blocks, with a bit for each of its words, by which most pairs are told apart."""
    if not len(hashes):
        return [np.empty(0, np.int64)] * 3
    words = titles["words"].flatten().to_numpy()
    owners = titles["words"].value_parent_indices().to_numpy()
    at = np.minimum(hashes.searchsorted(words), len(hashes) - 1)
    known = hashes[at] == words
    bits = np.zeros(len(titles), np.uint64)
    np.bitwise_or.at(bits, owners[known], np.uint64(1) << (words[known] & np.uint64(63)))
    ordered = np.sort(owners[known].astype(np.int64) << 32 | ranks[at[known]])
    owners, rank = ordered >> 32, (ordered & (2**32 - 1)).astype(np.uint64)
    firsts = owners.searchsorted(np.arange(len(titles)))
    sizes = np.diff(firsts, append=len(owners))
    # A subtitle on one side only may hold all its rarest words, so the opening is a block too.
    rows, keys = [np.arange(len(titles))], [titles["opening"].to_numpy()]
    for one, other in combinations(range(_RAREST), 2):
        rows.append(np.flatnonzero(sizes > other))
        keys.append(rank[firsts[rows[-1]] + one] << np.uint64(32) | rank[firsts[rows[-1]] + other])
    row = np.concatenate(rows)
    return [titles["n"].to_numpy()[row], np.concatenate(keys), bits[row]]


def _similar(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        titles = batch["a"].to_pylist(), batch["b"].to_pylist()
        alike = process.cpdist(*titles, scorer=fuzz.ratio, score_cutoff=_LEAST_RATIO)
        # One title may lack the other's subtitle.
        shared = process.cpdist(*titles, scorer=fuzz.token_set_ratio, score_cutoff=_LEAST_SET_RATIO)
        yield batch.select(["l", "r"]).filter((alike > 0) | (shared > 0))
