"""The one way in for documents: files and rows, in order, tidied and counted."""

import logging
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from ldkp.corpora.finding import CorpusFiles, told_apart
from ldkp.corpora.published import HubFile
from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.document_rows import row_documents
from ldkp.readers.formats import file_documents, is_paper
from ldkp.readers.row import Row, column_name
from ldkp.stages import Source
from ldkp.stages.pool import cores, executor
from ldkp.text.keyword_line import remove_keyword_line

log = logging.getLogger(__name__)

# Hears of a file that cannot be read. The next file is then read, unless it raises.
OnUnreadable = Callable[[Source, Exception], None]
Placed = tuple[str, Document]
# Or the error of a paper that cannot be read, or the name of a file of another format.
Found = Placed | Exception | str
# A `Document` is taken as it is. A mapping is a row, as in a JSON Lines file.
Readable = CorpusFiles | Document | Mapping[str, Any]

# Starting a pool takes as long as reading papers of this many bytes.
_POOL_BYTES = 30 << 20
_BATCH = 8


def skip_paper(source: Source, error: Exception) -> None:
    """Pass over a file that is one paper. A table holds many, and so ends the reading."""
    if not is_paper(source):
        raise error
    log.warning(str(error))


def read_documents(
    inputs: CorpusFiles | Iterable[Readable],
    counts: Counter[str],
    encoding: str = "utf-8",
    workers: int | None = None,
    on_unreadable: OnUnreadable | None = skip_paper,
    on_doubt: Callable[[str], None] | None = None,
    on_other: Callable[[str], None] = lambda name: None,
) -> Iterator[Document]:
    """The inputs' documents. What is removed or dropped is added to `counts`.

    Without `on_unreadable`, a file's error is raised. `on_doubt` hears of a repeated id and of a
    document with no text. Without it, a repeated id is an error. `on_other` hears of each file of
    a format that ldkp does not read.
    """
    places: dict[str, str] = {}

    def noted(placed: Iterable[Placed | str], published: bool = False) -> Iterator[Document]:
        for found in placed:
            if isinstance(found, str):
                counts["dropped/other_format"] += 1
                on_other(found)
                continue
            place, document = found
            if document.id in places and published and not on_doubt:
                # Users cannot mend a published corpus, and its scores are over all of its rows.
                counts["repeated_ids_renamed"] += 1
                document = replace(document, id=f"{document.id}#{len(places) + 1}")
            if document.id in places:
                repeat = f"{place}: the id {document.id!r} is also that of {places[document.id]}"
                if not on_doubt:
                    raise LdkpError(repeat)
                on_doubt(repeat)
            if on_doubt and not document.parts:
                on_doubt(f"{place}: no text")
            places[document.id] = place
            yield document

    for given in _together([inputs] if isinstance(inputs, CorpusFiles) else inputs):
        if isinstance(given, Document):
            yield given
        elif isinstance(given, CorpusFiles):
            yield from noted(given.other_files)
            local = [source for source in given.sources if isinstance(source, Source)]
            yield from noted(_read_files(local, counts, encoding, on_unreadable, workers))
            for file in (source.fetch() for source in given.sources if isinstance(source, HubFile)):
                yield from noted(_read_files([file], counts, "utf-8", None, workers), True)
        else:
            rows = row_documents(given, "row")
            yield from noted((place, _tidied(place, each, counts)) for place, each in rows)


def _together(
    inputs: Iterable[Readable],
) -> Iterator[CorpusFiles | Document | Iterator[Row]]:
    """Rows that follow one another are one table, and files that do are one collection."""
    group: Any
    for kind, group in groupby(inputs, lambda given: isinstance(given, Mapping) or type(given)):
        if kind is CorpusFiles:
            yield from told_apart(list(group))
        elif kind is True:
            named = ({column_name(str(name)): row[name] for name in row} for row in group)
            yield (Row("input", line, values) for line, values in enumerate(named, 1))
        else:
            yield from group


def _read_files(
    sources: Sequence[Source],
    counts: Counter[str],
    encoding: str,
    on_unreadable: OnUnreadable | None,
    workers: int | None,
) -> Iterator[Placed | str]:
    """Each document with its place, read on every core where that pays."""
    for are_papers, group in groupby(sources, is_paper):
        run = list(group)
        pooled = are_papers and run[_BATCH:] and sum(each.size for each in run) > _POOL_BYTES
        readings = (
            _read_on_pool(run, counts, encoding, workers or cores())
            if pooled and workers != 1
            else (_read(source, counts, encoding) for source in run)
        )
        for source, reading in zip(run, readings, strict=True):
            for found in reading:
                if not isinstance(found, Exception):
                    yield found
                elif on_unreadable:
                    on_unreadable(source, found)
                    counts["dropped/unreadable"] += 1
                else:
                    raise found


def _read(source: Source, counts: Counter[str], encoding: str) -> Iterator[Found]:
    try:
        for found in file_documents(source, counts, encoding):
            yield (found[0], _tidied(*found, counts)) if isinstance(found, tuple) else found
    except (LdkpError, OSError) as error:
        # Its frames may hold a line of a hundred megabytes.
        yield error.with_traceback(None)


def _read_on_pool(
    sources: Sequence[Source], counts: Counter[str], encoding: str, workers: int
) -> Iterator[list[Found]]:
    pool = executor(workers)
    batches = (sources[start : start + _BATCH] for start in range(0, len(sources), _BATCH))
    futures = (pool.submit(_read_batch, batch, encoding) for batch in batches)
    # Only a few batches are ahead of the consumer, so memory does not grow with the collection.
    ahead = deque(islice(futures, 2 * workers))
    while ahead:
        readings, found = ahead.popleft().result()
        ahead.extend(islice(futures, 1))
        counts.update(found)
        yield from readings


def _read_batch(sources: Sequence[Source], encoding: str) -> tuple[list[list[Found]], Counter[str]]:
    counts: Counter[str] = Counter()
    return [list(_read(source, counts, encoding)) for source in sources], counts


def _tidied(place: str, document: Document, counts: Counter[str]) -> Document:
    """The document with composed accents, plain spaces and line ends, and no keyword line."""
    limits.check_length(place, sum(len(text) for _, text in document.parts))
    sections = tuple(
        Section(_plain(section.heading), _plain(section.text), section.tags)
        for section in document.sections
    )
    title, abstract = _plain(document.title), _plain(document.abstract)
    document = replace(document, title=title, abstract=abstract, sections=sections)
    document, removed = remove_keyword_line(document)
    counts["rows_in"] += 1
    if removed:
        counts["keyword_lines_removed"] += removed
    if not document.parts:
        counts["empty_documents"] += 1
    return document


def _plain(text: str) -> str:
    # Searching for one character is many times faster than searching for two.
    text = text.replace("\r\n", "\n") if "\r" in text else text
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xa0", " "))
