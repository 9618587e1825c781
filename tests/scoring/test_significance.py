import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ldkp.scoring.significance import compare, holm, intervals, leaders


def f1_like(random, documents, chance=0.25):
    return random.binomial(5, chance, documents) / 5


def test_an_interval_is_scipys_and_ignores_documents_left_out():
    scores = f1_like(np.random.default_rng(1), 300)
    expected = stats.bootstrap((scores,), np.mean, method="percentile", rng=0).confidence_interval
    found = intervals({"whole": scores.tolist() + [0.0] * 50, "part": [*scores, *[None] * 50]})
    assert found["part"] == pytest.approx(expected, abs=0.002)
    assert found["part"] == intervals({"alone": scores.tolist()})["alone"]
    assert found["whole"][1] < scores.mean()


def test_intervals_cover_the_true_mean_about_95_times_in_100():
    random = np.random.default_rng(2)
    found = intervals({str(trial): f1_like(random, 100).tolist() for trial in range(1000)})
    assert 0.925 < np.mean([low <= 0.25 <= high for low, high in found.values()]) < 0.97


def test_the_p_value_is_that_of_the_exact_test():
    random = np.random.default_rng(3)
    weak, strong = f1_like(random, 12), f1_like(random, 12, 0.35)
    exact = stats.permutation_test(
        (strong - weak,), np.mean, permutation_type="samples", n_resamples=np.inf
    )
    [pair] = compare({"weak": weak.tolist(), "strong": strong.tolist()})
    assert (pair.better, pair.worse) == ("strong", "weak")
    assert 0.01 < exact.pvalue < 0.9
    assert pair.p == pytest.approx(exact.pvalue, abs=0.005)
    assert pair.difference == pytest.approx(strong.mean() - weak.mean())


def test_pairing_finds_a_lead_that_the_intervals_hide():
    base = f1_like(np.random.default_rng(4), 100)
    methods = {"base": base.tolist(), "same": base.tolist(), "ahead": (base + 0.01).tolist()}
    spans = intervals(methods)
    assert spans["ahead"][0] < spans["base"][1]
    pairs = compare(methods)
    assert [(pair.better, pair.worse, pair.significant) for pair in pairs] == [
        ("ahead", "base", True),
        ("ahead", "same", True),
        ("base", "same", False),
    ]
    assert pairs[0].interval == pytest.approx((0.01, 0.01))
    assert pairs[2].p == 1
    assert leaders(methods, pairs) == {"ahead"}


def test_equal_methods_differ_by_chance_only_before_the_correction():
    random = np.random.default_rng(5)
    pairs = compare({str(method): f1_like(random, 100).tolist() for method in range(14)})
    assert len(pairs) == 91
    assert any(pair.p < 0.05 for pair in pairs)
    assert not any(pair.significant for pair in pairs)


def test_one_document_proves_nothing():
    [pair] = compare({"a": [1.0, None], "b": [0.0, None]})
    assert pair.p == 1


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=10))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    for p, corrected in zip(p_values, holm(p_values), strict=True):
        assert p <= corrected <= min(1, p * len(p_values))
