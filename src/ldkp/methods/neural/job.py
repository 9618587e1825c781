"""One training, from tokenised shards to a tagger's folder, as each of its processes runs it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, tee
from pathlib import Path

import numpy as np
import torch

from ldkp.corpora.corpus import Corpus
from ldkp.documents import Document
from ldkp.methods.neural.calibration import Example, fit_pooling
from ldkp.methods.neural.decoding import Pooling
from ldkp.methods.neural.devices import uses_bf16
from ldkp.methods.neural.encoders import longest_input, new_model
from ldkp.methods.neural.memory import memory_advice
from ldkp.methods.neural.optimisation import CRITERION, train
from ldkp.methods.neural.ranks import gathered, rank_and_size, summed
from ldkp.methods.neural.schedule import Schedule, TokenCache
from ldkp.methods.neural.subwords import SCOPES, Subwords, within_scope
from ldkp.methods.neural.tagger import Tagger
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import Windowing
from ldkp.methods.protocol import Monitor
from ldkp.progress import progress
from ldkp.scoring.measures import Protocol, score_document
from ldkp.settings.neural import NeuralSettings

log = logging.getLogger(__name__)

# A model that returns one right phrase must not beat one that returns three right in five.
_PROTOCOL: Protocol = "padded"
_SCORES = ("present/f1_at_5", "present/f1_at_10")


@dataclass(frozen=True)
class Job:
    folder: Path
    vocabulary: Path
    shards: list[Path]
    validation: Corpus | None
    # The mean number of keyphrases of a training paper.
    keyphrases: float
    settings: NeuralSettings
    seed: int
    device: str

    def run(self, monitor: Monitor) -> dict[str, float]:
        settings, tagger = self.settings, self._new_tagger()
        schedule = Schedule(
            TokenCache(self.shards),
            tagger.windowing,
            settings.epochs,
            settings.step_tokens,
            settings.tokens_per_paper,
            self.seed,
            first_only=settings.scope != "whole",
        )
        validates = any(self._papers())
        if not validates:
            log.info("No validation papers with keyphrases: keeping the last checkpoint")
        validate = partial(self._validate, tagger) if validates else None
        counts = train(tagger.classifier, schedule, settings, monitor, validate)
        poolings = self._fit(tagger) if validates else (Pooling(least=round(self.keyphrases) or 1),)
        if rank_and_size()[0] == 0:
            replace(tagger, poolings=poolings).save(self.folder)
        return counts

    def _new_tagger(self) -> Tagger:
        settings, subwords = self.settings, Subwords(self.vocabulary)
        torch.manual_seed(self.seed)
        with memory_advice():
            model = new_model(settings, subwords).to(self.device)
        size = min(settings.window_tokens, longest_input(model))
        precision = "bf16" if uses_bf16(self.device, settings.precision) else "fp32"
        log.info(
            f"Training a {model.config.model_type} from {settings.encoder} on {self.device} "
            f"in {precision}, with windows of {size:,} sub-words"
        )
        frame = subwords.first_id, subwords.separator_id
        return Tagger(
            TokenClassifier(model, settings.gradient_checkpointing),
            subwords,
            Windowing(size, settings.overlap, settings.title_context, *frame),
            precision=precision,
            batch_tokens=settings.batch_tokens,
            scope=settings.scope,
            decoding=settings.decoding,
        )

    def _papers(self) -> Iterator[Document]:
        papers = (
            paper for paper in self.validation or () if paper.keyphrases or paper.keyphrase_stems
        )
        return islice(papers, self.settings.validation_papers)

    def _own_papers(self, what: str) -> Iterator[Document]:
        rank, size = rank_and_size()
        return progress(islice(self._papers(), rank, None, size), what)

    def _validate(self, tagger: Tagger) -> dict[str, float]:
        totals = np.zeros(1 + len(_SCORES))
        own, ahead = tee(self._own_papers("Validation papers"))
        scoped = (within_scope(paper, self.settings.scope) for paper in ahead)
        readings = ((text, windows or self.settings.validation_windows) for text, windows in scoped)
        for paper, tagging in zip(own, tagger.taggings(readings), strict=True):
            scores = score_document(paper, tagger.decode(tagging, 10), _PROTOCOL)
            if _SCORES[0] in scores:
                totals += [1, *(scores[name] for name in _SCORES)]
        papers, *sums = summed(totals.tolist(), tagger.classifier.model.device)
        means = {
            f"validation/{name}": total / max(papers, 1)
            for name, total in zip(_SCORES, sums, strict=True)
        }
        return means | {CRITERION: sum(means.values()) / len(means)}

    def _fit(self, tagger: Tagger) -> tuple[Pooling, ...]:
        """Occurrences mean more in a short text, so each scope gets a pooling of its own."""
        papers = self._own_papers("Validation papers, to fit the decoding")
        readings = (within_scope(paper, scope) for paper in papers for scope in SCOPES)
        own = list(map(Example.of, tagger.taggings(readings)))
        examples = gathered(own, tagger.classifier.model.device)
        return tuple(fit_pooling(examples[first :: len(SCOPES)]) for first in range(len(SCOPES)))
