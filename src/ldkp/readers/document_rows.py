"""Rows to documents: ours, users' tables, S2ORC, KP20k, LDKP and the other midas corpora."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from ldkp.documents import PART_SEPARATOR, Document, Section
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.keyphrase_cells import as_list, separator_of, split_keyphrases
from ldkp.readers.row import (
    ABSTRACT_COLUMNS,
    ID_COLUMNS,
    KEYPHRASE_COLUMNS,
    TITLE_COLUMNS,
    Row,
    column_name,
)
from ldkp.text.brackets import undo_bracket_codes

log = logging.getLogger(__name__)

# `lvl_2` is the cleaned full text of taln-ls2n's SemEval-2010, whose keyphrases are stems.
TEXT_COLUMNS = (
    "text",
    "full_text",
    "fulltext",
    "body",
    "body_text",
    "content",
    "document",
    "lvl_2",
)
# A summary is worth reading, though it is no evidence for the matcher.
_ABSTRACTS = (*ABSTRACT_COLUMNS, "summary")
_PUBLISHED_KEYPHRASES = ("extractive_keyphrases", "abstractive_keyphrases")
_FIELDS = ("fields_of_study", "field_of_study", "mag_field_of_study")
_CONTENT = (*TEXT_COLUMNS, *TITLE_COLUMNS, *_ABSTRACTS, "sections")
COLUMNS = tuple(
    dict.fromkeys(
        ("id", "title", "abstract", "keyphrases", *_CONTENT, *KEYPHRASE_COLUMNS, *ID_COLUMNS)
    )
)
_S2ORC_COLUMNS = (
    "has_pdf_parse",
    "bib_entries",
    "pdf_parse",
    "jats_parse",
    "latex_parse",
    "corpusid",
)
_SAMPLE = 100
_SENTENCES = 10


def row_documents(rows: Iterator[Row], stem: str) -> Iterator[tuple[str, Document]]:
    """Each row's place and document. Without ids, rows are numbered after the file's `stem`."""
    sample: list[Row] = []
    is_broken = False
    try:
        sample += islice(rows, 2)
        if sample and isinstance(sample[0].get(*KEYPHRASE_COLUMNS) or "", str):
            sample += islice(rows, _SAMPLE)
    except LdkpError as error:
        # The rows before a fault are read, however soon it comes.
        rows, is_broken = _raising(error), True
    if sample:
        _warn_of_unread_text(sample[0])
    separator = separator_of(row.get(*KEYPHRASE_COLUMNS) for row in sample)
    has_ids = any(row.has(*ID_COLUMNS) for row in sample)
    for number, row in enumerate(chain(sample, rows), 1):
        id = row.text(*ID_COLUMNS)
        if has_ids and not id:
            raise row.error("the `id` is missing")
        try:
            document = _document(
                row, id or (f"{stem}-{number}" if sample[1:] or is_broken else stem)
            )
            yield f"{row.file}, line {row.line}", _with_references(document, row, separator)
        except ValueError as error:
            raise row.error(str(error)) from None
        except MemoryError:
            raise limits.out_of_memory(f"{row.file}, line {row.line}") from None


def _raising(error: LdkpError) -> Iterator[Row]:
    yield from ()
    raise error


def _warn_of_unread_text(row: Row) -> None:
    if row.has(*TEXT_COLUMNS, "sections"):
        return
    for name, value in row.values.items():
        if name not in COLUMNS and isinstance(value, str) and value.count(". ") >= _SENTENCES:
            log.warning(f"{row.file}: the column `{name}` is not read. To read it, name it `text`.")


def _document(row: Row, id: str) -> Document:
    if row.has("sec_text"):
        return _ldkp_document(row, id)
    if row.has(*_S2ORC_COLUMNS) and not row.has("text"):
        return _s2orc_document(row)
    if not row.has(*_CONTENT):
        raise ValueError("a document needs `text`, or `title`, `abstract` and `sections`")
    text = row.get(*TEXT_COLUMNS)
    if isinstance(text, list) and text is row.get("document"):
        return Document(id, sections=(_tokenised("", text, row.get("doc_bio_tags")),))
    listed = _sections(row.get("sections"))
    # Beside a text, `sections` that are bare strings may be no more than its headings.
    if not any(isinstance(each, dict) for each in listed):
        body = _text(text, "text")
        listed = [body] if len(body) > sum(len(str(each)) for each in listed) else listed
    sections = tuple(chain.from_iterable(map(_flattened, listed)))
    title = _text(row.get(*TITLE_COLUMNS), "title")
    abstract = _text(row.get(*_ABSTRACTS), "abstract")
    return Document(id, title, abstract, sections)


def _with_references(document: Document, row: Row, separator: str | None) -> Document:
    phrases = split_keyphrases(row.get(*KEYPHRASE_COLUMNS), separator) or [
        undo_bracket_codes(phrase)
        for name in _PUBLISHED_KEYPHRASES
        for phrase in split_keyphrases(row.get(name))
    ]
    stems = [split_keyphrases(forms, ";") for forms in as_list(row.get("keyphrase_stems"))]
    if row.has("lvl_2"):
        phrases, stems = [], [[phrase] for phrase in phrases]
    return replace(
        document,
        keyphrases=tuple(phrases),
        keyphrase_stems=tuple(tuple(forms) for forms in stems if forms),
        fields_of_study=tuple(split_keyphrases(row.get(*_FIELDS))),
    )


def _text(value: Any, name: str) -> str:
    if isinstance(value, list) and all(isinstance(paragraph, str) for paragraph in value):
        value = PART_SEPARATOR.join(value)
    if isinstance(value, list | dict | bytes):
        raise ValueError(f"`{name}` must be text, or a list of paragraphs")
    return "" if value is None else str(value).strip()


def _sections(cell: Any) -> list[Any]:
    return as_list(cell, separator="\0")


def _flattened(section: Any) -> Iterator[Section]:
    """A section, and then those within it."""
    if not isinstance(section, dict):
        yield Section("", _text(section, "sections"))
        return
    section = {column_name(key): value for key, value in section.items()}
    within = _sections(section.get("subsections") or section.get("sections"))
    if "text" not in section and not within and section.keys() - {"heading"}:
        raise ValueError("each of `sections` needs `heading` and `text`")
    heading = section.get("heading", section.get("title"))
    yield Section(_text(heading, "heading"), _text(section.get("text"), "text"))
    for inner in within:
        yield from _flattened(inner)


def _s2orc_document(row: Row) -> Document:
    from ldkp.readers.paper_files import paper_document

    if document := paper_document(row.values):
        return document
    raise ValueError("S2ORC metadata, with no full text. `ldkp build` joins it to the texts.")


def _ldkp_document(row: Row, id: str) -> Document:
    names, texts = _sections(row.get("sections")), _sections(row.get("sec_text"))
    tags = _sections(row.get("sec_bio_tags")) or [None] * len(texts)
    names = [_text(name, "sections") for name in names]
    # A built corpus has the headings as they were printed, beside their standard names.
    headings = [_text(heading, "headings") for heading in _sections(row.get("headings"))] or names
    if not len(names) == len(headings) == len(texts) == len(tags):
        raise ValueError("`sections`, `sec_text` and `sec_bio_tags` differ in length")
    sections = list(map(_tokenised, headings, texts, tags))
    # These two come last as published, and first in a built corpus. The body may repeat a name.
    order = range(len(sections))[:: 1 if names[:1] == ["title"] else -1]
    at = {
        name: next((index for index in order if names[index].lower() == name), None)
        for name in ("title", "abstract")
    }
    title, abstract = (Section("", "") if i is None else sections[i] for i in at.values())
    body = tuple(section for index, section in enumerate(sections) if index not in at.values())
    document = Document(id, title.text, abstract.text, body)
    return replace(document, title_tags=title.tags, abstract_tags=abstract.tags)


def _tokenised(heading: str, tokens: Any, tags: Any) -> Section:
    """A section from its tokens, with a letter for each white-space token of its text."""
    try:
        text = " ".join([tokens] if isinstance(tokens, str) else tokens or ())
        letters = "".join(tags or ())
    except TypeError:
        raise ValueError("tokens and their tags must be lists of strings") from None
    if tags and len(tags) != len(tokens or ()):
        raise ValueError("tokens and their tags differ in number")
    # Tags may be spelt `B-KEY`, and a token may be empty or hold white space.
    if tags and (len(letters) != len(tags) or not _is_plain(text, len(tags))):
        letters = "".join(map(_letters, tokens, tags))
    if letters.strip("BIO"):
        raise ValueError("a tag must be B, I or O")
    return Section(heading, undo_bracket_codes(text).strip(), letters)


def _is_plain(text: str, tokens: int) -> bool:
    # The only printable white space is the space.
    spaced = text.count(" ") == tokens - 1 and "  " not in f" {text} "
    return spaced and text.isprintable()


def _letters(token: str, tag: str) -> str:
    count = len(token.split())
    return (tag[:1] + ("O" if tag[:1] == "O" else "I") * count)[:count]
