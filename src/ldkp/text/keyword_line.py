"""Removing the authors' printed keyword line, which hands the answer to every extractor."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from ldkp.documents import Document, Section

# Patterns that start with a literal are found many times faster than the label itself.
_HINTS = [
    re.compile(hint)
    for hint in (rb"key[\s-]{0,2}(?:word|phrase|term)", rb"index(?:ing)?\s+terms", rb"k e y")
]
_NAME = (
    r"(?:key[\s-]{0,2}(?:word|phrase|term)|index(?:ing)?\s+term|k e y {0,3}w o r d ?)"
    r"(?P<plural>s|\(s\))?"
)
_TAIL = r"(?:\s+(?:and|&)\s+(?:key\s?)?(?:phrases|terms))?"
_QUALIFIER = r"(?:additional|authors?(?:\s?['’]s?)?)\s+"
_LABEL = re.compile(rf"{_NAME}{_TAIL}[*_]*\s*(?P<mark>[:：]-?|[-‐–—―]+|\.)?[*_]*\s*", re.I)
_LEAD = re.compile(rf"(?:[\[(*_#]+ ?)?(?:{_QUALIFIER})?\Z", re.I)
_HEADING = re.compile(rf"[\W\d]*(?:{_QUALIFIER})?{_NAME}{_TAIL}\W*", re.I)

# A full stop, unless it follows an initial as in "E. coli"; or a line end, unless the list wraps.
_STOP = re.compile(r"(?<!\b[A-Z])\.+(?=\s|\Z)|\s*\n\s*\n|(?<![,;·•-])(?<![,;·•] )\n(?![a-z])")
_SEPARATOR = re.compile(r"[,;·•∙⋅|、，；]|\s[-–—/Á]\s")
_NEXT_MATTER = re.compile(
    r"(?:\b[1I]\s?\.?\s+)?\b(?:Introduction|INTRODUCTION)\b(?!\s+(?:to|of)\b)|\b1\s?\.?\s+introduction"
    r"|\b(?:Abstract|ABSTRACT)\s*(?:[:.—\n]|(?=(?:We|In|The|This|A)\s))"
    r"|(?i:\b(?:general terms|categories (?:and|&) subject|acm reference"
    r"|(?:ams|jel|pacs|mathematics)(?: subject)? (?:classification|code|number)))|©"
)
_OPENER = re.compile(r"\b(?:In|The|This|These|We|Our|It|An?|For|Many|Recent\w*)\s+[a-z]")
_GLUED = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]+\s+[a-z])")
_PROSE = re.compile(
    r"(?<![\w-])(?:is|are|was|were|be|been|has|have|had|can|may|must|should|will|would|we|they|you"
    r"|that|which|these|those|such|then|when|if|also|than|its|their|our|We|They)\s+\w|="
)
_WORD = re.compile(r"[^\W_]\S*")
_COLONS = (":", "：", "—")
_LONGEST_PHRASE = 10
_LONGEST_UNSEPARATED = 30
_LONGEST_LINE = 1500


def remove_keyword_line(document: Document) -> tuple[Document, int]:
    """The document without its printed keyword lines, and how many there were.

    A keyword line is a label that opens a line or a sentence, followed by a list of short phrases.
    """
    abstract, abstract_tags, removed = _strip(document.abstract, document.abstract_tags)
    sections = []
    for section in document.sections:
        stripped, count = _strip_section(section)
        removed += count
        if stripped.heading or stripped.text or not count:
            sections.append(stripped)
    if not removed:
        return document, 0
    cleaned = replace(document, abstract=abstract, abstract_tags=abstract_tags)
    return replace(cleaned, sections=tuple(sections)), removed


def strip_keyword_lines(text: str) -> tuple[str, int]:
    """Some text without its keyword lines, and how many there were."""
    stripped, _, removed = _strip(text, "")
    return stripped, removed


def is_keyword_label(text: str) -> bool:
    """Whether a heading or a paragraph says no more than "Keywords"."""
    return bool(_HEADING.fullmatch(text))


def _strip(text: str, tags: str) -> tuple[str, str, int]:
    kept, position = [], 0
    for start, end in _lines(text):
        if start >= position:
            kept.append((position, start))
            position = end
    if not kept:
        return text, tags, 0
    pieces: list[str] = []
    kept_tags, tokens, counted = "", 0, 0
    for start, end in [*kept, (position, len(text))]:
        piece = text[start:end]
        if pieces:
            gap = pieces[-1][len(pieces[-1].rstrip()) :] + piece[: len(piece) - len(piece.lstrip())]
            pieces[-1:] = [pieces[-1].rstrip(), "\n" * min(2, gap.count("\n")) or " "]
        pieces.append(piece.lstrip())
        # A cut may fall inside a token, which is then counted once.
        split = 0 < counted < end and len(text[counted - 1 : counted + 1].strip()) == 2
        tokens, counted = tokens + len(text[counted:end].split()) - split, end
        kept_tags += tags[tokens - len(piece.split()) : tokens]
    return "".join(pieces).strip(), kept_tags, len(kept)


def _strip_section(section: Section) -> tuple[Section, int]:
    if is_keyword_label(section.heading):
        label = "Keywords: "
        text, tags, count = _strip(label + section.text, section.tags and "O" + section.tags)
        if not text.startswith(label):
            return Section("", text, tags), count
    heading, in_heading = strip_keyword_lines(section.heading)
    text, tags, in_text = _strip(section.text, section.tags)
    return Section(heading, text, tags), in_heading + in_text


def _lines(text: str) -> Iterator[tuple[int, int]]:
    # One byte for each character, so offsets carry over.
    lowered = text.encode("ascii", "replace").lower()
    for at in sorted(found.start() for hint in _HINTS for found in hint.finditer(lowered)):
        label, lead = _LABEL.match(text, at), _LEAD.search(text, max(0, at - 20), at)
        if not label or not lead or not _is_label(text, lead.start(), label):
            continue
        rest = text[label.end() : label.end() + _LONGEST_LINE]
        closing = {"[": "]", "(": ")"}.get(lead[0][:1])
        if closing and closing in rest:
            rest = rest[: rest.index(closing)]
        length, phrases = _list_length(rest)
        if phrases >= _fewest_phrases(label, rest[:length]):
            end = label.end() + length
            yield lead.start(), end + bool(closing and text.startswith(closing, end))


def _is_label(text: str, start: int, label: re.Match[str]) -> bool:
    colon = (label["mark"] or "")[:1] in _COLONS
    if not (label["plural"] or colon):
        return False
    if not label["mark"] and not (label[0][-1].isspace() and _WORD.match(text, label.end())):
        return False
    before = text[max(0, start - 10) : start].rstrip(" \t")
    if not before or before[-1] in "\n.!?":
        return True
    # Where line ends were lost, only its capital and its colon set a label apart from prose.
    introduced = re.search(r"\b(?:the|following|these|of|as|with|by)\Z", before, re.I)
    capital = label[0][0].isupper() and bool(label["plural"])
    return capital and (colon or label[0].startswith("Index Terms-")) and not introduced


def _fewest_phrases(label: re.Match[str], phrases: str) -> float:
    """The weaker a label's punctuation, the more what follows must look like a list."""
    if label["mark"]:
        return 1 if label["mark"][0] in _COLONS else 2
    if phrases[:1].isupper() or "\n" in label[0]:
        return 2
    # "Keywords describe topics, methods, and results." is a sentence.
    return math.inf if re.search(r"\b(?:and|or)\b.*\.\Z", phrases) else 3


def _list_length(text: str) -> tuple[int, int]:
    """The length of the list of phrases that opens `text`, and the number of its phrases."""
    if following := _NEXT_MATTER.search(text):
        text = text[: following.start()]
    stop = _STOP.search(text)
    line = text[: stop.start()] if stop else text
    if not _SEPARATOR.search(line):
        return _unseparated_length(text)
    position = 0
    for number, phrase in enumerate(_SEPARATOR.split(line)):
        position = line.index(phrase, position)
        # A list with no full stop runs on into the next sentence.
        run_on = None if _is_phrase(phrase, 5) else _OPENER.search(phrase) or _GLUED.search(phrase)
        if run_on and number and _is_phrase(phrase[: run_on.start()], _LONGEST_PHRASE):
            return position + run_on.start(), number + 1
        if not _is_phrase(phrase, _LONGEST_PHRASE):
            return position, number if number >= 3 else 0
        position += len(phrase)
    return (_end_of(stop) if stop else len(line)), number + 1


def _unseparated_length(text: str) -> tuple[int, int]:
    """As `_list_length`, for phrases set apart by full stops, line ends or nothing but spaces."""
    length = phrases = 0
    while length < len(text):
        stop = _STOP.search(text, length + 1)
        phrase = text[length : stop.start() if stop else None]
        if not phrase.strip() or not _is_phrase(phrase, 5 if phrases else _LONGEST_UNSEPARATED):
            break
        length, phrases = (_end_of(stop) if stop else len(text)), phrases + 1
        if re.match(r"\s*\n\s*\n", text[length:]):
            break
    return length, phrases


def _end_of(stop: re.Match[str]) -> int:
    return stop.end() if stop[0][0] == "." else stop.start()


def _is_phrase(text: str, longest: int) -> bool:
    # "May alias" and "CAN bus" are too short to be sentences.
    size = len(_WORD.findall(text))
    return size <= 2 or (size <= longest and not _PROSE.search(text))
