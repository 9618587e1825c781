import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.documents import Document, Section
from ldkp.methods.neural.calibration import Example, fit_pooling
from ldkp.methods.neural.decoding import Pooling, decode_argmax, decode_ranked
from ldkp.methods.neural.spans import Tagging, span_probabilities
from ldkp.text.words import phrase_key


def tagged(*parts, keyphrases=()):
    """`neural/B0.3` is the word "neural" with probability 0.3 of B. The rest is O."""
    texts, rows = [], []
    for part in parts:
        words = [word.partition("/") for word in part.split()]
        texts.append(" ".join(word for word, _, _ in words))
        for _, _, tag in words:
            row = np.full(3, 1e-7)
            row["OBI".index(tag[:1] or "O")] = float(tag[1:] or 1)
            rows.append(row + np.array([1 - row.sum(), 0, 0]))
    sections = tuple(Section("", text) for text in texts)
    document = Document("a", sections=sections, keyphrases=keyphrases)
    return Tagging.of(document, np.array(rows).reshape(-1, 3))


def phrases(prediction):
    return [keyphrase.phrase for keyphrase in prediction.keyphrases]


def test_an_unsure_phrase_beats_its_own_first_word():
    found = span_probabilities(tagged("a neural/B0.3 network/I0.3 is fast"))
    assert found["neural network"] == pytest.approx(0.3, abs=0.01)
    assert found["neural"] < 0.01 and "fast" not in found


def test_a_phrase_has_the_probability_of_its_likeliest_occurrence():
    tagging = tagged("Real-time/B0.2 systems/I0.2 and real/B0.6 time/I0.6 system./I0.6")
    assert span_probabilities(tagging)["real time system"] == pytest.approx(0.6, abs=0.02)
    best = decode_ranked(tagging, Pooling(), 1).keyphrases[0]
    assert (best.phrase, best.offsets) == ("real time system", ((0, 17), (22, 38)))


def test_a_stop_word_is_no_occurrence_of_a_term_with_its_stem():
    tagging = tagged("ANI/B0.9 on any day, system/B0.8 calls/I0.8 or a system call")
    found = decode_ranked(tagging, Pooling(), 2).keyphrases
    assert {one.phrase: len(one.offsets) for one in found} == {"ANI": 1, "system calls": 2}


def test_repeated_evidence_counts():
    tagging = tagged("cats/B0.5 and dogs/B0.45 and dogs/B0.45 and dogs/B0.45")
    assert phrases(decode_ranked(tagging, Pooling(), 2)) == ["dogs", "cats"]


def test_phrases_are_the_documents_words_without_the_punctuation_around_them():
    tagging = tagged('see (SVMs),/B0.9 "C++"/B0.8 and GF(2)./B0.7 or .../B0.99')
    assert phrases(decode_ranked(tagging, Pooling(), 3)) == ["SVMs", "C++", "GF(2)"]


def test_no_phrase_runs_into_the_next_part():
    tagging = tagged("on graph/B0.9", "theory/I0.9 works")
    assert phrases(decode_argmax(tagging, 9)) == ["graph"]
    assert "graph theory" not in phrases(decode_ranked(tagging, Pooling(), 99))


def test_argmax_returns_each_tagged_span_once_and_nothing_else():
    tagging = tagged("x/I0.9 sparse/B0.6 grid/I0.6 trees/B0.8 y/B0.4 Sparse/B0.9 grids/I0.9")
    prediction = decode_argmax(tagging, 10)
    assert phrases(prediction) == ["Sparse grids", "trees"]
    assert prediction.chosen == 2 and len(prediction.keyphrases[0].offsets) == 2


def test_ranking_fills_the_list_and_chooses_by_the_learned_rule():
    tagging = tagged("a/B0.9 b/B0.8 c/B0.7 d e f g h")
    for least, chosen in ((1, 3), (4, 4)):
        prediction = decode_ranked(tagging, Pooling(threshold=0.3, least=least), 10)
        assert (len(prediction.keyphrases), prediction.chosen) == (10, chosen)


words = st.sampled_from(["net", "Nets,", "real-time", "real", "time", "(", "é", "x_", "深度"])
marked = st.builds("{}/{}{:.2f}".format, words, st.sampled_from("BI"), st.floats(0, 0.99))


@given(st.lists(st.lists(marked, max_size=12).map(" ".join), max_size=3))
def test_any_tagging_gives_distinct_phrases_at_their_offsets(parts):
    tagging = tagged(*parts)
    for prediction in (decode_ranked(tagging, Pooling(), 500), decode_argmax(tagging, 500)):
        keys = list(map(phrase_key, phrases(prediction)))
        scores = [keyphrase.score for keyphrase in prediction.keyphrases]
        assert len(set(keys)) == len(keys) and all(keys)
        assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)
        for key, keyphrase in zip(keys, prediction.keyphrases, strict=True):
            assert {phrase_key(tagging.document.text[a:b]) for a, b in keyphrase.offsets} == {key}


def test_validation_papers_teach_the_pooling_and_the_count():
    """Here the tagger is surest of a word that occurs once, and keyphrases are those repeated."""

    def paper(size):
        right = tuple(f"topic{n}" for n in range(size))
        repeated = " ".join(f"{word}/B0.2 and" for word in right * 4)
        return tagged(f"decoy/B0.9 {repeated}", keyphrases=right)

    pooling = fit_pooling([Example.of(paper(2 + n % 3)) for n in range(30)])
    assert phrases(decode_ranked(paper(2), Pooling(), 1)) == ["decoy"]
    for size in (2, 4):
        prediction = decode_ranked(paper(size), pooling, 10)
        assert set(phrases(prediction)[: prediction.chosen]) == {f"topic{n}" for n in range(size)}


def test_empty_validation_papers_leave_the_first_guess():
    assert fit_pooling([Example.of(tagged(keyphrases=("x",)))]).weights == Pooling().weights
