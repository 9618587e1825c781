"""The cause of each miss, and the candidates behind "not a candidate"."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ldkp
from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.errors import LdkpError
from ldkp.methods.candidacy import Candidacy
from ldkp.methods.hashes import key_hash
from ldkp.methods.models import load_extractor
from ldkp.methods.neural.spans import Tagging, span_probabilities
from ldkp.methods.table import METHODS
from ldkp.scoring.answers import Answers
from ldkp.scoring.measures import rank_groups
from ldkp.scoring.misses import Fate, Recount, judge
from ldkp.scoring.shortlists import Shortlist
from ldkp.settings.classical import NgramSettings
from ldkp.settings.loading import flatten, profile_settings
from ldkp.stages import Output
from ldkp.text.words import phrase_key
from tests.scoring.reading import rows

FILLER = [f"filler{number}" for number in range(10)]
TEXT = (
    "Sparse graphs help. We prune the edges of large sparse graphs with Node.js servers, and a "
    "real-time scheduler. The theory of games explains why least squares fit noisy graphs. "
)
PAPER = Document("p", "Pruning sparse graphs", sections=(Section("Fast solvers", TEXT * 3),))


def fates(references, phrases, candidates=None, recount=None, error=None):
    answers = Answers.of(replace(PAPER, keyphrases=tuple(references)))
    prediction = Prediction("p", tuple(Keyphrase(p, 1) for p in phrases), candidates, error=error)
    ranks = rank_groups(answers, prediction)["all"].ranks
    verdicts = judge(answers.references, answers.places, ranks, Shortlist.of(prediction), recount)
    return [verdict.fate for verdict in verdicts]


def test_each_cause():
    references = ["edge", "zebra", "sparse graph", "scheduler", "servers", "theory of games"]
    phrases = ["edges", "graphs", *FILLER, "scheduler", "zebra"]
    recount = Recount(99, 99, [True, False, True, True, True, False])
    assert fates(references, phrases, 99, recount) == [
        *(Fate.FOUND, Fate.ABSENT, Fate.PARTLY),
        *(Fate.TOO_LOW, Fate.TOO_LOW, Fate.NO_CANDIDATE),
    ]
    assert fates(references[:3], [], error="broken") == [Fate.FAILED, Fate.ABSENT, Fate.FAILED]


def test_a_partial_match_is_of_whole_words_and_by_a_phrase_that_is_no_hit():
    assert fates(["sparse graphs"], ["large sparse graph"]) == [Fate.PARTLY]
    assert fates(["sparse graphs"], ["spar", "dense graph"]) == [Fate.UNLISTED]
    assert fates(["sparse graphs", "graph"], ["graph"]) == [Fate.UNLISTED, Fate.FOUND]


def test_nothing_is_claimed_of_candidates_that_are_not_known():
    assert fates(["edges"], FILLER) == [Fate.UNLISTED]
    assert fates(["edges"], FILLER, 11) == [Fate.UNLISTED]
    assert fates(["edges"], FILLER, 11, Recount(12, 12, [False])) == [Fate.UNLISTED]
    # A list as long as the count of candidates holds them all.
    assert fates(["edges"], FILLER, 10) == [Fate.NO_CANDIDATE]


PHRASES = st.lists(st.sampled_from([*TEXT.split()[:12], "sparse graph", "zebra", "!"]), max_size=25)


@given(PHRASES.filter(lambda phrases: set(phrases) - {"!"}), PHRASES)
def test_the_references_that_are_found_are_those_of_recall_at_10(references, phrases):
    answers = Answers.of(replace(PAPER, keyphrases=tuple(references)))
    prediction = Prediction("p", tuple(Keyphrase(phrase, 1) for phrase in phrases))
    _, recall, _ = rank_groups(answers, prediction)["all"].measure(10, "ldkp")
    met = fates(references, phrases)
    assert met.count(Fate.FOUND) / len(met) == recall


def considered(method, settings, model=None):
    params = {} if model else flatten(settings.model_dump(mode="json"))
    return Candidacy.of(method, params, settings, model).load()(PAPER)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = {"store": str(tmp_path_factory.mktemp("store")), "workers": 1, "limit.train": 12}

    def train(method, **changes):
        return ldkp.train(method, "sample", settings=settings | changes)

    return train


@pytest.mark.parametrize(
    ("method", "changes"),
    [(name, {}) for name, row in METHODS.items() if row.classical or name == "ranker"]
    + [
        ("textrank", {"classical.textrank.top_share": 0.3}),
        ("yake", {"classical.yake.longest": 1}),
    ],
)
def test_the_candidates_are_those_that_the_method_ranks(method, changes, trained):
    settings = profile_settings("cpu", changes)
    model = trained(method) if METHODS[method].trainable else None
    prediction = load_extractor(method, model, settings).extract(PAPER, 1000)
    found = considered(method, settings, model)
    assert len(found.certain) == len(found.possible) == prediction.candidates
    keys = [phrase_key(each.phrase) for each in prediction.keyphrases if not each.absent]
    assert keys and all(found.holds((key,)) for key in keys)
    assert found.holds(("zebra",)) is False


def test_a_given_model_has_its_own_settings(trained):
    model = trained("tfidf", **{"classical.tfidf.longest": 1})
    found = considered("tfidf", profile_settings("cpu"), model)
    assert (found.holds(("graph",)), found.holds(("spars graph",))) == (True, False)


def test_without_its_model_the_ranker_leaves_a_late_and_lone_phrase_open():
    paper = Document("p", sections=(Section("", TEXT * 40 + "It ends with green moss."),))
    found = Candidacy("ranker").load()(paper)
    assert [found.holds((key,)) for key in ("spars graph", "green moss", "of")] == [
        True,
        None,
        False,
    ]


def test_the_longformers_candidates_are_the_spans_that_it_weighs():
    weighed = span_probabilities(Tagging.of(PAPER, np.ones((len(PAPER.text.split()), 3)) / 3), 0)
    found = Candidacy("longformer").load()(PAPER)
    assert sorted(found.certain.tolist()) == sorted(map(key_hash, weighed))


def test_candidates_are_unknown_under_pke_and_for_others_methods():
    settings = profile_settings("cpu")
    assert Candidacy.of("yake", {"engine": "pke"}, settings, None) is None
    assert Candidacy.of("yake", {}, settings, None) is None
    assert Candidacy.of("mine.py:Mine", {"engine": "ldkp"}, settings, None) is None


def test_no_method_sees_the_references(monkeypatch):
    seen = []
    monkeypatch.setattr("ldkp.methods.candidacy.analyse", lambda paper: seen.append(paper) or 1 / 0)
    tagged = replace(PAPER, keyphrases=("edges",), sections=(Section("", "edges", "B"),))
    with pytest.raises(ZeroDivisionError):
        Candidacy("tfidf", NgramSettings()).load()(tagged)
    assert seen == [Document("p", PAPER.title, sections=(Section("", "edges"),))]


def test_a_benchmark_tells_the_causes_apart_as_soon_as_it_can(tmp_path, monkeypatch):
    rare = " ".join(f"Of {letter}{other}ora." for letter in "bdfgklmnpr" for other in "aeiouy")
    paper = f'"id": "p", "text": "{TEXT * 3} {rare} Of moss.", "keyphrases": ["moss", "why least"]'
    (tmp_path / "test.jsonl").write_text(f"{{{paper}}}\n")
    settings = {"store": str(tmp_path / "store"), "workers": 1}

    def causes():
        done = ldkp.benchmark(tmp_path / "test.jsonl", methods="yake", settings=settings)
        [row] = rows(Output(str(Path(done.report).parent), ""), "papers.csv")
        return row["ranked_too_low"], row["not_a_candidate"], row["not_in_its_list"]

    with monkeypatch.context() as patch:
        patch.setattr("ldkp.methods.candidacy.analyse", Mock(side_effect=LdkpError("offline")))
        assert causes() == ("[]", "[]", '["moss","why least"]')
    assert causes() == ('["moss"]', '["why least"]', "[]")
