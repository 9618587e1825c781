"""Whether two words are one word, mistyped or spelt another way, or two different words."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from rapidfuzz.distance import OSA

_SHORTEST = 5
# The letter by which British spelling differs: analyse, colour, anaemia, modelling.
_BRITISH = re.compile(
    r"(?<=\w{3}[iy])s(?=e|ing|ation|able)|(?<=\w{3}o)u(?=r)|[ao](?=e[^aeiou]\w{2})"
    r"|(?<=\w{3}l)l(?=ing|ed|er)"
)
_REPEATED = re.compile(r"(.)\1")


def is_slip(one: str, other: str, common: Collection[str]) -> bool:
    """`common` are the words that several of the input's titles use."""
    shorter, longer = sorted((one, other), key=len)
    if len(longer) < _SHORTEST or not longer.isalpha():
        return False
    if OSA.distance(shorter, longer, score_cutoff=1) > 1:
        return False
    if longer == f"{shorter}s" or _american(shorter) == _american(longer):
        return True
    # Symmetric and asymmetric, or micro and macro, are no slips, whether or not they are known.
    if longer[1:] == shorter or {shorter[:5], longer[:5]} == {"micro", "macro"}:
        return False
    if all(word in common or word in _dictionary() for word in (one, other)):
        return False
    # Two unlisted words may be two terms, or of another language, unless the fingers clearly slid.
    return one in _dictionary() or other in _dictionary() or _letters(one) == _letters(other)


def _american(word: str) -> str:
    return _BRITISH.sub(lambda found: "z" * (found[0] == "s"), word)


def _letters(word: str) -> list[str]:
    """What stays when two letters are swapped, or one is doubled."""
    return sorted(_REPEATED.sub(r"\1", word))


@cache
def _dictionary() -> frozenset[str]:
    lines = Path(__file__).with_name("english_words.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
