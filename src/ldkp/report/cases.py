"""The papers that the page shows: each method's best and worst, and where the best two differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ldkp.report import wording
from ldkp.report.highlight import Mark, WordedText
from ldkp.report.outcomes import Outcome
from ldkp.scoring.answers import ABSENT
from ldkp.scoring.misses import Fate, Verdict
from ldkp.scoring.shortlists import CUT, Shortlist
from ldkp.scoring.standings import Standings

SCORE = f"all/f1_at_{CUT}"
# Of each kind.
MOST_PAPERS = 3
MOST_REFERENCES = 30
# In characters. With these limits a paper takes a few kilobytes, though it be a book.
_OPENING, _CONTEXT, _LONGEST_PHRASE, _LONGEST_TITLE = 1200, 70, 100, 200


@dataclass(frozen=True)
class Pick:
    """A paper, and why it is shown."""

    index: int
    label: str
    # 0 for the very best or worst, 1 for the next, and so on.
    place: int
    methods: tuple[str, ...]
    # The method whose best or worst paper it is, or else nothing.
    under: str


@dataclass(frozen=True)
class View:
    """A paper as one method saw it."""

    method: str
    score: float
    # Each phrase, and whether it is a hit.
    predictions: list[tuple[str, bool]]
    # Each phrase, its fate, and the words for that.
    references: list[tuple[str, Fate, str]]
    more_references: int
    # Marked HTML.
    passages: list[str]


@dataclass(frozen=True)
class Case:
    pick: Pick
    id: str
    title: str
    views: list[View]


def choose(standings: Standings) -> list[Pick]:
    """Of papers with equal scores, those with more references in the text come first."""
    scores = {
        method: {
            index: score for index, score in enumerate(card.scores[SCORE]) if score is not None
        }
        for method, card in standings.ranked.items()
    }
    present = [len(places) - places.count(ABSENT) for places in standings.common.places]

    def highest(values: dict[int, float], sign: int) -> list[int]:
        return sorted(values, key=lambda index: (-sign * values[index], -present[index]))

    picks = []
    for method, own in scores.items():
        best = [index for index in highest(own, 1) if own[index]]
        best = best[: min(MOST_PAPERS, (len(own) + 1) // 2)]
        worst = [index for index in highest(own, -1) if index not in best][:MOST_PAPERS]
        for label, indices in (("Best", best), ("Worst", worst)):
            picks += [Pick(index, label, n, (method,), method) for n, index in enumerate(indices)]
    if len(pair := tuple(scores)[:2]) == 2:
        leads = {index: score - scores[pair[1]][index] for index, score in scores[pair[0]].items()}
        for method, sign in zip(pair, (1, -1), strict=True):
            ahead = [index for index in highest(leads, sign) if sign * leads[index] > 0]
            label = f"{wording.method_title(method)} ahead"
            picks += [Pick(at, label, n, pair, "") for n, at in enumerate(ahead[:MOST_PAPERS])]
    return picks


def cases_of(outcome: Outcome, picks: Sequence[Pick]) -> Iterator[Case]:
    """The picks are all of this paper."""
    document = outcome.document
    text = WordedText(document.text)
    id, title = (wording.clipped(each, _LONGEST_TITLE) for each in (document.id, document.title))
    for pick in picks:
        yield Case(pick, id, title, [_view(outcome, method, text) for method in pick.methods])


def _view(outcome: Outcome, method: str, text: WordedText) -> View:
    attempt = outcome.attempts[method]
    phrases, ranks = attempt.shortlist.phrases, {verdict.rank for verdict in attempt.verdicts}
    judged = list(zip(outcome.references, outcome.keys, attempt.verdicts, strict=True))
    judged.sort(key=lambda each: (list(Fate).index(each[2].fate), each[2].rank or math.inf))
    shown = judged[:MOST_REFERENCES]
    styles = dict.fromkeys(phrases, "wrong")
    for _, forms, verdict in reversed(shown):
        styles |= dict.fromkeys(forms, "hit" if verdict.fate == Fate.FOUND else "missed")
    found = list(text.find(styles, [*phrases.values(), *outcome.document.keyphrases]))
    firsts = {key: (start, end) for start, end, key in reversed(found)}
    marks = [Mark(start, end, styles[key]) for start, end, key in found]
    return View(
        method,
        attempt.scores[SCORE] or 0,
        [(_clipped(phrase), rank in ranks) for rank, phrase in enumerate(phrases.values(), 1)],
        [(_clipped(each), of.fate, _reason(of, attempt.shortlist)) for each, _, of in shown],
        len(judged) - len(shown),
        [
            "… " * (start > 0) + text.marked(marks, start, end) + " …" * (end < len(text.text))
            for start, end in _passages(text.text, sorted(firsts.values()))
        ],
    )


def _reason(verdict: Verdict, shortlist: Shortlist) -> str:
    title = wording.FATES[verdict.fate].lower()
    match verdict.fate:
        case Fate.PARTLY:
            return f"{title}, by “{_clipped(verdict.near)}”"
        case Fate.FOUND | Fate.TOO_LOW if verdict.rank:
            return f"{title}, at rank {verdict.rank}"
        case Fate.TOO_LOW:
            return f"{title}: a candidate, but not in its first {shortlist.listed}"
        case Fate.UNLISTED:
            return f"not among its first {shortlist.listed}"
        case Fate.FAILED:
            return f"{title}: {_clipped(shortlist.error or '')}"
    return title


def _passages(text: str, firsts: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The opening, and the words around each of some places, which are in order."""
    spans = [(0, _word_end(text, _OPENING))]
    for start, end in firsts:
        left = max(0, start - _CONTEXT)
        left = text.find(" ", left, start) + 1 or left
        right = _word_end(text, min(end, start + _LONGEST_PHRASE) + _CONTEXT)
        if left <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], right))
        else:
            spans.append((left, right))
    return spans


def _word_end(text: str, near: int) -> int:
    """A space shortly before a place, or else that place."""
    return len(text) if near >= len(text) else max(text.rfind(" ", near - 30, near), 0) or near


def _clipped(phrase: str) -> str:
    return wording.clipped(phrase, _LONGEST_PHRASE)
