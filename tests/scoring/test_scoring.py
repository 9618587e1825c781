import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.errors import LdkpError
from ldkp.scoring import answers
from ldkp.scoring.answers import Answers, read_answers, write_answers
from ldkp.scoring.measures import score_document
from ldkp.scoring.scores import score_corpus
from ldkp.text.words import words

PAPER = Document(
    "p",
    "Neural networks",
    "We prune graphs by k-means.",
    keyphrases=("neural network", "graph", "k-means", "deep learning"),
)


def predicted(*phrases, **more):
    return Prediction("p", tuple(Keyphrase(phrase, 0.0) for phrase in phrases), **more)


def triple(scores, group, cut):
    return [scores[f"{group}/{name}_at_{cut}"] for name in ("precision", "recall", "f1")]


def test_the_protocols_differ_in_what_precision_divides_by():
    three_right = predicted("Neural Networks", "graphs", "K means")
    assert triple(score_document(PAPER, three_right), "all", 5) == [1, 3 / 4, 6 / 7]
    assert triple(score_document(PAPER, three_right, "padded"), "all", 5) == [3 / 5, 3 / 4, 6 / 9]


def test_duplicates_go_before_the_cut_and_score_once():
    repeats = predicted("graph", "Graphs", "graph!", "--", "a", "b", "c", "k-means")
    assert triple(score_document(PAPER, repeats), "all", 5) == [2 / 5, 2 / 4, 4 / 9]


def test_rank_order_decides():
    wrong = [f"w{number}" for number in range(15)]
    assert score_document(PAPER, predicted(*PAPER.keyphrases, *wrong))["all/f1_at_o"] == 1
    assert score_document(PAPER, predicted(*wrong, *PAPER.keyphrases))["all/f1_at_15"] == 0


def test_present_narrows_the_references_and_absent_narrows_both():
    scores = score_document(PAPER, predicted("prune", "graph", "zebra", "deep learning"))
    assert triple(scores, "present", 5) == [1 / 4, 1 / 3, 2 / 7]
    assert triple(scores, "absent", 5) == [1 / 2, 1, 2 / 3]
    assert scores["absent/f1_at_o"] == 0


def test_at_m_takes_what_the_method_chose_and_exists_only_then():
    phrases = ("graph", "graphs", "prune", "k-means")
    assert triple(score_document(PAPER, predicted(*phrases, chosen=3)), "all", "m") == [
        *(1 / 2, 1 / 4, 2 / 6)
    ]
    assert score_document(PAPER, predicted(*phrases, chosen=0))["all/f1_at_m"] == 0
    assert "all/f1_at_m" not in score_document(PAPER, predicted(*phrases))


def test_published_stems_are_not_stemmed_again_and_any_form_counts_once():
    # The stem of "databas" is "databa".
    paper = Document("p", "Databases", keyphrase_stems=(("databas", "db"), ("real-time",)))
    scores = score_document(paper, predicted("databases", "DB", "real time"))
    assert triple(scores, "all", 5) == [2 / 3, 1, 4 / 5]
    assert scores["present/recall_at_5"] == 1


def test_a_form_that_two_references_accept_leaves_the_other_form_its_hit():
    paper = Document("p", keyphrase_stems=(("a", "b"), ("a",)))
    assert score_document(paper, predicted("a", "b"))["all/recall_at_5"] == 1


def test_means_are_of_documents_and_those_left_out_are_counted():
    all_absent = Document("q", "Nothing", keyphrases=("zebra",))
    pairs = [
        (PAPER, predicted("graph", chosen=1, candidates=30)),
        (all_absent, predicted("zebra", "a", chosen=1, candidates=10)),
        (PAPER, Prediction("p", error="out of range")),
        (Document("r", "No references"), predicted("a", "b", chosen=2)),
    ]
    metrics = score_corpus(pairs).metrics()
    assert metrics["all/f1_at_5"] == pytest.approx((2 / 5 + 2 / 3 + 0) / 3)
    assert metrics["all/f1_at_m"] == pytest.approx((2 / 5 + 1 + 0) / 3)
    assert metrics["present/f1_at_5"] == pytest.approx((2 / 4 + 0) / 2)
    assert {name: value for name, value in metrics.items() if "_at_" not in name} == {
        "documents": 4,
        "left_out/all": 1,
        "left_out/present": 2,
        "left_out/absent": 1,
        "failed": 1,
        "mean_predictions": 1,
        "mean_candidates": 20,
    }


@pytest.mark.parametrize("documents", [[], [Document("p", "No references", keyphrases=("--",))]])
def test_a_corpus_without_references_is_refused(documents):
    with pytest.raises(LdkpError, match="keyphrases"):
        score_corpus((document, predicted("a")) for document in documents)


def test_each_reference_has_the_place_of_its_first_occurrence(tmp_path):
    filler = "word " * answers.MIDDLE_WORDS
    body = Section("Early", f"alpha {'word ' * answers.EARLY_WORDS} middle {filler} late early")
    phrases = ("alpha", "beta", "early", "middle", "late", "alpha beta")
    paper = Document("p", "Alpha", "Beta", (Section("", "?"), body), phrases)
    write_answers(tmp_path / "answers", [Answers.of(paper)])
    [stored] = read_answers(tmp_path / "answers")
    assert stored.places == list(answers.PLACES)
    assert stored.words == len(paper.text.split()) - 1
    assert score_corpus([(stored, predicted("late"))]) == score_corpus([(paper, predicted("late"))])


@given(st.lists(st.text("ab |?", max_size=6), max_size=5))
def test_words_are_counted_whatever_the_parts_hold(texts):
    paper = Document("p", sections=tuple(Section("", text) for text in texts))
    assert Answers.of(paper).words == len(words(paper.text))


PHRASES = st.lists(st.sampled_from([f"w{number}" for number in range(18)]), max_size=22)


@given(PHRASES, PHRASES.filter(bool), PHRASES, st.sampled_from(["ldkp", "padded"]))
def test_scores_follow_the_definition(text, references, phrases, protocol):
    paper = Document("p", " ".join(text), keyphrases=tuple(references))
    ranked = list(dict.fromkeys(phrases))
    groups = {
        "all": (set(references), ranked),
        "present": (set(references) & set(text), ranked),
        "absent": (set(references) - set(text), [each for each in ranked if each not in text]),
    }
    expected = {}
    for group, (wanted, found) in groups.items():
        for cut, k in {"5": 5, "10": 10, "15": 15, "o": len(wanted)}.items() if wanted else ():
            right = len(wanted & set(found[:k]))
            precision = right and right / (k if protocol == "padded" else len(found[:k]))
            recall = right / len(wanted)
            f1 = right and 2 * precision * recall / (precision + recall)
            named = {"precision": precision, "recall": recall, "f1": f1}
            expected |= {f"{group}/{name}_at_{cut}": value for name, value in named.items()}
    assert score_document(paper, predicted(*phrases), protocol) == pytest.approx(expected)
