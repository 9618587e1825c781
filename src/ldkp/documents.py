"""Documents, and the keyphrases predicted for them."""

from dataclasses import dataclass
from functools import cached_property

PART_SEPARATOR = "\n\n"


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    # A published corpus's own tags: B, I or O for each white-space token of `text`.
    tags: str = ""


@dataclass(frozen=True)
class Document:
    """A paper. Plain text is one section with no heading."""

    id: str
    title: str = ""
    abstract: str = ""
    sections: tuple[Section, ...] = ()
    keyphrases: tuple[str, ...] = ()
    # References that were published stemmed: the accepted forms of each.
    keyphrase_stems: tuple[tuple[str, ...], ...] = ()
    fields_of_study: tuple[str, ...] = ()
    title_tags: str = ""
    abstract_tags: str = ""

    @cached_property
    def parts(self) -> tuple[tuple[str, str], ...]:
        """Each non-empty (kind, text) in reading order: title, abstract, heading or body."""
        parts = [("title", self.title), ("abstract", self.abstract)]
        for section in self.sections:
            parts += [("heading", section.heading), ("body", section.text)]
        return tuple(part for part in parts if part[1])

    @cached_property
    def text(self) -> str:
        """The whole document. Character offsets refer to this string."""
        return PART_SEPARATOR.join(text for _, text in self.parts)


@dataclass(frozen=True)
class Keyphrase:
    """A predicted phrase. A higher score is better, for every method."""

    phrase: str
    score: float
    # Start and end of each occurrence in `Document.text`, from methods that know them.
    offsets: tuple[tuple[int, int], ...] = ()
    absent: bool = False


@dataclass(frozen=True)
class Prediction:
    """One document's keyphrases, best first."""

    id: str
    keyphrases: tuple[Keyphrase, ...] = ()
    # How many phrases the method ranked.
    candidates: int | None = None
    # How many of the first phrases the method stands by, if it chooses a number.
    chosen: int | None = None
    # Why the method failed on this document, which then scores zero.
    error: str | None = None
