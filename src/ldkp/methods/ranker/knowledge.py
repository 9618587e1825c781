"""What the training papers tell of phrases and words."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ldkp.methods.analysis import Hashes, best_first, key_hash, key_hashes
from ldkp.methods.analysis.frequencies import Frequencies, summed
from ldkp.methods.ranker.neighbours import Neighbours, Profile
from ldkp.methods.ranker.paper import LONGEST, Paper

TABLES = ("usage", "choices", "grammar")
_PROFILE_TERMS, _ROUGH_PROFILE_TERMS = 150, 400
DETERMINERS = frozenset(("the", "a", "an", "this", "these", "its", "their", "our", "each"))
BEFORE_VERBS = frozenset((
    "we", "to", "can", "will", "may", "not", "it", "which", "they", "be", "is", "are", "was",
    "were", "been", "also",
))  # fmt: skip


@dataclass(frozen=True)
class Knowledge:
    # The papers in which a phrase is salient, early and frequent (see `Paper.kinds`).
    usage: Frequencies
    # The papers in which a phrase is some part of a keyphrase, its first word, its last word, and
    # all of it; then the last again for each of `Paper.kinds`, and the first where it is salient.
    choices: Frequencies
    # The papers that use a word; how far it ends and begins runs of content words in them, follows
    # a determiner, stands where a verb does, and precedes a determiner. It stands in for a tagger.
    grammar: Frequencies
    neighbours: Neighbours

    @classmethod
    def load(cls, folder: Path) -> "Knowledge":
        tables = {name: Frequencies.load(folder / name) for name in TABLES}
        neighbours = Neighbours.load(folder / "neighbours")
        return cls(**tables, neighbours=neighbours)

    def save(self, folder: Path) -> None:
        for name in (*TABLES, "neighbours"):
            getattr(self, name).save(folder / name)


def shares(paper: Paper) -> dict[str, Frequencies]:
    """What one paper adds to each table."""
    salient = paper.kinds[:, 0]
    usage = summed(1, paper.candidates.hashes[salient], paper.kinds[salient].astype(np.uint32))
    return {"usage": usage, "choices": _choices(paper, usage), "grammar": _grammar(paper)}


@lru_cache(maxsize=1 << 14)
def pieces(key: str) -> tuple[int, ...]:
    """The hashes of a phrase key and of the shorter phrases within it."""
    stems = key.split()
    spans = (
        stems[start : start + size] for start in range(len(stems)) for size in range(1, LONGEST)
    )
    return tuple({key_hash(key), *(key_hash(" ".join(span)) for span in spans)})


def _choices(paper: Paper, usage: Frequencies) -> Frequencies:
    references = paper.references
    keys = np.unique(np.array([piece for key in references for piece in pieces(key)], np.uint64))
    opens = np.isin(keys, key_hashes(key.partition(" ")[0] for key in references))
    closes = np.isin(keys, key_hashes(key.rpartition(" ")[2] for key in references))
    whole, kinds = paper.labels(keys), usage.of(keys).T > 0
    columns = [np.ones_like(whole), opens, closes, whole, *(whole & kinds), kinds[0]]
    return summed(1, keys, np.column_stack(columns))


def _grammar(paper: Paper) -> Frequencies:
    text = paper.text
    ids, determiners = text.words.ids, text.among(DETERMINERS)
    roles = (
        text.closes_run,
        text.opens_run,
        np.roll(determiners, 1),
        np.roll(text.among(BEFORE_VERBS), 1),
        np.roll(determiners, -1),
    )
    uses = np.bincount(ids)
    # In hundredths, so that every paper has the same say.
    columns = [100 * np.bincount(ids[role], minlength=len(uses)) // uses for role in roles]
    return summed(1, text.word_hashes, np.column_stack([np.ones_like(uses), *columns]))


def rough_profile(paper: Paper) -> Profile:
    """The paper's terms by their use in it alone, before other papers are known."""
    candidates = paper.candidates
    starts = candidates.first.starts
    weights = np.log1p(candidates.counts) * (1 + 1 / (1 + starts / 150))
    weights[~paper.kinds[:, 0] | (candidates.first.lengths > 3)] = 0
    return _heaviest(candidates.hashes, weights, _ROUGH_PROFILE_TERMS)


def weighted(rough: Profile, usage: Frequencies) -> Profile:
    """The profile with terms weighted by their rarity, less those that no two papers share."""
    uses = usage.of(rough.terms).T[0]
    weights = rough.weights * np.log((usage.documents + 1) / (uses + 1)) * (uses > 0)
    return _heaviest(rough.terms, weights, _PROFILE_TERMS)


def _heaviest(terms: Hashes, weights: np.ndarray, count: int) -> Profile:
    used = np.flatnonzero(weights > 0)
    best = used[best_first(weights[used])[:count]]
    return Profile(terms[best], weights[best] / np.linalg.norm(weights[best]))
