"""Scoring words: what makes two phrases the same, and a phrase present in a document."""

import re
import unicodedata

from ldkp.documents import Document
from ldkp.text.stemmer import stem

WORD = re.compile(r"[^\W_]+")
_ASCII_WORDS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))


def words(text: str) -> list[str]:
    """Lower-cased runs of letters and digits."""
    if text.isascii():
        # The same words, three times as fast.
        return text.lower().encode().translate(_ASCII_WORDS).decode().split()
    return WORD.findall(unicodedata.normalize("NFC", text).lower())


def phrase_key(phrase: str) -> str:
    """The phrase's stems, joined by spaces. Phrases with equal keys are the same keyphrase."""
    return " ".join(map(stem, words(phrase)))


def reference_keys(document: Document) -> list[tuple[str, ...]]:
    """The accepted keys of each distinct reference keyphrase."""
    references: list[tuple[str, ...]] = [(phrase_key(phrase),) for phrase in document.keyphrases]
    references += [
        tuple(" ".join(words(form)) for form in forms) for forms in document.keyphrase_stems
    ]
    return [keys for keys in dict.fromkeys(references) if any(keys)]


class StemmedText:
    """Tells whether a phrase key is present. A phrase does not run from one part into the next."""

    def __init__(self, source: Document | str) -> None:
        """From a document, or from the `str` of an earlier one."""
        if isinstance(source, Document):
            source = " " + " | ".join(phrase_key(text) for _, text in source.parts) + " "
        self._stems = source

    def __str__(self) -> str:
        return self._stems

    def __contains__(self, key: str) -> bool:
        return bool(key) and f" {key} " in self._stems

    def start(self, key: str) -> int:
        """Where a key that is present first occurs."""
        return self._stems.index(f" {key} ")

    def count_before(self, start: int | None = None) -> tuple[int, int]:
        """How many whole parts, and how many words, stand before a `start` or the end."""
        before = self._stems if start is None else self._stems[: start + 1]
        parts = before.count("|")
        # Counted without splitting the text. A part without words leaves two spaces.
        return parts, before.count(" ") - before.count("  ") - parts - 1
