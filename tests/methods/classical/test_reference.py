"""The own engine against the real pke and textacy."""

from itertools import islice

import pytest

from ldkp.corpora.preparation import prepare
from ldkp.documents import Document
from ldkp.methods.protocol import TrainingData
from ldkp.stages.workspace import Workspace
from tests.methods.classical.conftest import CLASSICAL

pytest.importorskip("pke")
pytest.importorskip("textacy")


def assert_same(extractor, method, papers, **values):
    ours, reference = (extractor(method, engine=engine, **values) for engine in ("ldkp", "pke"))
    for paper in papers:
        wanted, found = reference.extract(paper, 10), ours.extract(paper, 20)
        assert len(wanted.keyphrases) >= 5
        assert found.candidates == wanted.candidates
        scores = [keyphrase.score for keyphrase in wanted.keyphrases]
        assert [each.score for each in found.keyphrases[: len(scores)]] == pytest.approx(scores)
        # Rounding may put phrases with equal scores in another order.
        by_phrase = {keyphrase.phrase: keyphrase for keyphrase in found.keyphrases}
        for keyphrase in wanted.keyphrases:
            assert by_phrase[keyphrase.phrase].score == pytest.approx(keyphrase.score)
            assert by_phrase[keyphrase.phrase].offsets == keyphrase.offsets


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    store = Workspace(tmp_path_factory.mktemp("real"), workers=1)

    def first(name, limit):
        return prepare([str(shared / "papers" / f"{name}.jsonl.gz")], store, limit=limit)

    names = ("krapivin-validation", "semeval2010-test", "nus-test")
    papers = [paper for name in names for paper in islice(first(name, 1), 1)]
    return papers, TrainingData(first("krapivin-train", 10))


def shortened(paper, characters):
    """As one paragraph, since textacy lets a phrase run from one into the next."""
    return Document(paper.id, " ".join(paper.text.split())[:characters])


@pytest.mark.parametrize("method", CLASSICAL)
def test_synthetic_papers(extractor, synthetic, method):
    assert_same(extractor, method, synthetic[:2])


@pytest.mark.parametrize("method", CLASSICAL)
def test_the_first_pages_of_real_papers(extractor, real, method):
    papers, data = real
    characters = 1500 if method == "sgrank" else 12_000
    assert_same(extractor, method, [shortened(paper, characters) for paper in papers], data=data)


@pytest.mark.slow
@pytest.mark.parametrize("method", [method for method in CLASSICAL if method != "sgrank"])
def test_whole_papers_with_pkes_own_counts_and_models(extractor, real, method):
    assert_same(extractor, method, real[0], counts="pke")


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        ("tfidf", {"longest": 1}),
        ("kpminer", {"least_frequency": 2, "cutoff": 150, "alpha": 0.5, "sigma": 2}),
        ("yake", {"longest": 2, "window": 1, "similarity": 0.5}),
        ("textrank", {"window": 3, "top_share": 0.5}),
        ("singlerank", {"window": 4, "normalised": True, "longest": 2}),
        ("positionrank", {"longest": 2}),
        ("topicrank", {"distance": 0.5, "linkage": "complete", "representative": "frequent"}),
        ("multipartiterank", {"alpha": 0, "linkage": "single"}),
        ("sgrank", {"window": 15, "longest": 2}),
        ("kea", {"longest": 2}),
        ("wingnus", {"longest": 2}),
    ],
)
def test_settings_reach_both_engines(extractor, synthetic, method, changes):
    classical, paper = {method: changes}, synthetic[0]
    assert_same(extractor, method, [paper], classical=classical)
    changed = extractor(method, classical=classical).extract(paper, 10)
    assert changed != extractor(method).extract(paper, 10)


@pytest.mark.parametrize("method", ["tfidf", "kpminer"])
def test_a_lone_document(extractor, synthetic, training_data, method):
    assert_same(extractor, method, synthetic[:1], data=training_data(synthetic[:1]))


@pytest.mark.parametrize("method", CLASSICAL)
def test_stop_words_with_the_stems_of_terms(extractor, synthetic, method):
    text = "Any part of ANI has parts. The side channel of any part has two sides. " * 3
    assert_same(extractor, method, [Document("a", text + synthetic[0].sections[0].text)])


def test_pkes_bundled_counts_and_classifier(extractor, synthetic):
    assert_same(extractor, "kea", synthetic[:1], counts="pke")
