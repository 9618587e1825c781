"""Precision, recall and F1 of one document's ranked keyphrases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ldkp.documents import Document, Prediction
from ldkp.scoring.answers import ABSENT, Answers
from ldkp.text.words import phrase_key

Protocol = Literal["ldkp", "padded"]
References = Sequence[tuple[str, ...]]

PROTOCOLS: tuple[Protocol, ...] = ("ldkp", "padded")
GROUPS = ("all", "present", "absent")
CUTS = ("5", "10", "15", "o", "m")
MEASURES = ("precision", "recall", "f1")
_NAMES = {
    (group, cut): [f"{group}/{measure}_at_{cut}" for measure in MEASURES]
    for group in GROUPS
    for cut in CUTS
}
SCORE_NAMES = [name for names in _NAMES.values() for name in names]


@dataclass(frozen=True)
class Ranking:
    """Distinct predictions held against one group of references."""

    # For each reference, the rank of the prediction that found it. The best has rank 1.
    ranks: list[int | None]
    predictions: int
    chosen: int

    def measure(self, k: int, protocol: Protocol) -> tuple[float, float, float]:
        """Precision, recall and F1 of the first `k` predictions."""
        right = sum(rank <= k for rank in self.ranks if rank)
        if not right:
            return 0.0, 0.0, 0.0
        given = k if protocol == "padded" else min(k, self.predictions)
        wanted = len(self.ranks)
        return right / given, right / wanted, 2 * right / (given + wanted)


def rank_groups(answers: Answers, prediction: Prediction) -> dict[str, Ranking]:
    """A ranking for `all`, and for each other group in which the document has a reference."""
    keys = [phrase_key(keyphrase.phrase) for keyphrase in prediction.keyphrases]
    chosen = set(keys[: prediction.chosen])
    ranked = [key for key in dict.fromkeys(keys) if key]

    def ranking(references: References, found: list[str]) -> Ranking:
        return Ranking(find_ranks(references, found), len(found), len(chosen.intersection(found)))

    placed = list(zip(answers.references, answers.places, strict=True))
    rankings = {"all": ranking(answers.references, ranked)}
    if present := [forms for forms, place in placed if place != ABSENT]:
        rankings["present"] = ranking(present, ranked)
    if absent := [forms for forms, place in placed if place == ABSENT]:
        rankings["absent"] = ranking(absent, [key for key in ranked if key not in answers.text])
    return rankings


def find_ranks(references: References, ranked: Iterable[str]) -> list[int | None]:
    """The rank that finds each reference. A key finds one reference, and a reference one key."""
    waiting: dict[str, list[int]] = {}
    # A key that several references accept goes to the one with the fewest other chances.
    for index in sorted(range(len(references)), key=lambda index: len(references[index])):
        for key in references[index]:
            waiting.setdefault(key, []).append(index)
    ranks: list[int | None] = [None] * len(references)
    for rank, key in enumerate(ranked, 1):
        for index in waiting.get(key, ()):
            if ranks[index] is None:
                ranks[index] = rank
                break
    return ranks


def hits(references: References, ranked: Sequence[str]) -> list[bool]:
    """Whether each ranked key finds a reference that no better key has found."""
    ranks = set(find_ranks(references, ranked))
    return [rank in ranks for rank in range(1, len(ranked) + 1)]


def score_rankings(
    rankings: dict[str, Ranking], protocol: Protocol, chooses: bool
) -> dict[str, float]:
    """Scores under names such as `present/f1_at_5`.

    A group (all, present, absent) in which the document has no reference is left out, and so is
    `_at_m` unless the method `chooses` a number.
    """
    scores: dict[str, float] = {}
    for group, ranking in rankings.items():
        cuts = (5, 10, 15, len(ranking.ranks), ranking.chosen)
        for cut, k in zip(CUTS, cuts, strict=True):
            if ranking.ranks and (chooses or cut != "m"):
                scores.update(zip(_NAMES[group, cut], ranking.measure(k, protocol), strict=True))
    return scores


def score_document(
    document: Document, prediction: Prediction, protocol: Protocol = "ldkp"
) -> dict[str, float]:
    """One document's scores. To score it several times, keep its `Answers` and use their parts."""
    rankings = rank_groups(Answers.of(document), prediction)
    return score_rankings(rankings, protocol, prediction.chosen is not None)
