"""Features from other papers: what their authors chose, above all in papers on the same topic."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ldkp.methods.analysis import Floats, Ints, key_hash
from ldkp.methods.ranker.features.phrases import Features, Phrases, grouped, rate
from ldkp.methods.ranker.knowledge import Knowledge, pieces, rough_profile, weighted
from ldkp.methods.ranker.paper import Paper
from ldkp.text.words import phrase_key

_ROLES = ("closing", "opening", "determined", "verbal", "transitive")
known_key = lru_cache(maxsize=1 << 16)(phrase_key)


@dataclass(frozen=True)
class Topic:
    """The nearest training papers, nearest first, and the keys of their keyphrases."""

    papers: Ints
    cosines: Floats
    # Each paper's say. The total is below 1, and far below where no paper is near.
    weights: Floats
    keyphrases: list[dict[str, str]]

    @classmethod
    def of(cls, paper: Paper, knowledge: Knowledge) -> "Topic":
        neighbours = knowledge.neighbours
        papers, cosines = neighbours.nearest(weighted(rough_profile(paper), knowledge.usage))
        keyphrases = [
            {known_key(phrase): phrase for phrase in neighbours.keyphrases[index]}
            for index in papers.tolist()
        ]
        return cls(papers, cosines, cosines**2 / (np.sum(cosines**2) + 0.05), keyphrases)


def topic_features(phrases: Phrases, topic: Topic) -> Features:
    votes: Counter[int] = Counter()
    piece_votes: Counter[int] = Counter()
    nearest: dict[int, float] = {}
    for keys, weight, cosine in zip(
        topic.keyphrases, topic.weights.tolist(), topic.cosines.tolist(), strict=True
    ):
        for whole in map(key_hash, keys):
            votes[whole] += weight
            nearest.setdefault(whole, cosine)
        for piece in {piece for key in keys for piece in pieces(key)}:
            piece_votes[piece] += weight

    def values(table: dict[int, float] | Counter[int], keys: np.ndarray) -> Floats:
        return np.array([table.get(key, 0.0) for key in keys.tolist()])

    hashes, words = phrases.candidates.hashes, phrases.paper.text.hashes[0][phrases.word_places]
    usage = phrases.knowledge.neighbours.usage(hashes, topic.papers, topic.weights)
    sizes = np.array([len(keys) for keys in topic.keyphrases])
    same = np.ones(len(phrases))
    return grouped("topic", {
        "votes": values(votes, hashes),
        "nearest": values(nearest, hashes),
        "piece_votes": values(piece_votes, hashes),
        "usage": usage,
        "rate": rate(values(votes, hashes), usage, 0.1, 0.1),
        **phrases.over_words("word_votes", values(piece_votes, words)),
        "cosine": same * topic.cosines.max(initial=0),
        "weight": same * topic.weights.sum(),
        "keyphrases": same * rate(sizes @ topic.weights, topic.weights.sum(), 5, 0.1),
    })  # fmt: skip


def word_features(phrases: Phrases) -> Features:
    """What is known of a phrase's words and of those beside it, which helps with new phrases."""
    text, knowledge = phrases.paper.text, phrases.knowledge
    stems = np.zeros(len(text.stems.strings), np.uint64)
    stems[text.stems.ids] = text.hashes[0]
    salient, early, frequent = knowledge.usage.of(stems).T
    inside, opens, closes, chosen, *_, inside_salient = knowledge.choices.of(stems).T
    own = text.stems.ids[phrases.word_places]
    first, last = text.stems.ids[phrases.starts], text.stems.ids[phrases.lasts]
    before, after = phrases.starts - 1, (phrases.lasts + 1) % len(text)
    telling = rate(inside_salient, salient, 0.05, 5)
    choices = phrases.over_words("word_rate", telling[own]) | {
        "first_opens": phrases.mean(rate(opens, salient, 0.03, 5)[first]),
        "last_closes": phrases.mean(rate(closes, salient, 0.03, 5)[last]),
        "first_opens_share": phrases.mean(rate(opens, inside, 0.5)[first]),
        "last_closes_share": phrases.mean(rate(closes, inside, 0.5)[last]),
        "first_alone": phrases.mean(rate(chosen, inside, 0.1)[first]),
        "last_alone": phrases.mean(rate(chosen, inside, 0.1)[last]),
    }
    left = telling[text.stems.ids[before]] * ~text.opens_run[phrases.starts]
    right = telling[text.stems.ids[after]] * ~text.closes_run[phrases.lasts]
    choices |= {"left_rate": phrases.mean(left), "right_rate": phrases.mean(right)}
    for name, hashes in phrases.shortened().items():
        uses, part = knowledge.usage.of(hashes).T[0], knowledge.choices.of(hashes).T
        choices[f"{name}_rate"] = rate(part[3], uses, 0.02)
        choices[f"{name}_alone"] = rate(part[3], part[0], 0.3)
    usage = phrases.over_words("word_salient", salient[own])
    usage |= phrases.over_words("word_bursts", rate(frequent, salient, 0.4)[own])
    usage |= phrases.over_words("word_early", rate(early, salient, 0.2)[own])
    return grouped("choices", choices) | grouped("usage", usage) | _grammar_features(phrases)


def _grammar_features(phrases: Phrases) -> Features:
    text = phrases.paper.text
    counts = phrases.knowledge.grammar.of(text.word_hashes).T
    roles = dict(zip(_ROLES, rate(counts[1:] / 100, counts[0], 0.3, 1), strict=True))
    ids = text.words.ids
    verbal = roles["verbal"] + roles["transitive"]
    # A verb or an adverb ends a noun phrase as surely as a stop word does.
    left = np.where(text.opens_run, 1, np.roll(verbal[ids], 1))[phrases.starts]
    right = np.where(text.closes_run, 1, np.roll(verbal[ids], -1))[phrases.lasts]
    first = phrases.starts == phrases.candidates.first.starts[phrases.candidates.ids]
    return grouped("wording", {
        "first_opening": phrases.mean(roles["opening"][ids[phrases.starts]]),
        "first_determined": phrases.mean(roles["determined"][ids[phrases.starts]]),
        "first_closing": phrases.mean(roles["closing"][ids[phrases.starts]]),
        "last_verbal": phrases.mean(verbal[ids[phrases.lasts]]),
        "last_determined": phrases.mean(roles["determined"][ids[phrases.lasts]]),
        "most_verbal": phrases.over_words("", verbal[ids[phrases.word_places]])["_most"],
        "left_edge": phrases.mean(left),
        "right_edge": phrases.mean(right),
        "edges": phrases.total(left * right),
        "early_edges": phrases.total(left * right / (1 + phrases.starts / 100)),
        "first_left_edge": phrases.total(left * first),
        "first_right_edge": phrases.total(right * first),
    })  # fmt: skip
