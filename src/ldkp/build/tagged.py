"""The stage that cleans and tags a shard of matched papers, into the columns of LDKP."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ldkp.build.cleaning import clean_keyphrases
from ldkp.build.links import Part
from ldkp.build.matching.evidence import word_pairs
from ldkp.build.shards import CITATION_FIELDS, ROWS
from ldkp.build.tables import PAPERS, STRINGS, open_writer, read_batches, write_rows
from ldkp.build.tagging import IN_TOKEN, PARAGRAPH_END, BioTags, tag
from ldkp.corpora.fingerprints import Fingerprints
from ldkp.corpora.overlap import FINGERPRINTS
from ldkp.documents import PART_SEPARATOR, Document, Section
from ldkp.readers.keyphrase_cells import split_keyphrases
from ldkp.stages import Counts, Output
from ldkp.text.brackets import undo_bracket_codes
from ldkp.text.keyword_line import remove_keyword_line, strip_keyword_lines
from ldkp.text.sections import standard_section
from ldkp.text.words import phrase_key

SUMMARIES = "summaries.parquet"
COLUMNS = pa.schema(
    [
        ("id", pa.string()),
        ("sections", STRINGS),
        ("sec_text", pa.list_(STRINGS)),
        ("sec_bio_tags", pa.list_(STRINGS)),
        ("extractive_keyphrases", STRINGS),
        ("abstractive_keyphrases", STRINGS),
        ("headings", STRINGS),
        ("venue", pa.string()),
        ("year", pa.int32()),
        ("authors", STRINGS),
        ("fields_of_study", STRINGS),
        ("inbound_citations", STRINGS),
        ("outbound_citations", STRINGS),
        ("citation_contexts", pa.list_(pa.struct(CITATION_FIELDS))),
    ]
)
MEASURES = ("sentences", "words", "keyphrases", "present", "present_in_front")
_SUMMARIES = pa.schema(
    [
        ("id", pa.string()),
        ("split", pa.string()),
        ("fields", STRINGS),
        *((m, pa.int32()) for m in MEASURES),
    ]
)
_FRONT = ("title", "abstract")
_SENTENCE_BREAK = r"[.!?][\"')\]]*\s+[A-Z]|\n\n"
_SPACES = bytes(code for code in range(128) if not IN_TOKEN[code])
_WIDE_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


def write_tagged(
    folder: Path, bodies: Output, matched: Part, citations: Part | None, literal: bool
) -> Counts:
    counts: Counter[str] = Counter()
    papers = (_tagged(*paper, literal) for paper in _papers(bodies, matched, citations, counts))
    summaries: list[tuple[Any, ...]] = []
    fingerprints = []
    with open_writer(folder / ROWS, COLUMNS, tokens=True) as writer:
        while batch := list(islice(papers, PAPERS)):
            documents, taggings, rows = zip(*batch, strict=True)
            columns = token_columns(documents, taggings)
            listed = {name: [row[name] for row in rows] for name in {*COLUMNS.names} - {*columns}}
            writer.write_table(pa.table(columns | listed, schema=COLUMNS))
            fingerprints.append(Fingerprints.of(documents))
            summaries += (_summary(*paper) for paper in batch)
    Fingerprints.union(fingerprints).save(folder / FINGERPRINTS)
    write_rows(folder / SUMMARIES, _SUMMARIES, summaries)
    return {**+counts, "rows_out": len(summaries)}


def token_columns(
    documents: Sequence[Document], taggings: Sequence[BioTags]
) -> dict[str, pa.Array]:
    """`sec_text` and `sec_bio_tags`, built without a Python object for each token."""
    texts = [text for document in documents for _, text in document.parts]
    texts = [text if text.isascii() else _WIDE_SPACE.sub(" ", text) for text in texts]
    tags = [letters for tagging in taggings for letters in tagging.tags]
    sizes = np.cumsum([0, *(len(document.parts) for document in documents)])
    written = b" ".join([b"", *map(str.encode, texts), b""])
    in_token = np.frombuffer(written.translate(IN_TOKEN), bool)
    edges = np.flatnonzero(in_token[1:] != in_token[:-1])
    ends = np.concatenate([[0], np.cumsum(edges[1::2] - edges[::2])])
    columns = {
        "sec_text": _strings(written.translate(None, _SPACES), ends),
        "sec_bio_tags": _strings("".join(tags).encode(), np.arange(len(ends))),
    }
    sections = np.cumsum([0, *map(len, tags)])
    return {
        name: pa.ListArray.from_arrays(sizes, pa.ListArray.from_arrays(sections, strings))
        for name, strings in columns.items()
    }


def _strings(joined: bytes, offsets: np.ndarray) -> pa.Array:
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(joined)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def read_tagged(shard: Output) -> Iterator[Document]:
    """The text of a tagged shard's papers."""
    for batch in read_batches(shard.path(ROWS), columns=["id", "sections", "sec_text"]):
        texts = iter(pc.binary_join(batch["sec_text"].flatten(), " ").to_pylist())
        for id, names in zip(batch["id"].to_pylist(), batch["sections"].to_pylist(), strict=True):
            parts = list(zip(names, texts, strict=False))
            front = {name: text for name, text in parts if name in _FRONT}
            body = tuple(Section("", text) for name, text in parts if name not in _FRONT)
            yield Document(id, front.get("title", ""), front.get("abstract", ""), body)


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    for batch in read_batches(path):
        yield from batch.to_pylist()


def _papers(
    bodies: Output, matched: Part, citations: Part | None, counts: Counter[str]
) -> Iterator[tuple[Document, dict[str, Any]]]:
    """Each cleaned paper with its metadata. All three files are in the order of the bodies."""
    texts = enumerate(_rows(bodies.path(ROWS)))
    cited = groupby(_rows(citations.path()) if citations else (), itemgetter("body"))
    cited_body, cited_rows = next(cited, (None, iter(())))
    for match in _rows(matched.path()):
        body = next(row for number, row in texts if number == match["body"])
        match["citations"] = body["citations"]
        if cited_body == match["body"]:
            match["citations"] += cited_rows
            cited_body, cited_rows = next(cited, (None, iter(())))
        counts["rows_in"] += 1
        document, removed = remove_keyword_line(_document(match, body, counts))
        counts["keyword_lines"] += removed
        sections = tuple(section for section in document.sections if section.text)
        if not document.keyphrases:
            counts["dropped/no_keyphrases"] += 1
        elif not sections:
            counts["dropped/no_full_text"] += 1
        else:
            yield replace(document, sections=sections), match


def _document(match: dict[str, Any], body: dict[str, Any], counts: Counter[str]) -> Document:
    sections = list(map(Section, body["headings"], body["texts"]))
    parsed, removed = strip_keyword_lines(body["abstract"])
    counts["keyword_lines"] += removed
    if not parsed and sections[1:] and standard_section(sections[0].heading) == "abstract":
        parsed = sections.pop(0).text
    abstract = match["abstract"] or parsed or undo_bracket_codes(match["record_abstract"])
    if parsed and parsed != abstract:
        # The publisher's abstract is the cleaner, but a parsed one may swallow the paper's opening.
        known = word_pairs(abstract)
        more = [text for text in PARAGRAPH_END.split(parsed) if _adds_to(known, text)]
        sections[:0] = [Section("", PART_SEPARATOR.join(more))] if more else []
    keyphrases = clean_keyphrases(split_keyphrases(*orjson.loads(match["cell"])), counts)
    return Document(
        match["id"], match["title"].strip(), abstract.strip(), tuple(sections), keyphrases
    )


def _adds_to(known: set[tuple[str, str]], paragraph: str) -> bool:
    pairs = word_pairs(paragraph)
    return 2 * len(pairs & known) < len(pairs)


def _tagged(
    paper: Document, match: dict[str, Any], literal: bool
) -> tuple[Document, BioTags, dict[str, Any]]:
    """The paper as `sec_text` holds it, which is without headings, its tags and its columns."""
    document = replace(paper, sections=tuple(Section("", part.text) for part in paper.sections))
    tagging = tag(document, literal)
    # The scorer finds phrases in headings too. A heading that alone holds one opens its section's
    # text, so that `sec_text` has every extractive keyphrase.
    absent = [f" {phrase_key(p)} " for p in paper.keyphrases if p not in tagging.present]
    sections = list(document.sections)
    for number, part in enumerate(paper.sections if absent and not literal else ()):
        heading = f" {phrase_key(part.heading)} "
        if any(key in heading for key in absent):
            sections[number] = Section("", part.heading + PART_SEPARATOR + part.text)
    if tuple(sections) != document.sections:
        document = replace(document, sections=tuple(sections))
        tagging = tag(document, literal)
    return document, tagging, _columns(paper, match, tagging)


def _columns(document: Document, match: dict[str, Any], tagging: BioTags) -> dict[str, Any]:
    front = [kind for kind, _ in document.parts if kind in _FRONT]
    headings = [section.heading for section in document.sections]
    names = [name if name not in _FRONT else "" for name in map(standard_section, headings)]
    citations = dict.fromkeys(map(itemgetter("citing_id", "cited_id", "text"), match["citations"]))
    inbound = [citing for citing, cited, _ in citations if cited == document.id]
    outbound = [cited for citing, cited, _ in citations if citing == document.id and cited]
    return match | {
        "sections": front + names,
        "headings": [""] * len(front) + headings,
        "extractive_keyphrases": [p for p in document.keyphrases if p in tagging.present],
        "abstractive_keyphrases": [p for p in document.keyphrases if p not in tagging.present],
        "inbound_citations": list(dict.fromkeys(match["inbound"] + inbound)),
        "outbound_citations": list(dict.fromkeys(match["outbound"] + outbound)),
        "citation_contexts": [citation for citation in citations if citation[2]],
    }


def _summary(document: Document, tagging: BioTags, row: dict[str, Any]) -> tuple[Any, ...]:
    sentences = 1 + pc.count_substring_regex(pa.scalar(document.text), _SENTENCE_BREAK).as_py()
    phrases = map(len, (document.keyphrases, tagging.present, tagging.present_in_front))
    words = sum(map(len, tagging.tags))
    return document.id, row["split"], row["fields_of_study"], sentences, words, *phrases
