"""Titles as the matcher compares them. Both sides of every comparison go through here."""

import re
import unicodedata
from dataclasses import dataclass
from html import unescape
from itertools import islice

from ldkp.text.brackets import undo_bracket_codes
from ldkp.text.words import WORD, words

# Letters that Unicode does not decompose into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d]")
_MARKUP = re.compile(r"</?(?:i|b|em|sub|sup|inf|scp?|italic|bold)>", re.I)
# Chinese and Japanese put no space between words, which are about two characters long.
_COUNTED_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)(?!'s\b|n't\b)\S*?[^\W_]")

_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
_SPELLED = "one two three four five six seven eight nine ten"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMERALS = {
    word: number
    for numerals in (_ROMAN, _SPELLED, _ORDINALS, "a b c d e f")
    for number, word in enumerate(numerals.split(), 1)
}
# These are numerals only at the end of a title.
_LONE_ROMAN = frozenset("ivx")
_SURE_ROMAN = frozenset(_ROMAN.split()) - _LONE_ROMAN
_PART_WORDS = frozenset(["part", "pt", "volume", "vol", "chapter", "teil", "partie", "parte"])
# Only their signs tell these languages from C and F. Tokenisers put spaces between them.
_PLUS_PLUS, _SHARP = re.compile(r"\bc ?\+ ?\+", re.I), re.compile(r"\b([cf]) ?[#♯]", re.I)
_DIGITS = re.compile("[0-9]{1,9}")


def title_words(title: str) -> str:
    """Lower-case words without accents or punctuation, joined by single spaces."""
    title = _unmarked(title)
    if title.isascii():
        return " ".join(words(title))
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", title).casefold())
    return " ".join(WORD.findall(folded.translate(_PLAIN_LETTERS)))


def spell_signs(title: str) -> str:
    """The title with C++ as "cpp" and C# as "csharp"."""
    if "+" not in title and "#" not in title and "♯" not in title:
        return title
    return _SHARP.sub(r"\1sharp ", _PLUS_PLUS.sub("cpp ", title))


def title_key(title: str) -> str:
    """Letters and digits only, so that "NavierStokes" is "Navier-Stokes"."""
    return title_words(title).replace(" ", "")


def lossy_key(title: str) -> str:
    """The key after deleting all that is not ASCII, as KP20k did. Empty if much would be lost."""
    kept = title.encode("ascii", "ignore").decode()
    return title_key(kept) if 0.85 * len(title) <= len(kept) < len(title) else ""


def literal_key(title: str) -> str:
    """The lower-cased title, whether or not a tokeniser put spaces around its punctuation."""
    return "".join(undo_bracket_codes(title).lower().split())


def is_short(title: str) -> bool:
    """Whether a title has one or two words, which too many papers share.

    A hyphenated compound is one word, and a tokeniser's punctuation is none.
    """
    return next(islice(_COUNTED_WORD.finditer(_unmarked(title)), 2, None), None) is None


def _unmarked(title: str) -> str:
    title = unescape(undo_bracket_codes(title))
    return _MARKUP.sub("", title) if "<" in title else title


@dataclass(frozen=True)
class Numbering:
    """The numbers in a title, however they are written."""

    numbers: frozenset[int]
    # Its place in a series. A title that names none is the first.
    part: int

    @classmethod
    def of(cls, title: str) -> "Numbering":
        """From a title as `title_words` gives it."""
        numbers = set(map(int, _DIGITS.findall(title)))
        parts, split = [], title.split()
        for before, word, after in zip(["", *split], split, [*split[1:], ""], strict=False):
            named = before in _PART_WORDS or (after == "part" and word in _ORDINALS.split())
            if named and _DIGITS.fullmatch(word):
                parts.append(int(word))
            elif (
                word in _SURE_ROMAN
                or (word in _NUMERALS and named)
                or (word in _LONE_ROMAN and not after)
            ):
                parts.append(_NUMERALS[word])
        return cls(frozenset(numbers.union(parts)), parts[-1] if parts else 1)

    def contradicts(self, other: "Numbering") -> bool:
        """Whether these are two parts of a series, or two years, types or versions of a thing."""
        mine, theirs = self.numbers - other.numbers, other.numbers - self.numbers
        return bool(mine and theirs) or self.part in mine - {1} or other.part in theirs - {1}
