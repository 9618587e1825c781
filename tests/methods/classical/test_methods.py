import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.analysis.arrays import analyse
from ldkp.methods.classical import baselines, topic_graphs
from ldkp.methods.classical.selection import plain_ngrams
from ldkp.settings.root import Settings
from ldkp.text.words import StemmedText, phrase_key
from tests.methods.classical.conftest import CLASSICAL

ODD = ["neural", "neural network", "networks", "of", "the", "x", "=", "%", ".", "\n\n", "3", "图"]


def phrases(extractor, text, top=10):
    return [found.phrase for found in extractor.extract(Document("a", text), top).keyphrases]


@pytest.mark.parametrize("method", CLASSICAL)
def test_texts_with_little_in_them(extractor, method):
    made = extractor(method)
    for text in ("", " \n", "of the", "... !"):
        assert phrases(made, text) == []
    assert phrases(made, "Networks") == ["Networks"]


@pytest.mark.parametrize("method", CLASSICAL)
def test_any_text_gives_distinct_phrases_of_its_own_in_order(extractor, method):
    made = extractor(method)

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(ODD) | st.text(max_size=4), max_size=30).map(" ".join))
    def check(text):
        document = Document("a", text)
        found = made.extract(document, 5).keyphrases
        keys, scores = [phrase_key(each.phrase) for each in found], [each.score for each in found]
        assert len(set(keys)) == len(keys) <= 5
        assert all(map(math.isfinite, scores))
        assert scores == sorted(scores, reverse=True)
        for keyphrase, key in zip(found, keys, strict=True):
            assert key in StemmedText(document)
            assert {phrase_key(text[start:end]) for start, end in keyphrase.offsets} == {key}

    check()


@pytest.mark.parametrize("method", CLASSICAL)
@pytest.mark.parametrize("first", [True, False])
def test_a_stop_word_is_an_occurrence_of_nothing(extractor, method, first):
    # `any` has the stem of `ANI`, and `part`, a stop word that is a noun, has that of `parts`.
    terms, stops = "ANI is measured. We weigh parts.", "Any plot, on any day. We weigh a part."
    text = f"{terms} {stops}" if first else f"{stops} {terms}"
    found = extractor(method).extract(Document("a", text), 50).keyphrases
    spelt = {each.phrase: [text[slice(*at)] for at in each.offsets] for each in found}
    assert (spelt["ANI"], spelt["parts"]) == (["ANI"], ["parts"])


def test_a_stop_word_is_no_keyword_of_textrank(extractor):
    made = extractor("textrank", classical={"textrank": {"top_share": 1}})
    assert phrases(made, "ANI is measured, on any day.") == ["day", "ANI"]


def test_tfidf_by_hand(extractor, training_data):
    others = [Document("1", "red fox"), Document("2", "red hens"), Document("3", "hen")]
    made = extractor("tfidf", training_data(others))
    found = made.extract(Document("a", "Foxes, a fox and the red hen"), 10).keyphrases
    assert {each.phrase: each.score for each in found} == pytest.approx(
        {"Foxes": 2, "red hen": 1, "red": math.log2(4 / 3), "hen": math.log2(4 / 3)}
    )


def test_kpminer_finds_a_lone_papers_subjects(synthetic):
    made, paper = baselines.load("kpminer", None, Settings()), synthetic[0]
    found = {phrase_key(phrase) for phrase in phrases(made, paper.text)}
    assert found >= set(map(phrase_key, paper.keyphrases))


def test_yake_does_not_reward_a_run_of_short_words(extractor):
    made = extractor("yake", classical={"yake": {"longest": 4}})
    text = (
        "Sensor networks fail. Sensor networks last. Take alpha xy zw omega. Then xy, zw, xy, zw."
    )
    found = made.extract(Document("a", text), 50).keyphrases
    assert "alpha xy zw omega" in [each.phrase for each in found[5:]]
    assert all(each.score > 0 for each in found)


def test_far_occurrences_are_linked_nearly_as_near_ones(synthetic, monkeypatch):
    text = " ".join(paper.text for paper in synthetic)
    candidates = plain_ngrams(analyse(Document("a", text)), 1)
    nodes = np.arange(len(candidates))
    monkeypatch.setattr(topic_graphs, "_EXACT", 10**6)
    exact = topic_graphs._closeness(candidates, nodes)
    monkeypatch.setattr(topic_graphs, "_EXACT", 1024)
    rough = topic_graphs._closeness(candidates, nodes)
    assert 0 < np.abs(rough / exact - 1).max() < 0.01


def test_too_many_candidates_are_cut_by_frequency_and_reported(extractor, synthetic, caplog):
    made = extractor("multipartiterank", classical={"multipartiterank": {"most_candidates": 12}})
    found = made.extract(synthetic[0], 50)
    assert found.candidates == len(found.keyphrases) == 12
    assert min(len(each.offsets) for each in found.keyphrases) > 1
    assert "12 most frequent of" in caplog.text


@pytest.mark.parametrize("method", ["yake", "singlerank", "multipartiterank", "sgrank"])
def test_memory_grows_no_faster_than_the_text(extractor, method):
    made = extractor(method, classical={"multipartiterank": {"most_candidates": 300}})

    def peak(sentences):
        text = " ".join(f"The cost{n % 9} of part{n} is high." for n in range(sentences))
        made.prepare(Document("a", text))
        tracemalloc.start()
        assert phrases(made, text)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    # The square would make it 16 times. A cache that earlier tests filled may double in one try.
    assert min(peak(4000), peak(4000)) < 6 * peak(1000)


@pytest.mark.slow
@pytest.mark.parametrize("method", CLASSICAL)
def test_a_million_words(extractor, synthetic, method):
    papers = " ".join(paper.text for paper in synthetic)
    found = phrases(extractor(method), papers * (10**6 // len(papers.split()) + 1))
    assert len(found) == 10


@pytest.mark.slow
@pytest.mark.parametrize("method", CLASSICAL)
def test_one_word_over_and_over(extractor, method):
    assert all(len(phrase) < 300 for phrase in phrases(extractor(method), "word " * 210_000))


@pytest.mark.parametrize("method", ["topicalpagerank", "kea", "wingnus"])
def test_a_method_without_its_model_says_what_it_needs(method):
    with pytest.raises(LdkpError, match=f"ldkp train --method {method}"):
        baselines.load(method, None, Settings())


def test_without_the_extra_only_the_reference_engine_is_missed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pke", None)
    monkeypatch.delitem(sys.modules, "ldkp.methods.classical.pke_engine", raising=False)
    assert phrases(baselines.load("yake", None, Settings()), "Networks") == ["Networks"]
    with pytest.raises(LdkpError, match=r"ldkp\[pke\]"):
        baselines.load("yake", None, Settings(engine="pke"))


def test_methods_without_tags_load_no_heavy_library():
    script = """
import sys
from ldkp.documents import Document
from ldkp.methods.classical import baselines
from ldkp.settings.root import Settings
for method in ("tfidf", "kpminer", "yake"):
    assert baselines.load(method, None, Settings()).extract(Document("a", "Graphs"), 1).keyphrases
print(*{"spacy", "nltk", "scipy", "sklearn", "pke"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
