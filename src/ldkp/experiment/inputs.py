"""The splits that an experiment reads. `sample` stands for the bundled synthetic papers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

from ldkp.corpora.finding import find_corpus, splits_of
from ldkp.corpora.preparation import open_prepared
from ldkp.settings.root import Settings
from ldkp.stages import absolute
from ldkp.stages.sources import path_of

SAMPLE = "sample"
Size = Literal["auto", "small", "medium", "large"]
SPLITS = ("test", "train", "validation")
# The role of documents that are only extracted from.
INPUT = "input"


@dataclass(frozen=True)
class Split:
    """The first `limit` papers that some CORPUS arguments have for one role."""

    role: str
    corpora: Sequence[str]
    limit: int | None = None
    size: Size = "auto"
    label: str = ""
    # The roles among which the corpus's split `divided` is divided at random, if it lacks some.
    drawn: tuple[str, ...] = ()
    divided: str = ""

    @classmethod
    def checked(cls, role: str, corpora: Sequence[str], settings: Settings) -> "Split":
        for corpus in corpora:
            if not is_sample(corpus) and not open_prepared(corpus):
                find_corpus(corpus, role, settings.encoding)
        return cls(role, corpora, getattr(settings.limit, role))


def offered_splits(corpus: str) -> tuple[str, ...]:
    if is_sample(corpus):
        return SPLITS
    return () if open_prepared(corpus) else splits_of(corpus)


def offering(corpora: Sequence[str], split: str) -> list[str]:
    return [corpus for corpus in corpora if split in offered_splits(corpus)]


def is_sample(*corpora: str) -> bool:
    return all(corpus == SAMPLE and not Path(SAMPLE).exists() for corpus in corpora)


def short_name(locations: Sequence[str]) -> str:
    """A few words for a run's name."""
    names = []
    for location in filter(None, locations):
        prepared = open_prepared(location)
        names.append(prepared.name if prepared else _stem(location))
    return "+".join(names)[:60] or SAMPLE


def _stem(location: str) -> str:
    """`papers` for data/papers.jsonl.gz, and `ldkp3k-small` for ldkp3k/small."""
    path = PurePosixPath(absolute(location) if location.endswith(".") else path_of(location))
    if path.name in (*get_args(Size), *SPLITS) and path.parent.name:
        return f"{_stem(str(path.parent))}-{path.name}"
    return path.name.lstrip(".*").split(".")[0] or path.parent.name or "papers"
