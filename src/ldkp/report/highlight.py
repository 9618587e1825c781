"""A text as HTML, with the occurrences of phrases marked."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from html import escape

from ldkp.documents import PART_SEPARATOR
from ldkp.methods.analysis.occurrences import is_occurrence
from ldkp.text.words import WORD, phrase_key


def highlight(text: str, classes: Mapping[str, str], phrases: Iterable[str] = ()) -> str:
    """Escaped `text` with a `<mark>` around each occurrence of a phrase.

    `classes` maps a `phrase_key` to the CSS class of its marks. Where phrases overlap, the one
    that starts first wins, and then the longer. Show the result with `white-space: pre-wrap`.
    `phrases` are the wordings of the keys, which tell a term from a stop word with its stem.
    """
    wordings: dict[str, list[str]] = {}
    for phrase in phrases:
        wordings.setdefault(phrase_key(phrase), []).append(phrase)
    parts = unicodedata.normalize("NFC", text).split(PART_SEPARATOR)
    return PART_SEPARATOR.join("".join(_pieces(part, classes, wordings)) for part in parts)


def _pieces(
    text: str, classes: Mapping[str, str], wordings: Mapping[str, list[str]]
) -> Iterator[str]:
    found = list(WORD.finditer(text))
    stems = [phrase_key(word.group()) for word in found]
    lengths = sorted({len(key.split()) for key in classes if key}, reverse=True)
    written = 0
    for first, word in enumerate(found):
        if word.start() < written:
            continue
        for length in lengths:
            key = " ".join(stems[first : first + length])
            if first + length <= len(found) and key in classes:
                end = found[first + length - 1].end()
                marked = text[word.start() : end]
                if key in wordings and not any(is_occurrence(marked, p) for p in wordings[key]):
                    continue
                yield escape(text[written : word.start()])
                yield f'<mark class="{escape(classes[key])}">'
                yield f"{escape(marked)}</mark>"
                written = end
                break
    yield escape(text[written:])
