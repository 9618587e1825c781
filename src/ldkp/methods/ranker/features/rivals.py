"""Features that set a shortlisted phrase against the others, by their screening scores."""

from collections import Counter
from itertools import chain

import numpy as np

from ldkp.methods.analysis import Floats, tokens
from ldkp.methods.ranker.features.phrases import Features, Phrases, grouped
from ldkp.text.words import WORD

_LOWEST = -12.0


def rival_features(phrases: Phrases, screened: Features, scores: Floats) -> Features:
    text, first = phrases.paper.text, phrases.candidates.first
    chances = 1 / (1 + np.exp(-scores))
    stems = [phrase.replace("-", " ").split(" ") for phrase in first.texts(text.stems)]
    numbers = {stem: number for number, stem in enumerate(dict.fromkeys(chain(*stems)))}
    bags = np.zeros((len(phrases), len(numbers)), np.float32)
    for row, phrase in enumerate(stems):
        bags[row, [numbers[stem] for stem in phrase]] = 1
    sizes, shared = bags.sum(axis=1), bags @ bags.T
    np.fill_diagonal(shared, 0)
    heads = np.array([numbers[phrase[-1]] for phrase in stems])
    openings = np.array([numbers[phrase[0]] for phrase in stems])
    relations = {
        "longer": shared == sizes[:, None],
        "shorter": shared == sizes,
        "related": shared > 0,
        "same_head": (heads == heads[:, None]) & (shared > 0),
        "same_opening": (openings == openings[:, None]) & (shared > 0),
    }
    features = {
        "score": scores,
        "rank": _rank(scores),
        "below_best": scores - scores.max(),
        "share": chances / chances.sum(),
        "total": np.full(len(phrases), chances.sum()),
        "words": sizes,
        **{f"{name.partition('/')[2]}_rank": _rank(screened[name]) for name in (
            "frequency/count", "frequency/tfidf", "position/decayed", "wording/whole_count")},
    }  # fmt: skip
    counts = phrases.candidates.counts
    for name, related in relations.items():
        best = np.where(related, scores, _LOWEST)
        features |= {
            f"{name}_best": best.max(axis=1),
            f"{name}_margin": scores - best.max(axis=1),
            f"{name}_total": related @ chances,
            f"{name}_count_ratio": related.any(axis=1) * counts[best.argmax(axis=1)] / counts,
        }
    word_chances = np.where(bags > 0, chances @ bags - chances[:, None], np.nan)
    features |= {
        "better_related": (relations["related"] & (scores > scores[:, None])).sum(axis=1),
        "word_support_least": np.nanmin(word_chances, axis=1),
        "word_support_mean": np.nanmean(word_chances, axis=1),
        **_company(phrases, chances, relations["related"]),
    }
    return grouped("rivals", features) | _acronyms(phrases, scores)


def _rank(values: np.ndarray) -> np.ndarray:
    return (values > values[:, None]).sum(axis=1)


def _company(phrases: Phrases, chances: Floats, related: np.ndarray) -> Features:
    """How far a phrase shares its sentences with likely phrases that have other words."""
    sentences = phrases.paper.text.sentence_ids[phrases.starts]
    _, columns = np.unique(sentences, return_inverse=True)
    table = np.zeros((len(phrases), columns.max() + 1), np.float32)
    table[phrases.candidates.ids, columns] = 1
    together = table @ table.T
    uses = together.diagonal().copy()
    together[related] = 0
    np.fill_diagonal(together, 0)
    return {
        "company": together @ chances / uses,
        "centrality": together @ (chances / uses) / chances.sum(),
    }


def _acronyms(phrases: Phrases, scores: Floats) -> Features:
    """An acronym and the phrase whose initials it is lend each other their weight."""
    text, counts = phrases.paper.text, phrases.candidates.counts
    capitalised = text.forms.ids[text.has(tokens.CAPITALISED)]
    acronyms: Counter[str] = Counter()
    for form, uses in Counter(capitalised.tolist()).items():
        letters = text.forms.strings[form].removesuffix("s")
        if letters[:2].isupper() and letters.isupper() and len(letters) > 1:
            acronyms[letters] += uses
    written = [phrases.candidates.phrase(index) for index in range(len(phrases))]
    rows = {phrase.removesuffix("s"): row for row, phrase in enumerate(written)}
    short_uses, long_uses = np.zeros((2, len(phrases)))
    partner = np.full(len(phrases), _LOWEST)
    for row, phrase in enumerate(written):
        initials = "".join(piece[0] for piece in WORD.findall(phrase)).upper()
        short_uses[row] = acronyms[initials]
        if short_uses[row] and (other := rows.get(initials)) is not None:
            partner[row], partner[other] = scores[other], max(partner[other], scores[row])
            long_uses[other] += counts[row]
    bracket = np.roll(text.among(frozenset("(")), -1) & np.roll(text.has(tokens.ALL_CAPITALS), -2)
    return grouped("acronyms", {
        "defined": phrases.total(bracket[phrases.lasts]) * (short_uses > 0),
        "before_acronym": phrases.total(bracket[phrases.lasts]),
        "acronym_count": short_uses,
        "joint_count": short_uses + counts,
        "expansion_count": long_uses,
        "partner_score": partner,
    })  # fmt: skip
