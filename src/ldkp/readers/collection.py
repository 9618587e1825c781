"""The documents of many files, in order: tidied, and read on every core where that pays."""

import logging
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from ldkp.corpus.keyword_line import remove_keyword_line
from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.readers.formats import file_documents, is_paper
from ldkp.stages.pool import cores, executor
from ldkp.stages.sources import Source

log = logging.getLogger(__name__)

# Hears of a file that cannot be read. The next file is then read, unless it raises.
OnUnreadable = Callable[[Source, Exception], None]
Placed = tuple[str, Document]

# Starting a pool takes as long as reading papers of this many bytes.
_POOL_BYTES = 30 << 20
_BATCH = 8


def skip_paper(source: Source, error: Exception) -> None:
    """Pass over a file that is one paper. A table holds many, and so ends the reading."""
    if not is_paper(source):
        raise error
    log.warning(str(error))


def source_documents(
    sources: Sequence[Source],
    counts: Counter[str],
    encoding: str,
    on_unreadable: OnUnreadable | None,
    workers: int | None = None,
) -> Iterator[Placed]:
    """Each document with its place. Without `on_unreadable`, a file's error is raised."""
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
                if isinstance(found, tuple):
                    yield found
                elif on_unreadable:
                    on_unreadable(source, found)
                    counts["dropped/unreadable"] += 1
                else:
                    raise found


def _read(source: Source, counts: Counter[str], encoding: str) -> Iterator[Placed | Exception]:
    try:
        for found in file_documents(source, counts, encoding):
            yield (found[0], _tidied(*found, counts)) if isinstance(found, tuple) else found
    except (LdkpError, OSError) as error:
        yield error


def _read_on_pool(
    sources: Sequence[Source], counts: Counter[str], encoding: str, workers: int
) -> Iterator[list[Placed | Exception]]:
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


def _read_batch(
    sources: Sequence[Source], encoding: str
) -> tuple[list[list[Placed | Exception]], Counter[str]]:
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
