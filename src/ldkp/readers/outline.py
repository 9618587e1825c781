"""A run of headings and paragraphs, made into a document."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ldkp.documents import PART_SEPARATOR, Document, Section

_NUMBER = r"(?:[\dIVX]+[\s.|)]+)?"
ABSTRACT = re.compile(r"a ?b ?s ?t ?r ?a ?c ?t[.:]?", re.I)
REFERENCES = re.compile(
    rf"{_NUMBER}(?:r ?e ?f ?e ?r ?e ?n ?c ?e ?s(?: and notes| cited)?|bibliography"
    r"|(?:literature|works) cited|reference list|notes and references)[.:]?",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    is_heading: bool = False


def sections_of(blocks: Iterable[Block]) -> list[Section]:
    """Each heading with the paragraphs up to the next."""
    found: list[tuple[str, list[str]]] = [("", [])]
    for block in blocks:
        if not (text := " ".join(block.text.split())):
            continue
        if block.is_heading:
            found.append((text, []))
        else:
            found[-1][1].append(text)
    return [
        Section(heading, PART_SEPARATOR.join(paragraphs))
        for heading, paragraphs in found
        if heading or paragraphs
    ]


def outlined(id: str, title: str, blocks: Iterable[Block], counts: Counter[str]) -> Document:
    """The document whose abstract and reference list are told by their headings."""
    abstract, sections = "", []
    for section in sections_of(blocks):
        if not abstract and ABSTRACT.fullmatch(section.heading):
            abstract = section.text
        elif REFERENCES.fullmatch(section.heading):
            counts["reference_lists_removed"] += 1
        else:
            sections.append(section)
    return Document(id, " ".join(title.split()), abstract, tuple(sections))
