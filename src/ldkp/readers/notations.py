"""Ranks and scores that are written into predicted phrases, as in `1. moss (0.9)`.

Real phrases hold numbers too, so a notation is read only where a list bears it out.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from operator import itemgetter

Notation = re.Pattern[str]

_NUMBER = r"[-+−]?(?:\d{1,9}(?:[.,]\d{1,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?(?: ?%)?"
_SCORE = rf"(?P<score>{_NUMBER})"
_LABEL = r"(?:(?:score|weight|conf|confidence|p|prob|probability|relevance|rank) ?[:=]? ?)?"
_MARK = r"(?:[-=]>|→|[:=|,/@\t]|(?<= )[-–—](?= ))"
# `web 2.0` is written in this way.
_SPACED = re.compile(rf"(?P<phrase>.+) {_SCORE}", re.I)
_SPACED_FIRST = re.compile(r"(?P<score>0?\.\d{1,30}|1\.0{1,30}) (?P<phrase>.+)")
_NOTATIONS = (
    *(
        re.compile(pattern, re.I)
        for pattern in (
            rf"(?P<phrase>.+)[(\[{{<] ?{_LABEL}{_SCORE} ?[)\]}}>]",
            rf"[(\[] ?(?P<phrase>.+?) ?[,:] ?{_SCORE} ?[)\]]",
            # Not the colon of `ratio 3:1`, nor the comma of `0,9`.
            rf"(?P<phrase>.+?)(?!(?<=\d)[:/,]\d+$){_MARK} {{0,9}}{_LABEL}{_SCORE}",
            rf"[(\[] ?{_SCORE} ?[)\]] (?P<phrase>.+)",
            rf"{_SCORE} ?{_MARK}(?!\d)(?P<phrase>.+)",
        )
    ),
    _SPACED,
    _SPACED_FIRST,
)
# No version or year is written like this.
_FRACTION = re.compile(r"^[-+−]?0?[.,]\d|[.,]\d{3}|[e%]", re.I)
_DECIMAL = re.compile(r"-?\d*\.\d+(?:e-?\d+)?")
# Not the start of `[2]catenane` or `1.5 tesla`.
_RANK = re.compile(r"[(\[#]?(\d{1,3})(?:[.)](?= |[^\W\d])|[:\]](?= )|\t| [-–](?= ))|#(\d{1,3}) ")
_AFTER_SCORE = re.compile(r"(?<=\d[)\]]) +")
_HEADING = re.compile(r"(?:key[ -]?(?:words|phrases)|predictions) ?:", re.I)
# Colours from a terminal, and emphasis in HTML or Markdown.
_STYLE = re.compile(r"\x1b\[[\d;]*m|</?(?:b|i|em|strong|mark|code|li|ul|ol)>|&nbsp;?|\*\*")
_DIGIT = re.compile(r"\d")
# Longer text is no phrase, and would make the patterns slow.
_LONGEST = 300


def unstyled(phrase: str) -> str:
    """A phrase without the styling that it was copied with, whose codes would count as words."""
    return _STYLE.sub("", phrase).replace("\xa0", " ").strip()


def notation_of(lists: Iterable[Sequence[str]]) -> Notation | None:
    """How most phrases in a sample of a file's lists carry their scores, if they do."""
    tidied = []
    for items in lists:
        # A list's own fault is named when its row is read.
        with suppress(ValueError):
            tidied.append(_without_ranks(items))
    phrases = sum(map(len, tidied))
    tidied = [items for items in tidied if any(map(_DIGIT.search, items))]
    for notation in _NOTATIONS:
        scores = [[match["score"] for match in _matches(notation, items)] for items in tidied]
        found = sum(map(len, scores))
        if notation in (_SPACED, _SPACED_FIRST):
            # With only a space before it, a number is more often a part of the phrase.
            if found == phrases > 1 and any(any(map(_FRACTION.search, each)) for each in scores):
                return notation
        elif 2 * found > phrases and any(map(_are_scores, scores)):
            return notation
    return None


def scored_phrases(
    items: Sequence[str], notation: Notation | None
) -> Sequence[str | tuple[str, float]]:
    """A list's phrases, with their scores if it has them. `notation` is that of its file.

    Raises `ValueError` if only some of them have one.
    """
    items = _without_ranks(items)
    if not any(map(_DIGIT.search, items)):
        return items
    if not (notation and _matches(notation, items)):
        # Among plain lists, `p = 0.05` is a phrase unless every other is written like it.
        notation = notation_of([items]) if items[1:] else None
        if not notation or len(_matches(notation, items)) < len(items):
            return items
    matches = _matches(notation, items)
    if len(matches) < len(items):
        bare = next(item for item in items if not _matches(notation, [item]))
        raise _unlike(matches[0][0], bare, "score")
    return [(match["phrase"].strip().strip("'\""), _value(match["score"])) for match in matches]


def _unlike(marked: str, bare: str, what: str) -> ValueError:
    return ValueError(
        f"{marked[:60]!r} has a {what}, and {bare[:60]!r} has none that can be read. "
        "Write all phrases alike, with `;` between them."
    )


def _matches(notation: Notation, items: Iterable[str]) -> list[re.Match[str]]:
    return [match for item in items if len(item) < _LONGEST and (match := notation.fullmatch(item))]


def _value(score: str) -> float:
    number = float(score.rstrip(" %").replace(",", ".").replace("−", "-"))
    return number / 100 if score.endswith("%") else number


def _are_scores(written: Sequence[str]) -> bool:
    """Whether they are fractions, or else run one way and are not years."""
    if any(map(_FRACTION.search, written)):
        return True
    values = list(map(_value, written))
    return len(values) > 1 and max(values) < 1000 and sorted(values) in (values, values[::-1])


def _without_ranks(items: Sequence[str]) -> Sequence[str]:
    """A phrase an item, in the order of the list's numbers if it has them."""
    if items and (heading := _HEADING.match(items[0])):
        items = list(filter(None, [items[0][heading.end() :].strip(), *items[1:]]))
    if len(items) == 1:
        items = _run_together(items[0])
    if items[1:] and len(items) % 2 == 0 and all(map(_DECIMAL.fullmatch, items[1::2])):
        # The separator stood before each score too.
        return [
            f"{phrase} ({score})" for phrase, score in zip(items[::2], items[1::2], strict=True)
        ]
    if not any(map(_RANK.match, items[:2])):
        return items
    if items[0].endswith(":") and not _RANK.match(items[0]):
        # Language models introduce their lists.
        items = items[1:]
    ranked = [
        (int(rank[1] or rank[2]), item[rank.end() :].strip())
        for item in items
        if (rank := _RANK.match(item))
    ]
    ranks = sorted(rank for rank, _ in ranked)
    # Markdown numbers a list whose items all open with `1.`
    is_numbered = len(set(ranks)) == len(items) or ranks == [1] * len(items)
    if is_numbered and ranks[0] < 2:
        return [phrase for _, phrase in sorted(ranked, key=itemgetter(0))]
    if ranks[0] <= 2 and len(items) / 2 <= len(ranks) < len(items):
        bare = next(item for item in items if not _RANK.match(item))
        raise _unlike(next(filter(_RANK.match, items)), bare, "rank")
    return items


def _run_together(cell: str) -> list[str]:
    """The items of `1. moss 2. lichen` and of `moss (0.9) lichen (0.8)`."""
    if cell.startswith(("1.", "1)")):
        items: list[str] = []
        for rank in count(2):
            if (end := cell.find(f" {rank}{cell[len(str(rank - 1))]} ")) < 0:
                return [*items, cell]
            items.append(cell[:end])
            cell = cell[end + 1 :]
    items = _AFTER_SCORE.split(cell)
    scores = [match["score"] for match in _matches(_NOTATIONS[0], items)]
    return items if len(scores) == len(items) and _are_scores(scores) else [cell]
