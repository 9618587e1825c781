"""Removing what is printed around a paper's text: running headers and reference lists."""

import re
from collections import Counter, defaultdict
from itertools import groupby

from ldkp.readers.outline import REFERENCES
from ldkp.readers.pdf.lines import Line

_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"(?:page )?\W*\d+(?: ?(?:/|of) ?\d+)?\W*", re.I)
_YEAR = re.compile(r"\b(?:19|20)\d\d[a-z]?\b")
_FIRST_REFERENCE = re.compile(r"(\[)1\] |1(\.) [A-Z]")
_AFTER_REFERENCES = re.compile(
    r"(?:[A-Z\d]\.? )?(?:Appendi|APPENDI|Supplement(?:ary|al) [MI]|Chapter \d|CHAPTER|Methods$"
    r"|(?:Figure|Fig\.|Table) \d+[.:])"
)
# Headers and footers stand among this many outermost lines, within this share of the page's edge.
_EDGE_LINES = 3
_MARGIN = 0.15


def without_running_lines(lines: list[Line], counts: Counter[str]) -> list[Line]:
    """Drop page numbers, and the lines that recur at one place near the edge of several pages."""
    edges = [line for _, page in groupby(lines, lambda line: line.page) for line in _edge([*page])]
    heights: dict[str, list[Line]] = defaultdict(list)
    for line in edges:
        heights[_DIGITS.sub("", line.text).strip()].append(line)
    running = {line for line in edges if _PAGE_NUMBER.fullmatch(line.text)}
    for alike in heights.values():
        places = Counter(round(line.y) for line in alike)
        running.update(
            line for line in alike if sum(places[round(line.y) + by] for by in (-1, 0, 1)) > 1
        )
    counts["running_lines_removed"] += len(running)
    return [line for line in lines if line not in running]


def _edge(page: list[Line]) -> set[Line]:
    page.sort(key=lambda line: line.y)
    outermost = page[:_EDGE_LINES] + page[-_EDGE_LINES:]
    return {line for line in outermost if not _MARGIN < line.height < 1 - _MARGIN}


def without_references(lines: list[Line], body_size: float, counts: Counter[str]) -> list[Line]:
    """Drop each reference list. What follows one, such as an appendix or a chapter, stays."""
    kept, index = [], 0
    while index < len(lines):
        if _opens_references(lines, index):
            counts["reference_lists_removed"] += 1
            index = _end_of_references(lines, index, body_size)
        else:
            kept.append(lines[index])
            index += 1
    return kept


def _opens_references(lines: list[Line], index: int) -> bool:
    line = lines[index]
    if line.text[0].islower():
        return False
    # A table of contents or a table's column is named so too, but is not followed by years.
    if REFERENCES.fullmatch(line.text):
        before = lines[index - 1]
        is_column = index > 0 and before.page == line.page and abs(before.y - line.y) < 1
        return _cites(lines[index + 1 : index + 13], 1 / 8) and not is_column
    if not (first := _FIRST_REFERENCE.match(line.text)):
        return False
    following = lines[index : index + 20]
    marks = [f"[{number}] " if first[1] else f"{number}. " for number in (2, 3, 4)]
    numbered = all(any(each.text.startswith(mark) for each in following) for mark in marks)
    initials = sum(bool(re.search(r"\b[A-Z]{1,2}[.,]", each.text)) for each in following)
    return numbered and _cites(following, 1 / 4) and initials * 2 >= len(following)


def _cites(lines: list[Line], share: float) -> bool:
    dated = sum(bool(_YEAR.search(line.text)) for line in lines)
    return bool(lines) and dated >= share * len(lines)


def _end_of_references(lines: list[Line], start: int, body_size: float) -> int:
    heading = lines[start]
    styled = heading.bold or heading.size > body_size * 1.05
    last_year = start
    for index in range(start + 1, len(lines)):
        line = lines[index]
        is_peer = styled and line.size >= heading.size and line.bold == heading.bold
        if _YEAR.search(line.text):
            last_year = index
        elif _AFTER_REFERENCES.match(line.text) or (is_peer and line.text[0].isalnum()):
            if not _cites(lines[index + 1 : index + 13], 1 / 4):
                return index
        elif index - last_year > 15:
            return last_year + 1
    return len(lines)
