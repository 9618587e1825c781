"""One method's scores on a corpus: for each document, and their means."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ldkp.documents import Document, Prediction
from ldkp.errors import LdkpError
from ldkp.scoring.answers import Answers
from ldkp.scoring.measures import (
    GROUPS,
    SCORE_NAMES,
    Protocol,
    Ranking,
    rank_groups,
    score_rankings,
)

# For each score's name, a value for each document: None where the document is left out.
Columns = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Judgement:
    """What is kept of a document and its prediction: enough for any protocol or breakdown."""

    id: str
    words: int
    fields_of_study: tuple[str, ...]
    places: list[str]
    rankings: dict[str, Ranking]
    chooses: bool
    candidates: int | None
    failed: bool


@dataclass(frozen=True)
class CorpusScores:
    documents: list[Judgement]

    def columns(self, protocol: Protocol) -> Columns:
        """Each score that some document has."""
        # A document that the method failed on chose nothing, yet counts in the mean at M.
        chooses = any(document.chooses for document in self.documents)
        columns: dict[str, list[float | None]] = {name: [] for name in SCORE_NAMES}
        for document in self.documents:
            scores = score_rankings(document.rankings, protocol, chooses)
            for name, column in columns.items():
                column.append(scores.get(name))
        return {name: column for name, column in columns.items() if set(column) != {None}}

    def counts(self) -> dict[str, float]:
        """The documents behind the means, and how much the method had to say about each."""
        counts: dict[str, float] = {"documents": len(self.documents)}
        for group in GROUPS:
            rankings = (document.rankings.get(group) for document in self.documents)
            counts[f"left_out/{group}"] = sum(not (each and each.ranks) for each in rankings)
        counts["failed"] = sum(document.failed for document in self.documents)
        counts["mean_predictions"] = fmean(each.rankings["all"].chosen for each in self.documents)
        known = [each.candidates for each in self.documents if each.candidates is not None]
        return counts | ({"mean_candidates": fmean(known)} if known else {})

    def metrics(self, protocol: Protocol = "ldkp") -> dict[str, float]:
        """One flat object: the mean of each score, then the counts."""
        return means(self.columns(protocol)) | self.counts()


def means(columns: Columns) -> dict[str, float]:
    return {
        name: fmean([value for value in column if value is not None])
        for name, column in columns.items()
    }


def score_corpus(pairs: Iterable[tuple[Document | Answers, Prediction]]) -> CorpusScores:
    """Score a stream of documents, holding no text. Give `Prediction(id)` where there is none."""
    documents = [
        _judge(Answers.of(source) if isinstance(source, Document) else source, prediction)
        for source, prediction in pairs
    ]
    if not any(document.places for document in documents):
        raise LdkpError(
            f"None of the corpus's {len(documents):,} documents has keyphrases to score against. "
            "Give each a `keyphrases` list."
        )
    return CorpusScores(documents)


def _judge(answers: Answers, prediction: Prediction) -> Judgement:
    return Judgement(
        answers.id,
        answers.words,
        answers.fields_of_study,
        answers.places,
        rank_groups(answers, prediction),
        prediction.chosen is not None,
        prediction.candidates,
        prediction.error is not None,
    )
