"""From candidate pairs to at most one partner for each record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ldkp.build.matching.candidates import find_equal, find_similar
from ldkp.build.matching.evidence import Side, Standing, Verdict, judge
from ldkp.build.tables import Database, add_view, query_rows, write_rows
from ldkp.progress import progress

VERDICTS = pa.schema(
    [
        ("l", pa.int64()),
        ("r", pa.int64()),
        ("equal", pa.bool_()),
        ("standing", pa.int8()),
        ("rule", pa.string()),
        ("score", pa.float64()),
    ]
)
SIDE_COLUMNS = ", ".join(f"{side}.{name}" for side in "ab" for name in Side._fields)
MATCHED, AMBIGUOUS, OUTRANKED = "matched", "ambiguous", "outranked"
# Rivals whose scores are closer than this cannot be told apart.
_MARGIN = 0.015
_EQUAL = Verdict(Standing.BY_TITLE, "equal", 1.0)


def judge_pairs(database: Database, scratch: Path, literal: bool) -> frozenset[str]:
    """Make `verdicts`, in any order, and return the common words that `judge` needs."""
    find_equal(database)
    if literal:
        common_words = frozenset[str]()
        verdicts = ((*pair, *_EQUAL) for pair in query_rows(database, "FROM pairs"))
    else:
        common_words = find_similar(database, scratch)
        query = f"""
            SELECT l, r, equal, {SIDE_COLUMNS}
            FROM pairs JOIN lefts a ON a.n = l JOIN rights b ON b.n = r
        """
        rows = progress(query_rows(database, query), "comparing pairs")
        verdicts = (judge_row(row, common_words) for row in rows)
    add_verdicts(database, "verdicts", scratch, verdicts)
    return common_words


def judge_row(
    row: Sequence[Any], common_words: frozenset[str], body: tuple[str, str] | None = None
) -> tuple[Any, ...]:
    """From `l`, `r`, `equal` and the `SIDE_COLUMNS` to a row of `VERDICTS`."""
    return *row[:3], *judge(Side(*row[3:8]), Side(*row[8:]), row[2], common_words, body)


def add_verdicts(database: Database, name: str, scratch: Path, rows: Iterable[Any]) -> None:
    write_rows(scratch / f"{name}.parquet", VERDICTS, rows)
    add_view(database, name, [scratch / f"{name}.parquet"])


def resolve(database: Database) -> None:
    """Make `outcomes`: the rows of `ranked` that were not refused, each with its `outcome`.

    `ranked` has one row of `VERDICTS` for each pair, and a `preference` among copies of a paper.
    """
    database.execute(f"""
        CREATE TABLE open AS SELECT *, row_number() OVER (
            ORDER BY greatest(standing, {Standing.BY_TITLE:d}) DESC,
            if(standing = {Standing.BY_TEXT:d}, preference, 0) DESC, score DESC, l, r
        ) AS place FROM ranked WHERE standing > {Standing.REFUSED:d}
    """)
    pairs = database.sql("SELECT l, r, standing, score FROM open ORDER BY place").fetchnumpy()
    outcomes = np.where(pairs["standing"] > Standing.DOUBTFUL, 0, 1).astype(np.int8)
    contested = np.flatnonzero(repeats(pairs["l"]) | repeats(pairs["r"]))
    rows = list(zip(*(column[contested].tolist() for column in pairs.values()), strict=True))
    names = (MATCHED, AMBIGUOUS, OUTRANKED)
    outcomes[contested] = [names.index(outcome) for outcome in _contest(rows)]
    settled = {"place": np.arange(1, len(outcomes) + 1), "outcome": pa.array(names).take(outcomes)}
    database.register("settled", pa.table(settled))
    database.execute(
        "CREATE TABLE outcomes AS FROM open JOIN settled USING (place); DROP TABLE open"
    )
    database.unregister("settled")


def repeats(numbers: np.ndarray) -> np.ndarray:
    """Which of the numbers occur more than once."""
    _, which, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return counts[which] > 1


def _contest(pairs: list[tuple[int, int, int, float]]) -> list[str]:
    """Settle pairs that share a record, best first. A near tie is never guessed."""
    # The right side's numbers are negated, so that one dictionary serves both.
    claims: dict[int, list[int]] = defaultdict(list)
    for place, (left, right, _, _) in enumerate(pairs):
        claims[left].append(place)
        claims[~right].append(place)
    taken: set[int] = set()
    disputed: set[int] = set()
    matched = set()

    def rivals(place: int, other: int) -> bool:
        _, _, standing, score = pairs[place]
        left, right, other_standing, other_score = pairs[other]
        free = left not in taken and ~right not in taken
        level = max(other_standing, Standing.BY_TITLE) == standing
        return other != place and free and level and other_score > score - _MARGIN

    for place, (left, right, standing, _) in enumerate(pairs):
        ends = {left, ~right}
        if ends & taken or standing == Standing.DOUBTFUL:
            continue
        # Rivals that the text confirms are copies of one paper, and the best will do.
        if standing < Standing.BY_TEXT and (
            ends & disputed or any(rivals(place, other) for end in ends for other in claims[end])
        ):
            disputed |= ends
        else:
            taken |= ends
            matched.add(place)
    return [
        MATCHED if place in matched else OUTRANKED if {left, ~right} & taken else AMBIGUOUS
        for place, (left, right, _, _) in enumerate(pairs)
    ]
