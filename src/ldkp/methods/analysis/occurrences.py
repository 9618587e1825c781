"""Whether words that have a phrase's stems are an occurrence of it."""

from ldkp.methods.analysis.tokens import STOP_WORDS
from ldkp.text.words import words


def is_occurrence(text: str, phrase: str) -> bool:
    """A stop word stands only for itself or its plural: `call` for `calls`, not `any` for `ANI`."""
    return all(
        word not in STOP_WORDS or wanted in (word, f"{word}s")
        for word, wanted in zip(words(text), words(phrase), strict=False)
    )
