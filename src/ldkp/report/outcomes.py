"""One pass over a corpus, which sets each paper beside what every method made of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ldkp.corpora.corpus import Corpus
from ldkp.documents import Document
from ldkp.report.recounts import read_recounts
from ldkp.scoring.misses import Verdict, judge
from ldkp.scoring.shortlists import Shortlist, read_shortlists
from ldkp.scoring.standings import Standings
from ldkp.stages import Output
from ldkp.text.words import phrase_key, reference_keys


@dataclass(frozen=True)
class Contest:
    """The stored work of all methods on one corpus."""

    title: str
    corpus: Corpus
    # What reading the corpus counted.
    read: Mapping[str, float]
    scores: list[tuple[str, Output]]
    # Each method's place in the rows of `recounts`, if it has one.
    columns: dict[str, int]
    recounts: Sequence[Output]


@dataclass(frozen=True)
class Attempt:
    """One method on one paper."""

    scores: dict[str, float | None]
    shortlist: Shortlist
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Outcome:
    document: Document
    # The accepted keys of each reference, and its wording.
    keys: list[tuple[str, ...]]
    references: list[str]
    # By method, best first.
    attempts: dict[str, Attempt]


def outcomes(contest: Contest, standings: Standings) -> Iterator[Outcome]:
    """In the corpus's order. Only one paper is held at a time."""
    shortlists = {name: read_shortlists(each.path()) for name, each in contest.scores}
    recounts = read_recounts(contest.recounts)
    for index, document in enumerate(contest.corpus):
        keys, recounted, attempts = reference_keys(document), next(recounts, []), {}
        for method, card in standings.ranked.items():
            shortlist, column = next(shortlists[method]), contest.columns.get(method)
            recount = None if column is None else recounted[column]
            verdicts = judge(keys, card.places[index], card.ranks[index], shortlist, recount)
            scores = {name: card.scores[name][index] for name in standings.names}
            attempts[method] = Attempt(scores, shortlist, verdicts)
        written = {phrase_key(phrase): phrase for phrase in reversed(document.keyphrases)}
        references = [written.get(forms[0], " / ".join(forms)) for forms in keys]
        yield Outcome(document, keys, references, attempts)
