"""Telling a file's format, and handing it to its reader."""

import io
import re
from collections import Counter
from collections.abc import Generator, Iterator

from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.delimited import header_columns
from ldkp.readers.document_rows import COLUMNS, row_documents
from ldkp.readers.rows import JSON_SUFFIXES, TABLE_SUFFIXES, is_parquet, member_rows
from ldkp.readers.streams import open_members, plain_name, read_whole
from ldkp.readers.text import Text, preview
from ldkp.stages import Source
from ldkp.stages.sources import path_of

# The formats in which a file is one document.
_PAPERS = {
    ".pdf": "pdf",
    **dict.fromkeys((".xml", ".nxml", ".tei", ".jats"), "xml"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
}
_SUFFIXES = _PAPERS | dict.fromkeys((*JSON_SUFFIXES, *TABLE_SUFFIXES, ".parquet"), "rows")
_TEXT_SUFFIXES = ("", ".txt", ".text")
_XML = re.compile(r"<(?:\?xml|!DOCTYPE (?:article|pmc-)|article[\s>]|TEI[\s>]|pmc-articleset)")
_JSON = re.compile(r'\[?\s*\{\s*"')
_OTHER_MARKUP = re.compile(r"<!DOCTYPE html|<html|\{\\rtf|%!PS", re.I)
_MARKDOWN = re.compile(r"#{1,3} |---\r?\n\w+:")
_HEAD = 4096


def is_known(name: str) -> bool:
    """Whether a file that merely lies in a folder or an archive is one to read."""
    suffix = plain_name(name).suffix.lower()
    return suffix in _SUFFIXES or suffix in _TEXT_SUFFIXES


def is_paper(source: Source) -> bool:
    """Whether a file's name says that it is a single document."""
    return plain_name(source.name).suffix.lower() in _PAPERS


def file_documents(
    source: Source, counts: Counter[str], encoding: str
) -> Generator[tuple[str, Document] | LdkpError | str]:
    """A file's documents, each with the words that name its place in the file.

    A paper of an archive that cannot be read gives its error, so that the others are still read.
    A member of no known format gives its name.
    """
    stems = set()
    for name, stream in open_members(source):
        if name != source.location and not is_known(name):
            yield name
            continue
        stem = plain_name(name).stem
        if name == source.location:
            stem = source.id or stem
        elif source.id or stem in stems:
            stem = source.id + name.removeprefix(path_of(source.location))[not source.id :]
        stems.add(stem)
        # A file's name need not be valid text, and an id must.
        stem = stem.encode(errors="replace").decode()
        format = _format(name, stream.peek(_HEAD)[:_HEAD], encoding)
        if format == "rows":
            yield from row_documents(member_rows(source, name, stream, encoding, COLUMNS), stem)
            continue
        try:
            for document in _papers(format, stem, name, stream, counts, encoding):
                yield name, document
        except LdkpError as error:
            if name == source.location:
                raise
            yield error


def _format(name: str, head: bytes, encoding: str) -> str:
    suffix = plain_name(name).suffix.lower()
    if head.startswith(b"%PDF-"):
        return "pdf"
    if is_parquet(head):
        return "rows"
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    text = preview(head, encoding).lstrip()
    if _XML.match(text):
        return "xml"
    is_binary = "\0" in text and suffix not in _TEXT_SUFFIXES[1:]
    if is_binary or _OTHER_MARKUP.match(text):
        raise LdkpError(
            f"{name}: not a format that ldkp reads, or text that needs --encoding. Use PDF, JATS "
            "or TEI XML, Markdown, plain text, CSV, JSON Lines or Parquet."
        )
    if _JSON.match(text) or _is_table(text):
        return "rows"
    return "markdown" if not suffix and _MARKDOWN.match(text) else "text"


def _is_table(text: str) -> bool:
    lines = (line for line in text.splitlines()[:5] if not line.rstrip().endswith("."))
    return any(header_columns(line, COLUMNS)[0] > 1 for line in lines)


def _papers(
    format: str, id: str, name: str, stream: io.BufferedReader, counts: Counter[str], encoding: str
) -> Iterator[Document]:
    # Each reader's library is imported only for its own files.
    if format == "pdf":
        from ldkp.readers.pdf.paper import pdf_document

        yield pdf_document(id, name, read_whole(name, stream, limits.PDF_BYTES), counts)
    elif format == "xml":
        from ldkp.readers.xml_papers import xml_documents

        yield from xml_documents(id, name, read_whole(name, stream, limits.XML_BYTES))
    elif format == "markdown":
        from ldkp.readers.markdown import markdown_document

        yield markdown_document(id, name, Text(name, stream, encoding).whole(), counts)
    else:
        yield Document(id, sections=(Section("", Text(name, stream, encoding).whole().strip()),))
