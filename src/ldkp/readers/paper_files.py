"""Files of papers: which layout one has, and its rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

import msgspec

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.readers.json_rows import parse_json
from ldkp.readers.papers import Doc2Json, Entry, Metadata, PaperRow, Parse, tidy_abstract
from ldkp.readers.scanning import IdSet, Scan, first_rows, is_json_lines, parse_object
from ldkp.readers.semantic_scholar import Abstracts, Citations, Papers, S2orc, S2orcV2
from ldkp.stages import Source

T = TypeVar("T")
_KEYS: tuple[tuple[type[PaperRow], set[str]], ...] = (
    (Doc2Json, {"paper_id", "pdf_parse"}),
    (Doc2Json, {"paper_id", "jats_parse"}),
    (Doc2Json, {"paper_id", "header", "latex_parse"}),
    (Doc2Json, {"paper_id", "metadata", "body_text"}),
    (Doc2Json, {"paper_id", "title", "body_text"}),
    (Parse, {"paper_id", "body_text"}),
    (Metadata, {"paper_id", "title"}),
    (S2orc, {"corpusid", "content"}),
    (S2orcV2, {"corpusid", "body"}),
    (Papers, {"corpusid", "title"}),
    (Abstracts, {"corpusid", "abstract"}),
    (Citations, {"citingcorpusid"}),
)
LAYOUTS = {layout.name: layout for layout, _ in _KEYS}
# The publisher writes a row's ids first, so most rows can be passed over without decoding them.
_LEADING_IDS = re.compile(
    rb'\{\s*"(?:paper_id|corpusid)": ?"?([\w.-]+)"?,'
    rb'|\{(?:"citationid": ?\d+, ?)?"citingcorpusid": ?"?(\d+)"?, ?"citedcorpusid": ?"?(\w+)"?,'
)


def layout_of(keys: Collection[str]) -> type[PaperRow] | None:
    return next((layout for layout, needed in _KEYS if needed <= set(keys)), None)


def recognise(source: Source) -> type[PaperRow] | None:
    """A file's layout, by the keys of its first rows. None if it has no row."""

    def keys_of(scan: Scan) -> Iterator[Collection[str]]:
        if is_json_lines(source):
            return scan.lines(parse_object)
        return scan.rows(lambda row: row.values, columns=("paper_id", "corpusid", "title"))

    found = first_rows(source, keys_of, 3)
    if layout := next(filter(None, map(layout_of, found)), None):
        return layout
    if not found:
        return None
    keys = found[0]
    advice = "ldkp reads S2ORC 2020, s2orc, s2orc_v2, papers, abstracts, citations and doc2json."
    if "grobid_parse" in keys:
        advice = "This is the 2019 release of S2ORC, which has no section names. Use a later one."
    elif {"keyword", "keywords", "keyphrases"} & set(keys):
        advice = "These look like keyphrase records: give them to --keyphrases."
    raise LdkpError(
        f"{source.location}: not a file of papers (it has {', '.join(list(keys)[:8])}). {advice}"
    )


def scan_papers(
    scan: Scan, layout: type[PaperRow], take: Callable[[Any], list[T]], wanted: IdSet | None
) -> Iterator[T]:
    """What `take` finds in each row of a file, or in each row that has a wanted id."""
    decoder = msgspec.json.Decoder(layout)

    def decode(line: bytes) -> PaperRow:
        try:
            return decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            # Lone surrogates, which PDF mathematics leaves behind, are mended on this slower way.
            return msgspec.convert(parse_json(line), layout)

    def taken(row: PaperRow) -> list[T]:
        return take(row) if wanted is None or wanted.holds_any(row.ids()) else []

    if is_json_lines(scan.source):
        rows = scan.lines(lambda line: taken(decode(line)), wanted, _LEADING_IDS)
    else:
        rows = scan.rows(lambda row: taken(msgspec.convert(row.values, layout)))
    return chain.from_iterable(rows)


def paper_document(values: Mapping[str, Any]) -> Document | None:
    """The paper in a row, if its layout holds full texts. A malformed one is a `ValueError`."""
    layout = layout_of(values)
    if layout is None or not layout.holds_texts:
        return None
    row = msgspec.convert(values, layout)
    entry, body = row.entry() or Entry(row.ids()[0]), row.body()
    abstract = entry.abstract or (body.abstract if body else "")
    return Document(entry.id, entry.title, tidy_abstract(abstract), body.sections if body else ())
