import random
from itertools import count

import pytest

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Section
from ldkp.methods.models import load_extractor
from ldkp.methods.protocol import TrainingData
from ldkp.methods.training import fit
from ldkp.settings.loading import profile_settings
from ldkp.stages.stage import Stage
from ldkp.stages.workspace import Workspace


def invented(draw, number):
    return ["".join(draw.choices("bdfgklmnprtv", k=4)) + "ora" for _ in range(number)]


def paper(number):
    """Its keyphrases are its topic's two terms, one of its own, and a label that it never uses."""
    draw, topic = random.Random(number), random.Random(f"topic {number % 4}")
    shared, own = invented(topic, 16), invented(draw, 20)
    terms = [" ".join(pair) for pair in (shared[:2], shared[2:4], own[:2])]
    filler = shared[6:] + own[2:]

    def sentences(size):
        return " ".join(
            f"The {draw.choice(terms)} of a {' '.join(draw.sample(filler, 2))} is in "
            f"{' and '.join(draw.sample(filler, 2))}."
            for _ in range(size)
        )

    return Document(
        f"p{number}",
        f"On {terms[2]} for {own[2]} {own[3]}".title(),
        sentences(6),
        (Section("1 Introduction", sentences(10)),),
        (*terms, " ".join(shared[4:6])),
    )


def _write(folder, number, documents):
    return {"rows_out": write_shards(folder, documents)}


class Lab:
    """Corpora and models in one store, so that tests share the stages that they have in common."""

    def __init__(self, store):
        self.workspace = Workspace(store, workers=1)
        self._numbers = count()

    paper = staticmethod(paper)

    def corpus(self, documents):
        documents = [paper(one) if isinstance(one, int) else one for one in documents]
        inputs, options = {"number": next(self._numbers)}, {"documents": documents}
        stage = Stage("papers", _write, inputs, options)
        return Corpus("papers", self.workspace.run(stage))

    def data(self, train, validation=None):
        return TrainingData(self.corpus(train), validation and self.corpus(validation))

    def settings(self, **overrides):
        return profile_settings("demo", {"ranker": {"trees": 100}} | overrides)

    def fit(self, train, validation=None, method="ranker", **overrides):
        return fit(method, self.data(train, validation), self.settings(**overrides), self.workspace)

    def load(self, model, **overrides):
        return load_extractor("ranker", model, self.settings(**overrides))


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("ranker"))


@pytest.fixture(scope="session")
def model(lab):
    return lab.fit(range(40))


@pytest.fixture(scope="session")
def ranker(lab, model):
    return lab.load(model)
