"""Rows of S2ORC 2020 and of doc2json, and what all layouts of papers share.

Each layout is a typed struct, so decoding checks a row and skips the keys that ldkp does not use.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import ClassVar, NamedTuple

from msgspec import Struct

from ldkp.documents import PART_SEPARATOR, Section

Id = str | int
_SENTENCE_END = re.compile(r"\.(?<!\bal\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+(?=[A-Z])")
_CONTEXT_REACH = 400
_ABSTRACT_LABEL = re.compile(r"\A(?:Abstract|ABSTRACT)(?:\s*[-–—.:]+\s*|\s*(?=[A-Z]))")


class Citation(NamedTuple):
    citing_id: str
    # None where the source did not resolve the reference.
    cited_id: str | None
    # The citing sentence, where the source has it.
    text: str | None


class Entry(NamedTuple):
    """What a row says about a paper, apart from its text."""

    id: str
    title: str = ""
    abstract: str = ""
    year: int | None = None
    venue: str | None = None
    authors: Collection[str] = ()
    fields_of_study: Collection[str] = ()
    inbound: Collection[str] = ()
    outbound: Collection[str] = ()


class Body(NamedTuple):
    id: str
    abstract: str
    sections: tuple[Section, ...]
    citations: list[Citation]


class PaperRow(Struct):
    """A layout, and what its rows hold."""

    name: ClassVar[str]
    # Whether its rows announce full texts, and whether they hold them.
    lists_texts: ClassVar[bool] = False
    holds_texts: ClassVar[bool] = False

    def ids(self) -> tuple[str, ...]:
        raise NotImplementedError

    def entry(self) -> Entry | None:
        """None for a paper that is known to have no full text."""
        return None

    def body(self) -> Body | None:
        return None


class Author(Struct):
    name: str | None = None
    first: str | None = None
    middle: list[str] | None = None
    last: str | None = None

    def __str__(self) -> str:
        return self.name or " ".join([self.first or "", *(self.middle or ()), self.last or ""])


class _CiteSpan(Struct):
    start: int | None = None
    ref_id: str | None = None


class _Paragraph(Struct):
    text: str | None = None
    section: str | None = None
    cite_spans: list[_CiteSpan] | None = None


class _Reference(Struct):
    link: Id | None = None
    links: Id | list[Id] | None = None


class _Parsed(Struct):
    abstract: list[_Paragraph] | None = None
    body_text: list[_Paragraph] | None = None
    bib_entries: dict[str, _Reference] | None = None


class _Listing(Struct):
    title: str | None = None
    authors: list[Author | str] | None = None
    year: float | str | None = None
    venue: str | None = None


class _WithPaperId(PaperRow):
    paper_id: Id

    def ids(self) -> tuple[str, ...]:
        return (str(self.paper_id),)


class Metadata(_WithPaperId):
    name = "S2ORC 2020 metadata"
    lists_texts = True
    title: str | None
    abstract: str | None = None
    authors: list[Author | str] | None = None
    year: float | str | None = None
    venue: str | None = None
    journal: str | None = None
    mag_field_of_study: list[str] | None = None
    inbound_citations: list[Id] | None = None
    outbound_citations: list[Id] | None = None
    has_pdf_parse: bool | None = True
    has_pdf_parsed_body_text: bool | None = True

    def entry(self) -> Entry | None:
        if not (self.has_pdf_parse and self.has_pdf_parsed_body_text):
            return None
        return Entry(
            str(self.paper_id),
            self.title or "",
            (self.abstract or "").replace(" ::: ", " "),
            read_year(self.year),
            self.venue or self.journal,
            author_names(self.authors),
            self.mag_field_of_study or (),
            list(map(str, self.inbound_citations or ())),
            list(map(str, self.outbound_citations or ())),
        )


class Parse(_WithPaperId):
    name = "S2ORC 2020 parses"
    holds_texts = True
    body_text: list[_Paragraph] | None
    abstract: list[_Paragraph] | None = None
    bib_entries: dict[str, _Reference] | None = None

    def body(self) -> Body | None:
        return _parsed_body(str(self.paper_id), self)


class Doc2Json(_WithPaperId):
    name = "doc2json"
    lists_texts = holds_texts = True
    title: str | None = None
    authors: list[Author | str] | None = None
    year: float | str | None = None
    venue: str | None = None
    abstract: str | list[_Paragraph] | None = None
    pdf_parse: _Parsed | None = None
    jats_parse: _Parsed | None = None
    latex_parse: _Parsed | None = None
    # The flat variant.
    metadata: _Listing | None = None
    body_text: list[_Paragraph] | None = None
    bib_entries: dict[str, _Reference] | None = None

    def entry(self) -> Entry | None:
        listing = self.metadata or self
        abstract = self.abstract if isinstance(self.abstract, str) else ""
        year, authors = read_year(listing.year), author_names(listing.authors)
        return Entry(
            str(self.paper_id), listing.title or "", abstract, year, listing.venue, authors
        )

    def body(self) -> Body | None:
        abstract = None if isinstance(self.abstract, str) else self.abstract
        flat = _Parsed(abstract, self.body_text, self.bib_entries)
        parse = self.pdf_parse or self.jats_parse or self.latex_parse or flat
        return _parsed_body(str(self.paper_id), parse)


def read_year(written: object) -> int | None:
    """The year in a number or a date."""
    if isinstance(written, int | float):
        return int(written) if 1000 <= written <= 2999 else None
    found = re.search(r"(?<!\d)[12]\d{3}(?!\d)", str(written or ""))
    return int(found[0]) if found else None


def author_names(authors: Iterable[Author | str] | None) -> list[str]:
    return [" ".join(name.split()) for name in map(str, authors or ()) if name.strip()]


def tidy_abstract(abstract: str) -> str:
    return _ABSTRACT_LABEL.sub("", abstract.strip())


def sections_of(paragraphs: Iterable[tuple[str, str]]) -> tuple[Section, ...]:
    """Join the (heading, text) paragraphs that follow one another under one heading."""
    written = ((heading.strip(), text.strip()) for heading, text in paragraphs if text.strip())
    return tuple(
        Section(heading, PART_SEPARATOR.join(text for _, text in group))
        for heading, group in groupby(written, key=lambda paragraph: paragraph[0])
    )


def sentences_at(text: str, offsets: Iterable[int]) -> list[str]:
    """The sentence around each offset, for citation contexts."""
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    sentences = []
    for offset in offsets:
        at = min(max(bisect_right(starts, offset), 1), len(starts) - 1)
        start = max(starts[at - 1], offset - _CONTEXT_REACH)
        sentences.append(text[start : min(starts[at], offset + _CONTEXT_REACH)].strip())
    return sentences


def _parsed_body(id: str, parse: _Parsed | Parse) -> Body | None:
    paragraphs = parse.body_text or []
    sections = sections_of((p.section or "", p.text or "") for p in paragraphs)
    if not sections:
        return None
    links: dict[str | None, str] = {}
    for key, reference in (parse.bib_entries or {}).items():
        if link := reference.link or reference.links:
            links[key] = str(link[0] if isinstance(link, list) else link)
    citations = [Citation(id, cited, None) for cited in links.values()]
    for paragraph in paragraphs:
        if spans := paragraph.cite_spans:
            sentences = sentences_at(paragraph.text or "", (span.start or 0 for span in spans))
            cited = (links.get(span.ref_id) for span in spans)
            citations += [Citation(id, *context) for context in zip(cited, sentences, strict=True)]
    abstract = PART_SEPARATOR.join(p.text for p in parse.abstract or () if p.text)
    return Body(id, abstract, sections, citations)
