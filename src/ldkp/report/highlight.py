"""A text as HTML, with phrases marked wherever scoring would find them."""

import unicodedata
from collections.abc import Iterator, Mapping
from html import escape

from ldkp.documents import PART_SEPARATOR
from ldkp.text.words import WORD, phrase_key


def highlight(text: str, classes: Mapping[str, str]) -> str:
    """Escaped `text` with a `<mark>` around each occurrence of a phrase.

    `classes` maps a `phrase_key` to the CSS class of its marks. Where phrases overlap, the one
    that starts first wins, and then the longer. Show the result with `white-space: pre-wrap`.
    """
    parts = unicodedata.normalize("NFC", text).split(PART_SEPARATOR)
    return PART_SEPARATOR.join("".join(_pieces(part, classes)) for part in parts)


def _pieces(text: str, classes: Mapping[str, str]) -> Iterator[str]:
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
                yield escape(text[written : word.start()])
                yield f'<mark class="{escape(classes[key])}">'
                yield f"{escape(text[word.start() : end])}</mark>"
                written = end
                break
    yield escape(text[written:])
