"""Features from the paper alone: where a phrase stands, how it is written, what is beside it."""

from functools import lru_cache

import numpy as np

from ldkp.methods.analysis import tokens
from ldkp.methods.ranker.features.phrases import Features, Phrases, grouped
from ldkp.methods.ranker.knowledge import BEFORE_VERBS

# Roughly from what ends a noun to what never does, so that one split parts them.
_ENDINGS = (
    "ics", "ions", "ion", "ity", "ities", "ism", "ogy", "sis", "ment", "ments", "nce", "ness",
    "ers", "ors", "er", "or", "ss", "ous", "s", "ing", "", "ic", "al", "ive", "ble", "ent", "ant",
    "ate", "ize", "ed", "ly",
)  # fmt: skip
_LONGEST_ENDINGS = sorted(_ENDINGS, key=len, reverse=True)
_BEFORE = {
    "the": ("the",),
    "a": ("a", "an"),
    "pointer": ("this", "these", "our", "its", "their", "each", "such"),
    "of": ("of",),
    "for": ("for", "on", "in", "to"),
    "means": ("using", "via", "with", "by", "use", "uses"),
    "list": ("and", ",", "or"),
    "naming": ("called", "named", "termed", "as", "namely", ":"),
    "quote": ('"', "“", "`", "'", "‘"),
    "bracket": ("(",),
    "verb_cue": tuple(BEFORE_VERBS),
}
_AFTER = {
    "is": ("is", "are", "has", "have", "can"),
    "of": ("of",),
    "list": ("and", ",", "or"),
    "stop": (".",),
    "bracket": ("(",),
    "citation": ("[",),
    "determiner": ("the", "a", "an"),
}
_CUES = {
    "claim": frozenset((
        "propose", "proposes", "proposed", "present", "presents", "presented", "introduce",
        "introduces", "paper", "novel", "new", "article",
    )),
    "we": frozenset(("we", "our")),
    "citing": frozenset(("[", "al.")),
}  # fmt: skip
_SLICES = 20


def position_features(phrases: Phrases) -> Features:
    text, zones, starts = phrases.paper.text, phrases.paper.zones, phrases.starts
    ids, first, size = phrases.candidates.ids, phrases.candidates.first.starts, len(text)
    slices = np.zeros((len(phrases), _SLICES))
    np.add.at(slices, (ids, starts * _SLICES // size), 1.0)
    sentences = text.sentence_ids
    features = {
        "first_share": first / size,
        "first_sentence": sentences[first],
        "second": phrases.least(np.where(starts == first[ids], size, starts)),
        "first_whole": phrases.least(np.where(phrases.whole, starts, size)),
        "first_in_body": phrases.least(np.where(zones["title"][starts], size, starts)),
        "last_share": phrases.most(starts) / size,
        "mean_share": phrases.mean(starts) / size,
        "slices": (slices > 0).sum(axis=1),
        "burst": slices.max(axis=1) / phrases.candidates.counts,
        "closing": phrases.total(starts >= size - 500),
        "title_length": np.full(len(phrases), zones["title"].sum()),
        "abstract_length": np.full(len(phrases), zones["abstract"].sum()),
    }
    for limit in (500, 1000, 2000):
        features[f"before_{limit}"] = phrases.total(starts < limit)
    for zone in ("title", "abstract", "headings"):
        inside = zones[zone][starts]
        features[f"{zone}_whole"] = phrases.total(inside & phrases.whole)
        features[f"{zone}_closing"] = phrases.total(inside & text.closes_run[phrases.lasts])
        uses = np.bincount(text.stems.ids[zones[zone]], minlength=len(text.stems.strings))
        words = phrases.over_words(zone, uses[text.stems.ids[phrases.word_places]])
        features |= {name: words[name] for name in (f"{zone}_least", f"{zone}_mean")}
    for name, cues in _CUES.items():
        cued = np.bincount(sentences, text.among(cues)) > 0
        features[f"{name}_sentences"] = phrases.mean(cued[sentences[starts]])
    return grouped("position", features)


def wording_features(phrases: Phrases) -> Features:
    text, starts, lasts = phrases.paper.text, phrases.starts, phrases.lasts
    before, after = starts - 1, (lasts + 1) % len(text)
    words, first = text.words, phrases.candidates.first
    endings = np.fromiter(map(_ending, words.strings), np.intp)
    plural = np.isin(endings, [_ENDINGS.index(end) for end in ("s", "ions", "ers", "ors", "ments")])
    capitalised = text.has(tokens.CAPITALISED)
    prose = ~(phrases.paper.zones["title"] | phrases.paper.zones["headings"] | text.opens_sentence)
    features = {
        "last_ending": phrases.mean(endings[words.ids[lasts]]),
        "last_ending_least": phrases.least(endings[words.ids[lasts]]),
        "first_ending": phrases.mean(endings[words.ids[starts]]),
        "plural": phrases.mean(plural[words.ids[lasts]]),
        "first_capital": phrases.mean((capitalised & prose)[starts]),
        "last_capital": phrases.mean((capitalised & prose)[lasts]),
        "last_all_capitals": phrases.mean(text.has(tokens.ALL_CAPITALS)[lasts]),
        "first_all_capitals": phrases.mean(text.has(tokens.ALL_CAPITALS)[starts]),
        "digits": first.sum(text.has(tokens.HAS_DIGIT)),
        "opens_sentence": phrases.mean(text.opens_sentence[starts]),
        "spellings": phrases.most(lasts - starts) - phrases.least(lasts - starts),
        "before_number": phrases.mean(text.has(tokens.HAS_DIGIT)[after]),
        "shortest_word": phrases.over_words("", text.sizes[phrases.word_places])["_least"],
    }
    for side, places, cues in (("after", before, _BEFORE), ("before", after, _AFTER)):
        for name, cue in cues.items():
            features[f"{side}_{name}"] = phrases.mean(text.among(frozenset(cue))[places])
    for side, places, ends in (
        ("left", before, text.opens_run[starts]),
        ("right", after, text.closes_run[lasts]),
    ):
        features |= _company(phrases, side, text.stems.ids[places], ends)
    counted = phrases.paper.candidates
    order = np.argsort(counted.hashes)
    for name, hashes in phrases.shortened().items():
        found = order[np.minimum(counted.hashes.searchsorted(hashes, sorter=order), len(order) - 1)]
        known = counted.hashes[found] == hashes
        features[f"share_of_{name}"] = known * phrases.candidates.counts / counted.counts[found]
    return grouped("wording", features)


def _company(phrases: Phrases, side: str, stems: np.ndarray, ends: np.ndarray) -> Features:
    """How varied the words on one side are. A fragment of a term always has the same one."""
    ids, counts = phrases.candidates.ids, phrases.candidates.counts
    _, pairs, sizes = np.unique(ids * len(phrases.paper.text) + stems, False, True, True)
    together = sizes[pairs]
    return {
        f"{side}_entropy": phrases.mean(np.log(counts[ids] / together)),
        f"{side}_companion": phrases.most(together * ~ends) / counts,
        f"{side}_extensions": phrases.total(~ends / together),
    }


@lru_cache(maxsize=1 << 16)
def _ending(word: str) -> int:
    return _ENDINGS.index(next(filter(word.endswith, _LONGEST_ENDINGS)))
