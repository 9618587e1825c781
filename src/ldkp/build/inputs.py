"""Finding and recognising a build's files, quickly and before any work starts."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ldkp.corpora.finding import find_corpus
from ldkp.errors import LdkpError
from ldkp.readers.paper_files import LAYOUTS, recognise
from ldkp.readers.papers import Metadata, PaperRow, Parse
from ldkp.readers.records import check_records
from ldkp.settings.root import Settings
from ldkp.stages import Source, find_sources

log = logging.getLogger(__name__)
# What downloads and doc2json's output folders hold beside their data.
_NOT_DATA = re.compile(
    r"(?:readme|licen[cs]e|notice|release_notes)(?:\.\w+)?|.*\.(?:md|py|sh|log|pdf|xml|md5|sha\d+)",
    re.I,
)
# Files smaller than this go many to a task, if there are more than a few.
_SMALL_BYTES, _FEW, _FILES_A_SHARD = 2 << 20, 32, 500


@dataclass(frozen=True)
class PaperShard:
    """Files of one layout: the work of one task."""

    layout_name: str
    sources: tuple[Source, ...]

    @property
    def layout(self) -> type[PaperRow]:
        return LAYOUTS[self.layout_name]


@dataclass(frozen=True)
class Inputs:
    papers: tuple[PaperShard, ...]
    keyphrases: tuple[Source, ...]


def check_inputs(papers: Sequence[str], keyphrases: Sequence[str], settings: Settings) -> Inputs:
    """Raises `LdkpError` on a missing path, a wrong format, or files that cannot make a corpus."""
    paper_files, record_files = _data_files(papers), _data_files(keyphrases)
    by_layout: dict[str, list[Source]] = defaultdict(list)
    for source in paper_files:
        if layout := recognise(source):
            by_layout[layout.name].append(source)
        else:
            log.warning(f"{source.location} has no row")
    _check_complete(set(by_layout), ", ".join(papers) or "--papers")
    records = [s for s in record_files if check_records(s, settings.encoding)]
    if not records:
        raise LdkpError(f"{', '.join(keyphrases) or '--keyphrases'}: no keyphrase record")
    for corpus in settings.corpus.exclude:
        find_corpus(corpus)
    shards = [PaperShard(name, group) for name in LAYOUTS for group in _grouped(by_layout[name])]
    return Inputs(tuple(shards), tuple(records))


def _data_files(locations: Sequence[str]) -> list[Source]:
    """In an order that does not depend on the order of the options, or on where the files lie."""
    sources = sorted(find_sources(locations), key=lambda source: (source.name, source.location))
    data = [source for source in sources if not _NOT_DATA.fullmatch(source.name)]
    if data and len(data) < len(sources):
        other = next(source for source in sources if _NOT_DATA.fullmatch(source.name))
        log.info(f"passing over {len(sources) - len(data):,} files such as {other.name}")
    return data or sources


def _check_complete(layouts: set[str], place: str) -> None:
    if Parse.name in layouts and Metadata.name not in layouts:
        raise LdkpError(
            f"{place}: S2ORC parses have no titles. Add the metadata files to --papers."
        )
    if not any(LAYOUTS[name].holds_texts for name in layouts):
        found = ", ".join(sorted(layouts)) or "no row"
        raise LdkpError(
            f"{place}: no full text, only {found}. Add pdf_parses, s2orc, s2orc_v2 or doc2json "
            "files to --papers."
        )


def _grouped(sources: list[Source]) -> list[tuple[Source, ...]]:
    small = [source for source in sources if source.size < _SMALL_BYTES]
    if len(small) <= _FEW:
        return [(source,) for source in sources]
    large = [(source,) for source in sources if source.size >= _SMALL_BYTES]
    starts = range(0, len(small), _FILES_A_SHARD)
    return large + [tuple(small[start : start + _FILES_A_SHARD]) for start in starts]
