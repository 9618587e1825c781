"""A few papers with each method's hits and misses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from ldkp.documents import Document
from ldkp.report.highlight import highlight
from ldkp.scoring.answers import ABSENT, Answers
from ldkp.scoring.evaluation import PAPERS
from ldkp.scoring.measures import find_ranks, hits
from ldkp.text.words import phrase_key, reference_keys

PHRASES = 10
# Longer than nearly any paper, so that a book does not swell the page.
_MOST_CHARACTERS = 150_000

# A phrase, and its CSS class: hit, wrong, missed or absent.
Verdict = tuple[str, str]


@dataclass(frozen=True)
class Sample:
    """References and text are marked for the first method."""

    title: str
    references: list[Verdict]
    predictions: dict[str, list[Verdict]]
    html: str
    characters_left_out: int


def sample_papers(
    documents: Iterable[Document], phrases: Mapping[str, Sequence[Sequence[str]]]
) -> list[Sample]:
    """The first papers with references, so that nobody picks the flattering ones.

    `phrases` holds each method's predictions for those papers.
    """
    return [
        _sample(document, {method: _distinct(lists[index]) for method, lists in phrases.items()})
        for index, document in enumerate(islice(filter(reference_keys, documents), PAPERS))
    ]


def _distinct(phrases: Sequence[str]) -> dict[str, str]:
    """The phrases that count in the first `PHRASES`, by key."""
    by_key: dict[str, str] = {}
    for phrase in phrases:
        by_key.setdefault(phrase_key(phrase), phrase)
    return dict(islice((item for item in by_key.items() if item[0]), PHRASES))


def _sample(document: Document, ranked: Mapping[str, dict[str, str]]) -> Sample:
    answers = Answers.of(document)
    predictions = {}
    for method, phrases in ranked.items():
        verdicts = ("hit" if hit else "wrong" for hit in hits(answers.references, list(phrases)))
        predictions[method] = list(zip(phrases.values(), verdicts, strict=True))
    first = next(iter(ranked.values()))
    written = {phrase_key(phrase): phrase for phrase in reversed(document.keyphrases)}
    classes = dict.fromkeys(first, "wrong")
    references = []
    ranks = find_ranks(answers.references, first)
    for forms, place, rank in zip(answers.references, answers.places, ranks, strict=True):
        verdict = "hit" if rank else "absent" if place == ABSENT else "missed"
        references.append((written.get(forms[0], " / ".join(forms)), verdict))
        classes |= dict.fromkeys(forms, verdict)
    wordings = [*first.values(), *document.keyphrases]
    html = highlight(document.text[:_MOST_CHARACTERS], classes, wordings)
    left_out = max(0, len(document.text) - _MOST_CHARACTERS)
    return Sample(document.title or document.id, references, predictions, html, left_out)
