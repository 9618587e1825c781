"""Whether two records with equal or similar titles are one paper."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import OSA, Indel

from ldkp.build.matching.spelling import is_slip
from ldkp.text.titles import Numbering, title_words


class Standing(IntEnum):
    REFUSED = 0
    DOUBTFUL = 1
    BY_TITLE = 2
    BY_AUTHORS = 3
    BY_TEXT = 4
    BY_USER = 5


class Verdict(NamedTuple):
    standing: Standing
    # The rule that accepts the pair, or the reason not to.
    rule: str
    score: float


class Side(NamedTuple):
    words: str
    short: bool
    abstract: str
    year: int | None
    authors: Sequence[str]


# The share of an abstract's word pairs below which it is another paper's, and from which it is
# this one's: when sought in an abstract, and in a body.
_IN_ABSTRACT, _IN_BODY = (0.12, 0.35), (0.05, 0.2)
_FEWEST_WORD_PAIRS = 8
_DECORATION = re.compile(
    r"(?: (?:an? )?(?:(?:extended|preliminary|invited|short|full|position|industrial) )?"
    r"(?:abstract|paper|version|talk|poster|demo|tutorial|panel|preprint)(?: session| abstract)?"
    r"| [1-3])+$"
)
_NOTICE = re.compile(
    r"\b(?:errat(?:um|a)|corrigend(?:um|a)|addendum|retraction|rejoinder"
    r"|(?:correction|reply|response)s? to|comments? on|discussion of)\b"
)
_NOT_NAMES = frozenset(["jr", "sr", "ii", "iii", "et", "al", "and", "van", "von", "de", "der"])


def judge(
    left: Side,
    right: Side,
    equal: bool,
    common_words: Collection[str],
    body: tuple[str, str] | None = None,
) -> Verdict:
    """Weigh a pair. `body` is the abstract and the text of the right side's PDF."""
    kind, title = _compare_titles(left.words, right.words, equal, common_words)
    text, said = _compare_texts(left.abstract, right.abstract, body)
    authors = _compare_authors(left.authors, right.authors)
    years = abs(left.year - right.year) if left.year and right.year else None
    signs = [(title, 2), (text, 1), (authors, 1), (None if years is None else years == 0, 1)]
    weighed = [(sign * weight, weight) for sign, weight in signs if sign is not None]
    score = sum(sign for sign, _ in weighed) / sum(weight for _, weight in weighed)
    same_record = bool(authors and authors >= 0.5 and not years)

    if kind in ("other_part", "notice"):
        standing, rule = Standing(said == "abstract" and kind == "other_part"), kind
    elif (left.short or right.short) and not (same_record and years == 0):
        standing, rule = Standing.REFUSED, "short_title"
    elif said == "abstract" or (said == "body" and kind != "similar"):
        standing, rule = Standing.BY_TEXT, f"{kind}_{said}"
    elif said == "other":
        standing, rule = Standing(equal and same_record), "other_abstract"
    else:
        standing, rule = _without_text(kind, title, said, authors, years)
    return Verdict(standing, rule, title if standing == Standing.DOUBTFUL else score)


def _without_text(
    kind: str, title: float, said: str, authors: float | None, years: int | None
) -> tuple[Standing, str]:
    close = kind != "similar"
    if authors == 0:
        return Standing(close and not years), "other_authors"
    if years:
        # Print follows the online version by up to a year; a journal version often comes later.
        return Standing(close and years <= 2), "other_year"
    if authors and authors >= 0.5 and (close or years == 0):
        return Standing.BY_AUTHORS, f"{kind}_authors"
    if said == "unclear":
        return Standing(close or title >= 0.85), "unclear_abstract"
    if close:
        return Standing.BY_TITLE, kind if years is None else f"{kind}_year"
    return Standing(title >= 0.9 or said == "body" or bool(authors)), "other_title"


def _compare_titles(a: str, b: str, equal: bool, common: Collection[str]) -> tuple[str, float]:
    """How two titles differ, and their similarity."""
    if equal:
        return "exact", 1.0
    # Never so near to an equal title as to rival it.
    similarity = min(Indel.normalized_similarity(a, b), 0.95)
    if bool(_NOTICE.search(a)) != bool(_NOTICE.search(b)):
        return "notice", similarity
    numbers = Numbering.of(a), Numbering.of(b)
    if numbers[0].contradicts(numbers[1]):
        return "other_part", similarity
    # "Title 1" has a footnote mark, but "Title 2" may as well be a sequel.
    same_numbers = (numbers[0].numbers ^ numbers[1].numbers) <= {1}
    if same_numbers and _is_variant(_DECORATION.sub("", a), _DECORATION.sub("", b), common):
        return "variant", max(similarity, 0.9)
    return "similar", similarity


def _is_variant(a: str, b: str, common: Collection[str]) -> bool:
    """Whether two titles are the same but for spaces, or a slip of the keyboard in a word."""
    if OSA.distance(a, b, score_cutoff=1) <= 1 and a.count(" ") != b.count(" "):
        return not any(len(word) == 1 for word in set(a.split()) ^ set(b.split()))
    if a.count(" ") != b.count(" "):
        return a.replace(" ", "") == b.replace(" ", "")
    changed = [pair for pair in zip(a.split(), b.split(), strict=True) if pair[0] != pair[1]]
    return len(changed) <= 2 and all(is_slip(*pair, common) for pair in changed)


def _compare_texts(
    abstract: str, other: str, body: tuple[str, str] | None
) -> tuple[float | None, str]:
    """Agreement, and what it says: "abstract" or "body" confirms, "other" refutes."""
    others = [text for text in (other, body[0] if body else "") if text]
    if not abstract or not (others or body):
        return None, ""
    pairs = word_pairs(abstract)
    if len(pairs) < _FEWEST_WORD_PAIRS:
        return None, ""
    shares = [
        len(pairs & theirs) / min(len(pairs), len(theirs))
        for theirs in map(word_pairs, others)
        if len(theirs) >= _FEWEST_WORD_PAIRS
    ]
    if shares and max(shares) >= _IN_ABSTRACT[1]:
        return max(shares), "abstract"
    in_body = word_pairs(body[1]) if body else set()
    # A stub of a body proves nothing.
    share = len(pairs & in_body) / len(pairs) if len(in_body) > 3 * len(pairs) else None
    if shares:
        # The body can only raise a doubt about an abstract that is another's.
        refuted = max(shares) < _IN_ABSTRACT[0] and (share or 0) < _IN_BODY[1]
        return max(shares), "other" if refuted else "unclear"
    if share is None:
        return None, ""
    return share, "body" if share >= _IN_BODY[1] else "other" if share < _IN_BODY[0] else "unclear"


def word_pairs(text: str) -> set[tuple[str, str]]:
    """Neighbouring words. Short ones are passed over, since all texts have "of the" in common."""
    words = title_words(text).split()
    if not text.isascii() and 20 * len(words) < len(text):
        return set(pairwise(text))
    return set(pairwise([word for word in words if len(word) > 3]))


def _compare_authors(left: Sequence[str], right: Sequence[str]) -> float | None:
    """The share of the shorter list whose surnames the other has, in either order of names."""
    if not (left and right):
        return None
    sides = [[name for name in map(_name_parts, side) if name] for side in (left, right)]
    if not all(sides):
        return None
    found = []
    for names, others in (sides, sides[::-1]):
        parts = {part for name in others for part in name}
        found.append(sum(_is_among(name[-1], parts) for name in names) / len(names))
    return max(found)


def _is_among(surname: str, parts: set[str]) -> bool:
    near = (OSA.distance(surname, part, score_cutoff=1) <= 1 for part in parts)
    return surname in parts or (len(surname) > 4 and any(near))


def _name_parts(name: str) -> list[str]:
    words = title_words(name.partition(",")[0]).split()
    return [word for word in words if len(word) > 1 and word not in _NOT_NAMES]
