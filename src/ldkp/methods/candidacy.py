"""Finding a method's candidates again, without ranking them. Predictions keep only their number."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ldkp.documents import Document, Section
from ldkp.methods.analysis import Candidates, Spans, analyse
from ldkp.methods.analysis.candidates import polynomial
from ldkp.methods.analysis.tokens import WORDLIKE
from ldkp.methods.hashes import Hashes, key_hash, key_hashes, stem_hash
from ldkp.methods.models import Model
from ldkp.methods.table import METHODS
from ldkp.settings.base import Group
from ldkp.settings.loading import nest
from ldkp.settings.root import Settings
from ldkp.text.words import phrase_key

if TYPE_CHECKING:
    from ldkp.methods.ranker.knowledge import Knowledge


@dataclass(frozen=True)
class Considered:
    """Hashes of the phrases that were a paper's candidates, and of all that may have been."""

    certain: Hashes
    possible: Hashes

    def holds(self, keys: tuple[str, ...]) -> bool | None:
        """Whether any of these phrase keys was a candidate, if that is known."""
        hashes = [np.uint64(key_hash(key)) for key in keys]
        if any(each in self.certain for each in hashes):
            return True
        return None if any(each in self.possible for each in hashes) else False


@dataclass(frozen=True)
class Candidacy:
    """All that decides which phrases a system ranks."""

    method: str
    settings: Group | None = None
    model: Model | None = None

    @classmethod
    def of(
        cls, method: str, params: Mapping[str, Any], settings: Settings, model: Model | None
    ) -> Self | None:
        """None if they cannot be found again. `params` are the settings that it is known to have
        run with, by their dotted keys."""
        if method in ("ranker", "longformer"):
            return cls(method, model=model if method == "ranker" else None)
        row = METHODS.get(method)
        if not row or not row.classical or not (params or model):
            return None
        if not hasattr(import_module(row.ranking), f"{method}_candidates"):
            return None
        if row.reference and params.get("engine", settings.engine) != "ldkp":
            return None
        own = settings.classical.of(method)
        if params:
            return cls(
                method, own.model_validate(nest(params).get("classical", {}).get(method, {}))
            )
        from ldkp.methods.classical.background import read_model

        return cls(
            method, read_model(model.path, method, own)[1] if model and row.trainable else own
        )

    @property
    def code(self) -> list[str]:
        row = METHODS[self.method]
        return [f"{row.ranking}:{row.name}_candidates"] * row.classical

    def load(self) -> Callable[[Document], Considered]:
        if self.method == "longformer":
            return _runs_of_words
        if self.method != "ranker":
            select = METHODS[self.method].function("_candidates")
            return lambda paper: _exactly(select(analyse(_text_of(paper)), self.settings))
        from ldkp.methods.ranker.knowledge import Knowledge
        from ldkp.methods.ranker.stored import KNOWLEDGE

        return partial(
            _salient, Knowledge.load(self.model.path / KNOWLEDGE) if self.model else None
        )


def _text_of(document: Document) -> Document:
    """As in prediction, a method's code gets no references and no tags."""
    sections = tuple(Section(each.heading, each.text) for each in document.sections)
    return Document(document.id, document.title, document.abstract, sections)


def _salient(knowledge: "Knowledge | None", document: Document) -> Considered:
    from ldkp.methods.ranker.features.screening import salient_phrases
    from ldkp.methods.ranker.paper import Paper

    paper = Paper.of(_text_of(document))
    if knowledge and len(paper.candidates):
        return _exactly(salient_phrases(paper, knowledge).candidates)
    # Any other phrase is ranked if a training paper chose it, which only the model can tell.
    hashes = _hashes(paper.candidates)
    return Considered(hashes[paper.conspicuous], hashes)


def _runs_of_words(document: Document) -> Considered:
    """Those of a tagger that reads the whole paper and ranks every span. Any other counts fewer."""
    from ldkp.methods.neural.spans import Tagging, all_phrases

    paper = _text_of(document)
    words = paper.text.split()
    if not words:
        return Considered(key_hashes([]), key_hashes([]))
    spans = all_phrases(Tagging.of(paper, np.zeros((len(words), 3))))
    keys = {word: phrase_key(word).replace(" ", "-") for word in set(words)}
    pairs = [stem_hash(keys[word]) if keys[word] else (0, 1) for word in words]
    values, shifts = np.array(pairs, np.uint64).T
    hashes = polynomial(values, shifts, Spans(spans.firsts, spans.lengths)[spans.heads])
    return Considered(hashes, hashes)


def _exactly(candidates: Candidates) -> Considered:
    return Considered(hashes := _hashes(candidates), hashes)


def _hashes(candidates: Candidates) -> Hashes:
    """Of the key under which each would be scored. A token such as `Node.js` is several words."""
    first, hashes = candidates.first, candidates.hashes.copy()
    odd = np.flatnonzero(first.sum(candidates.analysis.has(WORDLIKE)) < first.lengths)
    hashes[odd] = key_hashes(phrase_key(candidates.phrase(each)) for each in odd.tolist())
    return hashes
