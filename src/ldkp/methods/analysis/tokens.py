"""Candidate tokens: how text is cut, and what is known of a token from its spelling alone.

A hyphenated compound is one token, though it is several scoring words.
"""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from ldkp.text.words import phrase_key

STOP_WORDS = frozenset(
    word
    for line in Path(__file__).with_name("stop_words.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
    for word in line.split()
)

# The bits of a token's flags.
WORDLIKE = 1  # only letters, digits and hyphens
STOP = 2
PUNCTUATION = 4  # no letter and no digit
NO_LETTER = 8
CAPITALISED = 16
ALL_CAPITALS = 32
HAS_DIGIT = 64
HYPHENATED = 128
FULL_STOP = 256

_HYPHENS = "\u2010\u2011\u2013"
_RUN = r"[\w\u0300-\u036f]++"
_ABBREVIATIONS = "[Ff]igs?|[Ee]qs?|Sec|Refs?|Dr|Prof|Mrs?|Inc|al|cf|vs|viz|resp|pp"
# A full stop before a capital ends a sentence whose space was lost.
_JOINER = rf"[-{_HYPHENS}#&@+*^]|\.(?![A-Z])|(?<=\d),(?=\d)|['’](?!(?:s|d|m|re|ve|ll)\b)"
TOKEN = re.compile(
    # Most tokens are letters before a space, so they are tried first.
    r"([A-Za-z]++(?= )"
    rf"|(?:[A-Za-z]\.){{2,}}+|(?:{_ABBREVIATIONS})\.(?!\w)"
    rf"|{_RUN}(?:(?:{_JOINER}){_RUN})*+(?:\+\+)?"
    r"|['’](?:s|d|m|re|ve|ll)\b|\.{2,}|--+|\S)"
)
_ONE_SPELLING = str.maketrans(dict.fromkeys(_HYPHENS, "-") | {"’": "'"})
_CACHED_TOKENS = 1 << 17


@lru_cache(maxsize=_CACHED_TOKENS)
def describe(token: str) -> tuple[str, str, int]:
    """The token with accents and hyphens spelled one way, that in lower case, and its flags."""
    if not token.isascii():
        # A lone surrogate cannot be hashed or handed to spaCy.
        token = token.encode(errors="replace").decode()
        token = unicodedata.normalize("NFC", token).translate(_ONE_SPELLING)
    word = token.lower()
    flags = (
        STOP * (word in STOP_WORDS)
        | CAPITALISED * token[0].isupper()
        | ALL_CAPITALS * (len(token) > 1 and token.isupper())
    )
    if token.isalpha():
        return token, word, flags | WORDLIKE
    wordlike = token.replace("-", "").isalnum()
    flags |= (
        WORDLIKE * wordlike
        | PUNCTUATION * (not any(map(str.isalnum, token)))
        | NO_LETTER * (not any(map(str.isalpha, token)))
        | HAS_DIGIT * any(map(str.isdigit, token))
        | HYPHENATED * (wordlike and "-" in token)
        | FULL_STOP * (token in (".", "!", "?", "。"))
    )
    return token, word, flags


@lru_cache(maxsize=_CACHED_TOKENS)
def token_stem(word: str) -> str:
    """A lower-case token's scoring stems, joined by hyphens. Any other token stands for itself."""
    return phrase_key(word).replace(" ", "-") if word.replace("-", "").isalnum() else word
