"""Scores on parts of a corpus: by length, by field of study, by where a keyphrase first occurs."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean

from ldkp.scoring.answers import PLACES
from ldkp.scoring.scorecard import Scorecard
from ldkp.scoring.scores import Columns, means
from ldkp.scoring.significance import Interval, intervals
from ldkp.scoring.standings import Standings

_SCORE = "all/f1_at_5"
_RECALL_CUT = 10
_EDGES = (3000, 6000, 9000, 12000)
_LENGTHS = (
    f"under {_EDGES[0]:,}",
    *(f"{low:,} to {high - 1:,}" for low, high in pairwise(_EDGES)),
    f"{_EDGES[-1]:,} or more",
)
# Fields are free text, and a corpus may have as many as it has papers.
_MOST_FIELDS = 20


@dataclass(frozen=True)
class Part:
    name: str
    documents: int
    means: Mapping[str, float]
    intervals: Mapping[str, Interval]


@dataclass(frozen=True)
class Breakdown:
    by: str
    score: str
    parts: list[Part]

    @cached_property
    def highest(self) -> float:
        return max(mean for part in self.parts for mean in part.means.values())


def break_down(standings: Standings) -> list[Breakdown]:
    """The breakdowns that the corpus allows, without their empty parts."""
    common, cards = standings.common, standings.ranked
    lengths = [[_LENGTHS[bisect(_EDGES, words)]] for words in common.words]
    fields, largest = _largest_fields(common.fields_of_study)
    by_place: dict[str, Columns] = {
        place: {method: _recall(card, place) for method, card in cards.items()} for place in PLACES
    }
    wanted = [
        ("length in words", _SCORE, _by_label(cards, lengths, _LENGTHS)),
        ("field of study", _SCORE, _by_label(cards, fields, largest)),
        ("where a keyphrase first occurs", f"all/recall_at_{_RECALL_CUT}", by_place),
    ]
    breakdowns = [
        Breakdown(by, score, _parts(parts, standings.seed)) for by, score, parts in wanted
    ]
    return [breakdown for breakdown in breakdowns if breakdown.parts]


def _largest_fields(fields: list[list[str]]) -> tuple[list[list[str]], list[str]]:
    """Each document's fields with the rare ones as `other`, and the fields from the largest on."""
    sizes = Counter(field for listed in fields for field in dict.fromkeys(listed))
    if not sizes:
        return fields, []
    largest = [field for field, _ in sizes.most_common(_MOST_FIELDS)]
    labels = [[field if field in largest else "other" for field in listed] for listed in fields]
    return [listed or ["unknown"] for listed in labels], [*largest, "other", "unknown"]


def _by_label(
    cards: Mapping[str, Scorecard], labels: list[list[str]], order: Sequence[str]
) -> dict[str, Columns]:
    return {
        label: {
            method: [
                score if label in listed else None
                for score, listed in zip(card.scores[_SCORE], labels, strict=True)
            ]
            for method, card in cards.items()
        }
        for label in order
    }


def _recall(card: Scorecard, place: str) -> list[float | None]:
    """Each document's recall of the references that first occur in `place`."""
    recalls = []
    for places, ranks in zip(card.places, card.ranks, strict=True):
        there = [rank for where, rank in zip(places, ranks, strict=True) if where == place]
        found = [rank is not None and rank <= _RECALL_CUT for rank in there]
        recalls.append(fmean(found) if found else None)
    return recalls


def _parts(parts: Mapping[str, Columns], seed: int) -> list[Part]:
    return [
        Part(name, documents, means(columns), intervals(columns, seed))
        for name, columns in parts.items()
        if (documents := sum(value is not None for value in next(iter(columns.values()))))
    ]
