"""The ranker as a method: a paper's keyphrases, each with the chance that authors choose it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from ldkp.documents import Document, Keyphrase, Prediction
from ldkp.errors import LdkpError
from ldkp.methods.analysis import Floats, best_first
from ldkp.methods.logistic import chance, logits
from ldkp.methods.neural.spans import Tagging
from ldkp.methods.protocol import Extractor, TrainingData
from ldkp.methods.ranker import stored
from ldkp.methods.ranker.absent import Proposals
from ldkp.methods.ranker.features.screening import salient_phrases
from ldkp.methods.ranker.forest import Forest
from ldkp.methods.ranker.fusion import scores, tagger_features
from ldkp.methods.ranker.knowledge import Knowledge
from ldkp.methods.ranker.paper import Paper
from ldkp.methods.ranker.perceptron import Perceptron
from ldkp.methods.ranker.shortlist import Shortlist, as_rows
from ldkp.methods.ranker.surface import keyphrases
from ldkp.methods.ranker.threads import one_thread
from ldkp.settings.ranker import REMEMBERED
from ldkp.settings.root import Settings
from ldkp.stages import Stage, Workspace

if TYPE_CHECKING:
    from ldkp.methods.neural.tagger import Tagger

# About this share of an author's keyphrases is on no shortlist.
_UNLISTED = 0.35


@dataclass(frozen=True)
class Ranker:
    knowledge: Knowledge
    screen: Forest
    trees: Forest
    perceptron: Perceptron
    description: stored.Description
    tagger: "Tagger | None"
    # How many of a paper's windows the tagger reads.
    windows: int | None
    absent: bool

    @classmethod
    def load(
        cls,
        folder: Path,
        device: str = "auto",
        absent: bool | None = None,
        windows: int | None = None,
    ) -> "Ranker":
        """With None for `absent` or `windows`, as it was trained."""
        try:
            description = stored.Description.load(folder)
            knowledge = Knowledge.load(folder / stored.KNOWLEDGE)
            screen, trees = (
                stored.load_arrays(folder / name, Forest) for name in (stored.SCREEN, stored.TREES)
            )
            perceptron = stored.load_arrays(folder / stored.PERCEPTRON, Perceptron)
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise LdkpError(
                f"{folder} is not a whole ranker model ({error}). Copy or train it again."
            ) from error
        tagger = None
        if description.tagger_windows:
            from ldkp.methods.neural.tagger import Tagger

            tagger = Tagger.load(folder / stored.TAGGER, device)
        windows = windows or description.tagger_windows
        absent = description.proposes if absent is None else absent
        return cls(knowledge, screen, trees, perceptron, description, tagger, windows, absent)

    def extract(self, document: Document, top: int) -> Prediction:
        tagging = self.tagger.tag(document, self.windows) if self.tagger else None
        return self._rank(document, tagging, top)

    def extract_each(
        self, documents: Iterable[Document], top: int
    ) -> Iterator[Prediction | Exception]:
        if self.tagger:
            readings = ((document, self.windows) for document in documents)
            yield from self.tagger.each(readings, lambda own: self._rank(own.document, own, top))
            return
        for document in documents:
            try:
                yield self.extract(document, top)
            except Exception as error:
                yield error

    @one_thread()
    def _rank(self, document: Document, tagging: Tagging | None, top: int) -> Prediction:
        paper = Paper.of(document)
        salient = salient_phrases(paper, self.knowledge) if len(paper.candidates) else None
        if not salient:
            return Prediction(document.id, candidates=0, chosen=0)
        shortlist = Shortlist.of(salient, self.screen)
        evidence = scores(self.trees, self.perceptron, as_rows(shortlist.features))
        if tagging:
            evidence |= tagger_features(shortlist.phrases, tagging)
        listed = chance(logits(self.description.fusion, evidence))
        # The rest keep the screen's order, and stay below the shortlist.
        chances = chance(shortlist.screen_scores)
        chances *= min(1, listed.min() / chances[shortlist.kept].min())
        chances[shortlist.kept] = listed
        best = best_first(chances)[:top]
        found = keyphrases(salient, best.tolist(), chances[best].tolist())
        proposed = self._proposed(shortlist) if self.absent else []
        ranked = sorted(found + proposed, key=lambda keyphrase: -keyphrase.score)[:top]
        chosen = best_count(np.append(listed, [keyphrase.score for keyphrase in proposed]))
        return Prediction(document.id, tuple(ranked), len(salient), min(chosen, len(ranked)))

    def _proposed(self, shortlist: Shortlist) -> list[Keyphrase]:
        proposals = Proposals.of(shortlist)
        chances = chance(logits(self.description.absent, proposals.features)).tolist()
        return [
            Keyphrase(phrase, score, absent=True)
            for phrase, score in zip(proposals.phrases, chances, strict=True)
        ]


def best_count(chances: Floats) -> int:
    """How many of the likeliest phrases give the highest expected F1."""
    hits = np.cumsum(-np.sort(-chances))
    references = hits[-1] / (1 - _UNLISTED)
    return 1 + int(np.argmax(hits / (np.arange(1, len(hits) + 1) + references)))


def plan_training(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage:
    from ldkp.methods.ranker.groundwork import plan

    return plan(data, settings, workspace)


def prediction_settings(method: str, settings: Settings) -> Any:
    # What the user leaves alone is the model's own. The device is its tagger's, if it has one.
    return settings.ranker.set_by_user(REMEMBERED) | {"cpu_only": settings.device == "cpu"}


def load(method: str, model: Path | None, settings: Settings) -> Extractor:
    if model is None:
        raise LdkpError(
            "the ranker learns from papers with keyphrases. Run `ldkp train --method ranker "
            "--train CORPUS --out DIR` and pass `--model DIR`."
        )
    return Ranker.load(model, settings.device, **settings.ranker.set_by_user(REMEMBERED))
