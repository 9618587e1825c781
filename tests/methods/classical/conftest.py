import random

import pytest

from ldkp.corpora.corpus import Corpus, write_shards
from ldkp.documents import Document, Section
from ldkp.methods.models import load_extractor
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import METHODS
from ldkp.methods.training import fit
from ldkp.settings.root import Settings
from ldkp.stages.stage import Stage
from ldkp.stages.workspace import Workspace

CLASSICAL = [name for name, method in METHODS.items() if method.classical]

SUBJECTS = """sensor networks, query optimization, real-time scheduling, sparse matrix
factorization, neural machine translation, distributed hash tables, type inference, cache coherence,
random graphs, image segmentation, auction design, protein folding, linear programs, TCP congestion
control, packet loss, training data, search engines, garbage collection, wireless networks, program
analysis""".replace("\n", " ").split(", ")
SENTENCES = [
    "We study {} in the presence of {}.",
    "Earlier work on {} ignored the high cost of {}, as Table 2 shows.",
    "Our simple method for {} is faster than the best known method for {}.",
    "Experiments with {} reveal a 12 % gain, using {} alone.",
    "The main difficulty of {} is its heavy use of memory (see {}).",
    "A new lower bound links {} to {}.",
    "Why does {} matter? Large systems depend on {}.",
]


def _paper(number):
    """A synthetic paper that returns often to three subjects, which are its keyphrases."""
    chance = random.Random(number)
    subjects = chance.sample(SUBJECTS, 3)

    def text(sentences):
        pairs = [(chance.choice(subjects), chance.choice(SUBJECTS)) for _ in range(sentences)]
        return " ".join(chance.choice(SENTENCES).format(*pair) for pair in pairs)

    title = f"On {subjects[0]} and {subjects[1]}."
    return Document(str(number), title, text(3), (Section("", text(25)),), tuple(subjects))


def _write(folder, papers):
    return {"rows_out": write_shards(folder, papers)}


@pytest.fixture(scope="session")
def synthetic():
    return [_paper(number) for number in range(33)]


@pytest.fixture(scope="session")
def training_data(tmp_path_factory):
    store = Workspace(tmp_path_factory.mktemp("corpora"), workers=1)
    return lambda papers: TrainingData(
        Corpus("toy", store.run(Stage("read", _write, {"papers": papers})))
    )


@pytest.fixture(scope="session")
def extractor(tmp_path_factory, synthetic, training_data):
    """Makes any method's extractor, fitted on all but the first three synthetic papers."""
    store = Workspace(tmp_path_factory.mktemp("models"), workers=1)

    def make(method, data=None, **values):
        settings = Settings(**values)
        model = fit(method, data or training_data(synthetic[3:]), settings, store)
        return load_extractor(method, model, settings)

    return make
