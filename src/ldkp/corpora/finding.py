"""CORPUS arguments: finding their files."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Self, cast

from fsspec.core import url_to_fs

from ldkp.corpora.published import OWNER, PUBLISHED, HubFile, layout_of
from ldkp.errors import LdkpError
from ldkp.readers.formats import file_documents, is_known, is_paper
from ldkp.readers.layouts import SIZES, Layout, folder_layout, parse_selection
from ldkp.readers.streams import plain_name
from ldkp.readers.text import EncodingError
from ldkp.stages import Source, absolute, find_sources, is_url
from ldkp.stages.sources import kind_of, path_of


@dataclass(frozen=True)
class CorpusFiles:
    """The files behind a CORPUS argument."""

    name: str
    sources: tuple[Source | HubFile, ...]
    # Files in its folder that are of no format that ldkp reads.
    other_files: tuple[str, ...] = ()
    # `small`, `medium` or `large`, of a corpus that comes in sizes.
    size: str = ""

    def pinned(self) -> Self:
        """With the hub's files at one commit, which may take fetching the first of them."""
        if not isinstance(first := self.sources[0], HubFile):
            return self
        commit, files = first.commit(), cast(tuple[HubFile, ...], self.sources)
        return replace(self, sources=tuple(replace(file, revision=commit) for file in files))


@dataclass(frozen=True)
class _Offer:
    """What a CORPUS argument holds: the files of each split, or of one split named ""."""

    name: str
    splits: Mapping[str, Sequence[Source | HubFile]]
    other_files: tuple[str, ...] = ()
    size: str = ""


def find_corpus(corpus: str, split: str = "test", encoding: str | None = None) -> CorpusFiles:
    """Check a CORPUS argument and list its files. `split` applies where it has several.

    Nothing is downloaded. The encoding is checked only if it is given.
    """
    files = _files(corpus, _offer(corpus), split)
    first = files.sources[0]
    if isinstance(first, Source) and not (is_paper(first) and files.sources[1:]):
        documents = file_documents(first, Counter(), encoding or "utf-8")
        with closing(documents), suppress(*([] if encoding else [EncodingError])):
            next((found for found in documents if not isinstance(found, str)), None)
    return files


def find_input(location: str) -> CorpusFiles:
    """The files to extract from: all of a plain folder, or a built or published test split."""
    return _files(location, _offer(location, infer_splits=False), "test")


def splits_of(corpus: str) -> tuple[str, ...]:
    """The splits that a CORPUS argument offers: none for a plain file or a named split."""
    return tuple(split for split in _offer(corpus).splits if split)


def _files(corpus: str, offer: _Offer, split: str) -> CorpusFiles:
    if len(offer.splits) > 1:
        offer = _narrowed(corpus, offer, split)
    [sources] = offer.splits.values()
    return CorpusFiles(offer.name, tuple(sources), offer.other_files, offer.size)


def _offer(corpus: str, infer_splits: bool = True) -> _Offer:
    kind = kind_of(corpus)
    base, size, split = (corpus, "", "") if kind else parse_selection(corpus)
    base_kind = kind if base == corpus else kind_of(base)
    published, _, revision = base.partition("@")
    published = published.lower().removeprefix(f"{OWNER}/")
    if published in PUBLISHED and not base_kind:
        return _selected(corpus, published, layout_of(published, revision), size, split)
    if base_kind != "directory":
        return _unsplit(corpus, is_file=bool(kind))
    sources = find_sources([base])
    root = (path_of(absolute(base)) if is_url(base) else url_to_fs(base)[1]).rstrip("/")
    known = (each for each in sources if _is_read(each))
    paths = {path_of(each.location).split(f"{root}/", 1)[-1]: each for each in known}
    name = PurePosixPath(root).name
    found = folder_layout(paths)
    if found and (infer_splits or split or not found.is_inferred):
        # A built corpus's other files are its card's.
        others = [each.location for each in sources if found.is_inferred and not _is_read(each)]
        return replace(_selected(corpus, name, found, size, split), other_files=tuple(others))
    if size or split:
        raise LdkpError(f"{corpus}: no such file, and {base} is not a corpus with splits")
    return _of_known(corpus, name, sources)


def _unsplit(corpus: str, is_file: bool) -> _Offer:
    """A file or a glob."""
    try:
        sources = find_sources([corpus])
    except LdkpError as error:
        if "." in corpus or corpus.startswith("/") or is_url(corpus):
            raise
        raise LdkpError(f"{error}. Published corpora: {', '.join(PUBLISHED)}.") from None
    if is_file:
        return _Offer(plain_name(sources[0].name).stem, {"": sources})
    return _of_known(corpus, PurePosixPath(path_of(sources[0].location)).parent.name, sources)


def _is_read(source: Source) -> bool:
    """A folder that cannot be listed is unreadable input, whatever its name."""
    return is_known(source.name) or os.path.isdir(source.location)  # noqa: PTH112


def _of_known(corpus: str, name: str, sources: list[Source]) -> _Offer:
    known = [source for source in sources if _is_read(source)]
    if not known:
        raise LdkpError(f"{corpus}: holds no PDF, XML, Markdown, text, CSV, JSON or Parquet file")
    others = tuple(source.location for source in sources if not _is_read(source))
    return _Offer(name, {"": known}, others)


def _selected(
    corpus: str, name: str, layout: Layout[Source] | Layout[HubFile], size: str, split: str
) -> _Offer:
    named = size or layout.default_size
    offer = _Offer(
        f"{name}-{size}" if size else name,
        layout.splits(corpus, size),
        (),
        named if named in SIZES else "",
    )
    return _narrowed(corpus, offer, split) if split else offer


def _narrowed(corpus: str, offer: _Offer, split: str) -> _Offer:
    if not offer.splits.get(split):
        offered = ", ".join(name for name, files in offer.splits.items() if files)
        raise LdkpError(f"{corpus}: has no files of a {split} split. Its splits: {offered}.")
    return replace(offer, name=f"{offer.name}-{split}", splits={"": offer.splits[split]})


def told_apart(found: Sequence[CorpusFiles]) -> list[CorpusFiles]:
    """Files that share a stem, and so an id, go by their paths from the folder that holds all."""
    own = {
        each.location: each for files in found for each in files.sources if isinstance(each, Source)
    }
    stems = {location: plain_name(source.name).stem for location, source in own.items()}
    uses = Counter(stems.values())
    if len(uses) == len(own):
        return list(found)
    # A URL's `//` is no folder, so the parts are compared as text.
    first, last = min(map(path_of, own)).split("/"), max(map(path_of, own)).split("/")
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
    start = sum(len(part) + 1 for part, _ in shared)

    def named(source: Source | HubFile) -> Source | HubFile:
        if isinstance(source, HubFile) or source.id or uses[stems[source.location]] == 1:
            return source
        return replace(source, id=path_of(source.location)[start:])

    return [replace(files, sources=tuple(map(named, files.sources))) for files in found]
