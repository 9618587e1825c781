from types import SimpleNamespace

import pytest
import torch

from ldkp.build.tagging import tag_document
from ldkp.methods.neural.encoders import new_model
from ldkp.methods.neural.schedule import Schedule, TokenCache, write_tokens
from ldkp.methods.neural.subwords import Subwords, build_vocabulary
from ldkp.methods.neural.tagger import Tagger
from ldkp.methods.neural.token_classifier import TokenClassifier
from ldkp.methods.neural.windows import Windowing
from tests.methods.neural.toys import toy_paper

SETTINGS = {
    "encoder": "tiny", "lengthen": True, "window_tokens": 64, "attention_window": 16,
    "title_context": True, "dropout": 0.1, "attention_dropout": 0.0, "precision": "fp32",
    "learning_rate": 3e-3, "warmup": 0.2, "weight_decay": 0.01, "max_steps": 10,
    "batch_tokens": 128, "validations": 5, "checkpoint_minutes": 0,
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokens")
    build_vocabulary((toy_paper(number).text for number in range(8)), folder)
    return folder


@pytest.fixture
def new_tagger(folder):
    """An untrained one, the same each time."""

    def make(lengthen=True, precision="fp32", batch_tokens=2048):
        torch.manual_seed(0)
        subwords, changes = Subwords(folder), {"window_tokens": 256, "lengthen": lengthen}
        model = new_model(SimpleNamespace(**SETTINGS | changes), subwords)
        windowing = Windowing(256, 0.25, True, subwords.first_id, subwords.separator_id)
        running = {"precision": precision, "batch_tokens": batch_tokens}
        return Tagger(TokenClassifier(model).eval(), subwords, windowing, **running)

    return make


@pytest.fixture(scope="module")
def setup(folder):
    papers = list(map(toy_paper, range(8)))
    subwords = Subwords(folder)
    tokens = (subwords.tokens(paper, "".join(tag_document(paper))) for paper in papers)
    write_tokens(folder, tokens, subwords.vocabulary_size)
    windowing = Windowing(64, 0.25, True, subwords.first_id, subwords.separator_id)
    schedule = Schedule(TokenCache([folder]), windowing, 9, 256, 128, seed=0)

    def make(device="cpu", **changes):
        torch.manual_seed(0)
        settings = SimpleNamespace(**SETTINGS | changes)
        return TokenClassifier(new_model(settings, subwords)).to(device), schedule, settings

    return make
