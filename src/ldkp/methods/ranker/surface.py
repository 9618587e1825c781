"""How a phrase is shown: the spelling that the paper's running text uses most."""

from collections import Counter

import numpy as np

from ldkp.documents import Keyphrase
from ldkp.methods.ranker.features.phrases import Phrases
from ldkp.text.words import WORD

_SPELLINGS_COUNTED = 20


def keyphrases(phrases: Phrases, chosen: list[int], scores: list[float]) -> list[Keyphrase]:
    text, zones = phrases.paper.text, phrases.paper.zones
    displayed = (zones["title"] | zones["headings"])[phrases.starts]
    # Where a stem ends a run of words it is mostly the noun: "computation", not "computational".
    weights = np.where(text.closes_run[phrases.lasts], 3.0, 1.0) * np.where(displayed, 0.01, 1)
    capital_for_place = displayed | text.opens_sentence[phrases.starts]
    starts, ends = text.starts[phrases.starts], text.ends[phrases.lasts]
    lower_case = set(text.forms.strings)
    found = []
    for phrase, score in zip(chosen, scores, strict=True):
        own = np.flatnonzero(phrases.candidates.ids == phrase)
        offsets = _apart(list(zip(starts[own].tolist(), ends[own].tolist(), strict=True)))
        spellings: Counter[str] = Counter()
        for place in own[:_SPELLINGS_COUNTED].tolist():
            spelling = " ".join(text.text[starts[place] : ends[place]].split())
            if capital_for_place[place]:
                spelling = _uncapitalised(spelling, lower_case)
            spellings[spelling] += weights[place]
        found.append(Keyphrase(spellings.most_common(1)[0][0], score, offsets))
    return found


def _uncapitalised(spelling: str, forms: set[str]) -> str:
    """Without the capitals of words that the paper also writes in lower case."""
    return WORD.sub(
        lambda word: lower if (lower := word[0].lower()) in forms and word[0][1:] else word[0],
        spelling,
    )


def _apart(offsets: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Without the occurrences that overlap an earlier one, as in "very very very"."""
    kept = offsets[:1]
    for start, end in offsets[1:]:
        if start >= kept[-1][1]:
            kept.append((start, end))
    return tuple(kept)
