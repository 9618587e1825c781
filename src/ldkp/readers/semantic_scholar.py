"""Rows of the Semantic Scholar Datasets API: `s2orc`, `s2orc_v2` and their companions."""

from bisect import bisect_right

import msgspec
from msgspec import Struct

from ldkp.documents import PART_SEPARATOR
from ldkp.readers.papers import (
    Author,
    Body,
    Citation,
    Entry,
    Id,
    PaperRow,
    author_names,
    read_year,
    sections_of,
    sentences_at,
)


class _Attributes(Struct):
    id: str | None = None
    ref_id: str | None = None
    matched_paper_id: Id | None = None


class _Span(Struct):
    start: int
    end: int
    attributes: _Attributes | None = None


# Not strict, since some offsets are written as strings.
_SPANS = msgspec.json.Decoder(list[_Span] | None, strict=False)


class _Annotated(Struct):
    text: str | None = None
    # Each value is JSON inside a string.
    annotations: dict[str, str | None] | None = None

    def spans(self, *names: str) -> list[_Span]:
        """The distinct spans of a kind, in order. `s2orc_v2` renamed the kinds."""
        written = [(self.annotations or {}).get(name) for name in names]
        spans = [span for value in written if value for span in _SPANS.decode(value) or ()]
        return [span for _, span in sorted({(s.start, s.end): s for s in spans}.items())]

    def texts(self, name: str) -> list[str]:
        return list(dict.fromkeys(self.text_of(span) for span in self.spans(name)))

    def text_of(self, span: _Span) -> str:
        return (self.text or "")[span.start : span.end]


class _WithCorpusId(PaperRow):
    corpusid: Id

    def ids(self) -> tuple[str, ...]:
        return (str(self.corpusid),)


class S2orc(_WithCorpusId):
    name = "s2orc"
    lists_texts = holds_texts = True
    content: _Annotated | None

    def entry(self) -> Entry | None:
        if not (self.content and self.content.text):
            return None
        title = next(iter(self.content.texts("title")), "")
        abstract = PART_SEPARATOR.join(self.content.texts("abstract"))
        authors = author_names(self.content.texts("author"))
        return Entry(str(self.corpusid), title, abstract, authors=authors)

    def body(self) -> Body | None:
        return _annotated_body(str(self.corpusid), self.content, self.content)


class S2orcV2(_WithCorpusId, rename={"text": "body"}):
    name = "s2orc_v2"
    lists_texts = holds_texts = True
    text: _Annotated | None
    bibliography: _Annotated | None = None
    title: str | None = None
    authors: list[Author | str] | None = None

    def entry(self) -> Entry | None:
        if not (self.text and self.text.text):
            return None
        return Entry(str(self.corpusid), self.title or "", authors=author_names(self.authors))

    def body(self) -> Body | None:
        return _annotated_body(str(self.corpusid), self.text, self.bibliography)


class _Field(Struct):
    category: str | None = None


class _Journal(Struct):
    name: str | None = None


class Papers(_WithCorpusId):
    name = "papers"
    title: str | None
    authors: list[Author | str] | None = None
    year: float | str | None = None
    venue: str | None = None
    journal: _Journal | None = None
    s2fieldsofstudy: list[_Field] | None = None

    def entry(self) -> Entry | None:
        fields = dict.fromkeys(f.category for f in self.s2fieldsofstudy or () if f.category)
        venue = self.venue or (self.journal.name if self.journal else None) or None
        year, authors = read_year(self.year), author_names(self.authors)
        return Entry(str(self.corpusid), self.title or "", "", year, venue, authors, list(fields))


class Abstracts(_WithCorpusId):
    name = "abstracts"
    abstract: str | None

    def entry(self) -> Entry | None:
        return Entry(str(self.corpusid), abstract=self.abstract or "")


class Citations(PaperRow):
    name = "citations"
    citingcorpusid: Id
    citedcorpusid: Id | None = None
    contexts: list[str] | None = None

    def ids(self) -> tuple[str, ...]:
        return tuple(str(id) for id in (self.citingcorpusid, self.citedcorpusid) if id is not None)

    def citations(self) -> list[Citation]:
        cited = None if self.citedcorpusid is None else str(self.citedcorpusid)
        contexts = self.contexts or (None,)
        return [Citation(str(self.citingcorpusid), cited, text) for text in contexts]


def _annotated_body(id: str, body: _Annotated | None, references: _Annotated | None) -> Body | None:
    if body is None:
        return None
    headers = body.spans("sectionheader", "section_header")
    starts, headings = [span.start for span in headers], ["", *map(body.text_of, headers)]
    paragraphs = body.spans("paragraph")
    sections = sections_of(
        (headings[bisect_right(starts, span.start)], body.text_of(span)) for span in paragraphs
    )
    if not sections:
        return None
    cited_works = references.spans("bibentry", "bib_entry") if references else []
    entries = filter(None, (span.attributes for span in cited_works))
    links = {entry.id: str(entry.matched_paper_id) for entry in entries if entry.matched_paper_id}
    citations = [Citation(id, cited, None) for cited in links.values()]
    marks = body.spans("bibref", "bib_ref")
    offsets = [mark.start for mark in marks]
    for span in paragraphs:
        inside = marks[bisect_right(offsets, span.start - 1) : bisect_right(offsets, span.end - 1)]
        sentences = sentences_at(body.text_of(span), (mark.start - span.start for mark in inside))
        for mark, sentence in zip(inside, sentences, strict=True):
            said = mark.attributes or _Attributes()
            cited = said.matched_paper_id or (said.ref_id and links.get(said.ref_id))
            citations.append(Citation(id, str(cited) if cited else None, sentence))
    return Body(id, "", sections, citations)
