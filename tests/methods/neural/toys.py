"""Papers that a tiny tagger can learn from in a second. Needs only torch and transformers."""

from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import pytest
import torch

from ldkp.documents import Document, Section

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
)
TOPICS = ("graph colouring", "sparse grids", "compilers", "hidden Markov models", "type inference")
FILLER = ("we", "show", "that", "the", "method", "is", "fast", "and", "results", "agree", "with")


def toy_paper(number, words=120):
    """One keyphrase is in the title, and the other only in the last 60 words."""
    random = Random(number)
    early, late = random.sample(TOPICS, 2)

    def filler(size):
        return " ".join(random.choices(FILLER, k=size))

    after = random.randrange(2, 60)
    body = f"{filler(words - after)} {late} {filler(after)}"
    abstract = f"{filler(5)} {early} {filler(5)}"
    return Document(str(number), f"On {early}", abstract, (Section("Body", body),), (early, late))


def weights(classifier):
    return {name: tensor.clone() for name, tensor in classifier.state_dict().items()}


class Killed(Exception):
    pass


@dataclass
class Recorder:
    """A monitor that remembers, and can stop training right after a checkpoint."""

    checkpoints: Path
    dies_after: int | None = None
    saves: int = 0
    points: list = field(default_factory=list)

    def saved(self):
        self.saves += 1
        if self.saves == self.dies_after:
            raise Killed

    def log(self, metrics, step):
        self.points.append((step, dict(metrics)))

    def curve(self, name):
        return {step: metrics[name] for step, metrics in self.points if name in metrics}
