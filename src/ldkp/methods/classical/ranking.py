"""What a classical method makes of a document, and the extractor that reports it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ldkp.documents import Document, Keyphrase, Prediction
from ldkp.methods.analysis import Analysis, Candidates, Floats, analyse, best_first
from ldkp.methods.analysis.parts_of_speech import tagging_seconds
from ldkp.text.words import phrase_key


@dataclass(frozen=True)
class Ranking:
    candidates: int = 0
    # Best first, and made only as far as they are read.
    keyphrases: Iterable[Keyphrase] = ()


def keyphrases(candidates: Candidates, scores: Floats) -> Iterator[Keyphrase]:
    return (candidates.keyphrase(best, scores[best]) for best in best_first(scores))


def ranked(candidates: Candidates, scores: Floats) -> Ranking:
    return Ranking(len(candidates), keyphrases(candidates, scores))


@dataclass(frozen=True)
class ClassicalExtractor:
    """Either engine's ranking, without the phrases that the scorer would pass over."""

    rank: Callable[[Analysis], Ranking]
    tagged: bool

    def prepare(self, document: Document) -> float:
        """Do the work that methods share, and return the seconds that it first took."""
        analysis = analyse(document)
        return analysis.seconds + (tagging_seconds(analysis) if self.tagged else 0)

    def extract(self, document: Document, top: int) -> Prediction:
        analysis = analyse(document)
        ranking = self.rank(analysis) if len(analysis) else Ranking()
        distinct: dict[str, Keyphrase] = {}
        for keyphrase in ranking.keyphrases:
            # spaCy takes many a `%` or `=` for a noun.
            if key := phrase_key(keyphrase.phrase):
                distinct.setdefault(key, keyphrase)
            if len(distinct) >= top:
                break
        return Prediction(document.id, tuple(distinct.values()), ranking.candidates)
