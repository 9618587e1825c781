"""Cleaning authors' keyphrases."""

import re
from collections import Counter
from collections.abc import Iterable

from ldkp.text.brackets import undo_bracket_codes
from ldkp.text.words import phrase_key

_TOKENISER_SPACE = re.compile(r"(?<=[(\[{]) | (?=[)\]}]|'s\b)")

LETTER = re.compile(r"[^\W\d_]")
_REFERENCE = re.compile(
    r"(?:(?:https?://)?(?:dx\.)?doi(?:\.org/|\s*:?\s*))?10\.\d{4,9}\s?/.+|https?://\S+"
    r"|(?:pp?|pages?)\s?\.?\s*\d+\s*[-–]+\s*\d+|pp\s?\.\s*\d+",
    re.I,
)
# Chemical names number their atoms, as in 2,4-dichlorophenoxyacetic acid or N,N-dimethylglycine.
_LOCANT = r"(?:\d{1,2}|[NnOoSs]) ?['′]*"
_BARE_LOCANT = re.compile(_LOCANT)
_LAST_LOCANT = re.compile(r".*[-( ]\d ?['′]*")
_FIRST_LOCANT = re.compile(rf"{_LOCANT}-[^\W\d]")
_MULTIPLIED = re.compile(r"[^ ]*?-(?:di(?!m?ensional)|bis|tri|tetra|penta|hexa)")


def clean_keyphrases(phrases: Iterable[str], counts: Counter[str]) -> tuple[str, ...]:
    """The real, distinct keyphrases, in order. `counts` gets `keyphrases_dropped/<reason>`."""
    tidy = (_TOKENISER_SPACE.sub("", " ".join(undo_bracket_codes(p).split())) for p in phrases)
    kept: dict[str, str] = {}
    for phrase in _rejoined([phrase for phrase in tidy if phrase], counts):
        phrase = phrase.removesuffix(" .")
        if not LETTER.search(phrase):
            counts["keyphrases_dropped/no_letter"] += 1
        elif _REFERENCE.fullmatch(phrase):
            counts["keyphrases_dropped/doi_or_pages"] += 1
        # The scorer's key ignores signs, which alone tell C from C++ and C#.
        elif (key := phrase_key(phrase) + re.sub(r"[^+#]", "", phrase)) in kept:
            counts["keyphrases_dropped/repeat"] += 1
        else:
            kept[key] = phrase
    return tuple(kept.values())


def _rejoined(pieces: list[str], counts: Counter[str]) -> list[str]:
    """Put together the names that a comma-separated list cut apart."""
    phrases: list[str] = []
    for piece in pieces:
        name = piece
        if _FIRST_LOCANT.match(piece):
            while phrases and _BARE_LOCANT.fullmatch(phrases[-1]):
                name = f"{phrases.pop()},{name}"
            # "fructose-1" and "6-bisphosphate" belong together; "il-6" and "5-ht" do not.
            if phrases and _LAST_LOCANT.fullmatch(phrases[-1]):
                unclosed = phrases[-1].count("(") > phrases[-1].count(")")
                if unclosed or (_MULTIPLIED.match(piece) and _is_next_locant(phrases[-1], name)):
                    name = f"{phrases.pop()},{name}"
        counts["keyphrases_rejoined"] += name != piece
        phrases.append(name)
    return phrases


def _is_next_locant(start: str, rest: str) -> bool:
    """Locants rise, and a name needs at least two of them before "di", "bis" or "tri"."""
    locants = rest.split("-")[0].split(",")
    needed = 3 if re.match(r"[^-]*-tri", rest) else 2
    return len(locants) < needed and start.rstrip(" '′")[-1] <= locants[0]
