"""What a run leaves out, to be counted and named at its end."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from ldkp.corpora.corpus import Corpus
from ldkp.methods.prediction import failures
from ldkp.stages import Output

log = logging.getLogger(__name__)

_NAMED = 10
Fault = Literal["input", "method"]


@dataclass(frozen=True)
class Omission:
    what: str
    count: int
    # Each file or paper, with its error if it has one. Of a count by reasons, each reason.
    names: Sequence[str]
    # What failed, if anything did. The next run tries it again.
    fault: Fault | None = None


class Omissions(dict[str, Omission]):
    """By their words, so that a step which is repeated counts once."""

    def note(self, what: str, names: Sequence[str], fault: Fault | None = None) -> None:
        if names:
            # Two corpora may have one name.
            earlier = self[what].names if what in self else []
            names = list((Counter(earlier) | Counter(names)).elements())
            self[what] = Omission(what, len(names), names, fault)

    def note_reading(self, corpus: Corpus) -> None:
        origin, name = corpus.origin, corpus.name
        unreadable = [why if file in why else f"{file}: {why}" for file, why in origin.unreadable]
        self.note(f"files of {name} that could not be read", unreadable, "input")
        self.note(f"files of {name} in other formats", origin.other_formats)
        self.note(f"documents of {name} with no text, and so no phrases", origin.empty)

    def note_failures(self, system: str, corpus: str, outputs: Sequence[Output]) -> None:
        errors = [f"{id}: {why}" for output in outputs for id, why in failures(output).items()]
        self.note(f"papers of {corpus} on which {system} failed", errors, "method")

    def note_dropped(self, what: str, counts: Mapping[str, float]) -> None:
        """From the counts of a step that keeps no list of names."""
        reasons = {
            name.replace("dropped/", ""): int(count)
            for name, count in counts.items()
            # Rare words and unusable phrases are no papers.
            if count and re.search("(^|/)dropped/(?!rare)", name)
        }
        if reasons:
            names = [f"{reason}: {count:,}" for reason, count in reasons.items()]
            self[what] = Omission(what, sum(reasons.values()), names)

    def count(self, *faults: Fault) -> int:
        return sum(each.count for each in self.values() if each.fault in faults)

    def summary(self, *faults: str | None) -> str:
        """The counts of those with one of these faults, or of all."""
        chosen = (each for each in self.values() if each.fault in faults or not faults)
        return "; ".join(f"{each.what}: {each.count:,}" for each in chosen)

    def announce(self) -> None:
        for each in self.values():
            more = [f"and {len(each.names) - _NAMED:,} more"] if each.names[_NAMED:] else []
            start, between = ("\n  ", "\n  ") if each.fault else (" ", ", ")
            names = between.join([*each.names[:_NAMED], *more])
            level = logging.WARNING if each.fault else logging.INFO
            log.log(level, f"Left out, {each.what} ({each.count:,}):{start}{names}")


_listeners: ContextVar[tuple[Omissions, ...]] = ContextVar("listeners", default=())


@contextmanager
def listening() -> Iterator[Omissions]:
    """The omissions of the runs that end within the block."""
    token = _listeners.set((*_listeners.get(), heard := Omissions()))
    try:
        yield heard
    finally:
        _listeners.reset(token)


def tell(omissions: Omissions) -> None:
    for heard in _listeners.get():
        heard.update(omissions)
