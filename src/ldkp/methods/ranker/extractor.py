"""The ranker as a method: a paper's keyphrases, each with the chance that authors choose it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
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

# About this share of an author's keyphrases is on no shortlist.
_UNLISTED = 0.35


@dataclass(frozen=True)
class Ranker:
    knowledge: Knowledge
    screen: Forest
    trees: Forest
    perceptron: Perceptron
    description: stored.Description
    tag: Callable[[Document], Tagging] | None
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
        tag = None
        if description.tagger_windows:
            from ldkp.methods.neural.tagger import Tagger

            tagger = Tagger.load(folder / stored.TAGGER, device)
            tag = partial(tagger.tag, windows=windows or description.tagger_windows)
        absent = description.proposes if absent is None else absent
        return cls(knowledge, screen, trees, perceptron, description, tag, absent)

    @one_thread()
    def extract(self, document: Document, top: int) -> Prediction:
        paper = Paper.of(document)
        salient = salient_phrases(paper, self.knowledge) if len(paper.candidates) else None
        if not salient:
            return Prediction(document.id, candidates=0, chosen=0)
        shortlist = Shortlist.of(salient, self.screen)
        evidence = scores(self.trees, self.perceptron, as_rows(shortlist.features))
        if self.tag:
            evidence |= tagger_features(shortlist.phrases, self.tag(document))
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
