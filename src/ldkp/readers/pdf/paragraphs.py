"""Lines joined into headings and paragraphs, with words that were broken made whole."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from ldkp.readers.outline import ABSTRACT, Block
from ldkp.readers.pdf.lines import BREAK_HYPHEN, Line

_COMPOUND = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W_]+$")
_FIRST_WORD = re.compile(r"([^\W_]+)(-?)")
_SUFFIXES = {"able", "ally", "ing", "less", "ment", "ness", "tion", "wise", "ward", "age", "ant"}
_HEADING = re.compile(r"(?:\d+(?:\.\d+)*[ .|]+)?[A-Z][^.]*[^\W_]{2}[^.,;]*")
_COMMON_HEADING = re.compile(
    r"(?:(?:\d+|[IVX]+)[ .|]+)?(?=[A-Z])(?i:introduction|background|related work|methods"
    r"|materials and methods|results(?: and discussion)?|discussion|conclusions?|key ?words)"
)
_LABEL = re.compile(r"(Abstract|ABSTRACT) ?(?:[.:—–-] ?|(?=[A-Z]))(?=\S)")
_OPENS_PARAGRAPH = re.compile(r"(?i:key ?words|index terms)\b|©")


class Joiner:
    """Joins lines. A hyphen at a line's end stays only if the paper's own spelling suggests it."""

    def __init__(self, lines: Sequence[Line]) -> None:
        text = "\n".join(line.text for line in lines).lower()
        # The halves of broken words are no evidence.
        text = re.sub(rf"(?<!\w)\w+[-{BREAK_HYPHEN}]\n\w+", " ", text)
        self._counts: Counter[str] = Counter()
        for compound, count in Counter(_COMPOUND.findall(text)).items():
            words = compound.split("-")
            for form in (*words, *map("-".join, pairwise(words))):
                self._counts[form] += count

    def join(self, lines: Sequence[Line]) -> str:
        pieces = []
        for line, following in zip_longest(lines, lines[1:]):
            text = line.text
            left = text.endswith((BREAK_HYPHEN, "-")) and _LAST_WORD.search(text[-40:-1])
            right = following and _FIRST_WORD.match(following.text)
            if left and right:
                pieces.append(text[:-1] + self._joint(left[0], right[1], bool(right[2])))
            else:
                pieces.append(text.replace(BREAK_HYPHEN, "-") + " ")
        return "".join(pieces).strip()

    def _joint(self, left: str, right: str, is_compound: bool) -> str:
        if right in ("and", "or"):
            return "" if self._counts[left.lower() + right] else "- "
        if not (left + right).isalpha() or (right[0].isupper() and not left.isupper()):
            return "-"
        left, right = left.lower(), right.lower()
        whole, hyphenated = self._counts[left + right], self._counts[f"{left}-{right}"]
        if whole or hyphenated:
            return "-" if hyphenated > whole else ""
        # Short words are often syllables too, unless the compound goes on, as in "face-to-face".
        shortest = 2 if is_compound else 4
        are_words = all(len(half) >= shortest and self._counts[half] for half in (left, right))
        return "-" if len(left) == 1 or (are_words and right not in _SUFFIXES) else ""


def blocks_of(lines: Sequence[Line], body_size: float, joiner: Joiner) -> Iterator[Block]:
    for run in _runs(lines, body_size):
        text = joiner.join(run)
        if label := _LABEL.match(text):
            yield Block(label[1], is_heading=True)
            yield Block(text[label.end() :])
        else:
            styled = len(run) <= 3 and _stands_out(run[0], body_size) and _HEADING.fullmatch(text)
            yield Block(text, bool(styled) or _is_common_heading(text))


def _is_common_heading(text: str) -> bool:
    return bool(_COMMON_HEADING.fullmatch(text) or (text[:1] == "A" and ABSTRACT.fullmatch(text)))


def _stands_out(line: Line, body_size: float) -> bool:
    return line.size > body_size * 1.1 or (line.bold and line.size >= body_size * 0.9)


def _runs(lines: Sequence[Line], body_size: float) -> Iterator[Sequence[Line]]:
    start = 0
    for index in range(1, len(lines)):
        if _ends_run(lines[index - 1], lines[index], body_size):
            yield lines[start:index]
            start = index
    if lines:
        yield lines[start:]


def _ends_run(line: Line, following: Line, body_size: float) -> bool:
    if _is_common_heading(line.text) or _is_common_heading(following.text):
        return True
    if _LABEL.match(following.text) or _OPENS_PARAGRAPH.match(following.text):
        return True
    same_page = line.page == following.page
    drop = line.y - following.y
    # A raised or lowered character is a line of its own to PDFium.
    if same_page and abs(drop) < 0.6 * max(line.size, following.size):
        return False
    if abs(line.size - following.size) > 0.6:
        return True
    if following.text[0].islower() or line.text.endswith(BREAK_HYPHEN):
        return False
    if _stands_out(line, body_size) != _stands_out(following, body_size):
        return True
    ends_sentence = line.text.endswith((".", "!", "?"))
    is_short = len(line.text) < 0.7 * len(following.text)
    # Text may be double-spaced, so only a wide gap parts lines within a sentence.
    return (ends_sentence and is_short) or (same_page and drop > 2.6 * line.size)
