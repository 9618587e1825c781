"""The features that are cheap enough for every salient candidate. They choose the shortlist."""

import numpy as np

from ldkp.methods.analysis import tokens
from ldkp.methods.ranker.features.phrases import Features, Phrases, grouped, rate
from ldkp.methods.ranker.knowledge import Knowledge
from ldkp.methods.ranker.paper import Paper


def salient_phrases(paper: Paper, knowledge: Knowledge) -> Phrases:
    """The candidates that are early, repeated, in a heading or a keyphrase of another paper."""
    every = Phrases(paper, knowledge, paper.candidates)
    kept = paper.conspicuous.copy()
    kept[~kept] = knowledge.choices.of(paper.candidates.hashes[~kept]).T[3] > 0
    return every.where(kept)


def screening_features(phrases: Phrases) -> Features:
    text, knowledge, candidates = phrases.paper.text, phrases.knowledge, phrases.candidates
    first, counts = candidates.first, candidates.counts
    salient, early, frequent = knowledge.usage.of(candidates.hashes).T
    inside, _, _, chosen, *by_kind, inside_salient = knowledge.choices.of(candidates.hashes).T
    rarity = np.log((knowledge.usage.documents + 1) / (salient + 1))
    stem_counts = np.bincount(text.stems.ids)[text.stems.ids[phrases.word_places]]
    words = phrases.over_words("word_count", stem_counts)
    grammar = knowledge.grammar.of(text.word_hashes).T
    closing, _, _, verbal, _ = rate(grammar[1:] / 100, grammar[0], 0.3, 1)
    zones = phrases.paper.zones
    return (
        grouped("frequency", {
            "count": counts,
            "density": counts / len(text),
            "paper_length": np.full(len(phrases), len(text)),
            "tfidf": counts * rarity / (counts * rarity).max(initial=1e-9),
            "cohesion": counts / words["word_count_least"],
            **words,
        })
        | grouped("position", {
            "first": first.starts,
            "decayed": phrases.total(1 / (1 + phrases.starts / 100)),
            **{zone: phrases.total(mask[phrases.starts]) for zone, mask in zones.items()},
        })
        | grouped("wording", {
            "tokens": first.lengths,
            "characters": first.sum(text.sizes),
            "inner_stops": first.sum(~text.content),
            "hyphens": first.sum(text.has(tokens.HYPHENATED)),
            "opens_run": phrases.mean(text.opens_run[phrases.starts]),
            "closes_run": phrases.mean(text.closes_run[phrases.lasts]),
            "whole": phrases.mean(phrases.whole),
            "whole_count": phrases.total(phrases.whole),
            "last_closing": phrases.mean(closing[text.words.ids[phrases.lasts]]),
            "first_verbal": phrases.mean(verbal[text.words.ids[phrases.starts]]),
        })
        | grouped("usage", {"salient": salient, "early": early, "frequent": frequent})
        | grouped("choices", {
            "chosen": chosen,
            "inside": inside,
            "alone": rate(chosen, inside, 0.3),
            "rate": rate(chosen, salient, 0.02),
            "salient_rate": rate(by_kind[0], salient, 0.02),
            "early_rate": rate(by_kind[1], early, 0.05),
            "frequent_rate": rate(by_kind[2], frequent, 0.05),
            "inside_rate": rate(inside_salient, salient, 0.05),
        })
    )  # fmt: skip
