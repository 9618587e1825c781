import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.hashes import key_hashes
from ldkp.methods.ranker import examples, extractor, fusion
from ldkp.methods.ranker.features.screening import salient_phrases, screening_features
from ldkp.methods.ranker.groundwork import plan
from ldkp.methods.ranker.knowledge import Knowledge
from ldkp.methods.ranker.paper import Paper
from ldkp.methods.training import fit
from ldkp.stages.workspace import Workspace
from ldkp.text.words import phrase_key


def description(model):
    return json.loads((model.path / "ranker.json").read_text())


def features_in_training(lab, papers):
    """For each paper, the features and labels of its rows."""
    groundwork = plan(lab.data(papers), lab.settings(), lab.workspace).inputs["groundwork"]
    found = examples.load(groundwork.train, "shortlists")
    starts = np.cumsum(found.sizes)[:-1]
    rows = zip(np.split(found.rows, starts), np.split(found.labels, starts), strict=True)
    return dict(zip(found.identities.tolist(), rows, strict=True))


def test_a_papers_own_keyphrases_never_reach_its_features(lab):
    papers = [lab.paper(number) for number in range(20)]
    first = papers[0]
    relabelled = replace(first, keyphrases=(first.title.split()[-1], first.keyphrases[0]))
    before = features_in_training(lab, papers)
    after = features_in_training(lab, [relabelled, *papers[1:]])
    own = examples.identity(first)
    assert not np.array_equal(before[own][1], after[own][1])
    assert np.array_equal(before[own][0], after[own][0])
    assert any(not np.array_equal(before[other][0], after[other][0]) for other in before)


def test_a_second_copy_of_a_paper_is_left_out(lab):
    paper = lab.paper(0)
    abstract = Document("a", paper.title.upper(), paper.abstract, keyphrases=paper.keyphrases)
    untitled = replace(lab.paper(1), id="b", title="")
    unlabelled = replace(lab.paper(30), keyphrases=())
    model = lab.fit([abstract, *range(10), untitled, unlabelled])
    assert model.output.counts["dropped/copy"] == 2
    assert model.output.counts["dropped/no_text_or_keyphrases"] == 1
    knowledge = Knowledge.load(model.path / "knowledge")
    assert knowledge.choices.of(key_hashes([phrase_key(paper.keyphrases[2])]))[0, 0] == 1


def test_probabilities_are_calibrated(lab):
    def noisy(number):
        paper = lab.paper(number)
        kept = np.random.default_rng(number).permutation(3) <= number % 2
        return replace(paper, keyphrases=tuple(np.array(paper.keyphrases[:3])[kept].tolist()))

    model = lab.fit(map(noisy, range(30)), map(noisy, range(30, 80)))
    ranker = lab.load(model, ranker={"absent": False})
    found = [ranker.extract(lab.paper(number), 10).keyphrases for number in range(100, 120)]
    scores = np.array([[one.score for one in keyphrases] for keyphrases in found])
    assert scores[:, :3].mean() == pytest.approx(0.5, abs=0.08)
    assert scores[:, 3:].mean() < 0.05


def test_two_papers_are_enough(lab):
    paper = lab.paper(100)
    best = lab.load(lab.fit(range(2))).extract(paper, 3).keyphrases
    assert {one.phrase for one in best} & set(paper.keyphrases)


def test_too_little_to_learn_from(lab):
    with pytest.raises(LdkpError, match="too few"):
        lab.fit(range(1))
    with pytest.raises(LdkpError, match="too few"):
        lab.fit([replace(lab.paper(number), keyphrases=("nowhere",)) for number in range(6)])


def test_papers_with_no_candidate_are_passed_over(lab):
    empty = [Document(f"e{n}", "the of" + " a" * n, keyphrases=("graph",)) for n in range(3)]
    assert lab.fit([*empty, *range(6)], empty[:1]).output.counts["example_papers"] == 6


def test_limits_bound_the_model_but_every_paper_is_counted(lab):
    limits = {"example_papers": 10, "neighbour_papers": 15, "table_rows": 1000}
    model = lab.fit(range(40), ranker=limits)
    knowledge = Knowledge.load(model.path / "knowledge")
    assert model.output.counts["example_papers"] == 10
    assert len(knowledge.neighbours.keyphrases) == 15
    assert knowledge.usage.documents == 40
    paper = Paper.of(lab.paper(100))
    assert screening_features(salient_phrases(paper, knowledge))["choices/chosen"].max() == 10


def test_papers_that_memory_cannot_hold_are_counted_and_named_by_every_run(lab, model, caplog):
    data, settings = lab.data(range(12)), lab.settings(memory_gb=0.0013)
    for reused in (False, True):
        caplog.clear()
        output = fit("ranker", data, settings, lab.workspace).output
        assert (output.reused, output.counts["dropped/memory_gb"]) == (reused, 4)
        assert "holds 8 of the ranker's 12 training papers" in caplog.text
    assert model.output.counts["dropped/memory_gb"] == 0


def test_a_model_proposes_absent_keyphrases_as_it_was_trained_to(lab):
    model = lab.fit(range(2), ranker={"absent": False})
    assert not lab.load(model).absent
    assert lab.load(model, ranker={"absent": True}).absent
    untouched, overruled = lab.settings(), lab.settings(ranker={"absent": True})
    chosen = [extractor.prediction_settings("ranker", one) for one in (untouched, overruled)]
    assert chosen[0] != chosen[1]


def test_a_stop_word_is_no_occurrence_of_a_term_with_its_stem(ranker):
    found = ranker.extract(Document("a", "Any plot has ANI, on any day."), 50).keyphrases
    assert [one.offsets for one in found if one.phrase == "ANI"] == [((13, 16),)]


def test_validation_papers_that_are_trained_on_are_not_used(lab, model, caplog):
    assert description(lab.fit(range(40), range(5))) == description(model)
    assert "5 validation papers are also training papers" in caplog.text


def test_the_same_papers_give_the_same_model(lab, tmp_path):
    again = fit("ranker", lab.data(range(2)), lab.settings(), Workspace(tmp_path, workers=1))
    assert again.fingerprint == lab.fit(range(2)).fingerprint


@pytest.fixture(scope="module")
def tagger(lab):
    return lab.fit(range(40), method="longformer", neural={"max_steps": 10})


def test_the_fusion_is_fitted_only_on_papers_that_the_tagger_has_not_trained_on(lab, tagger):
    model = lab.fit(range(43), range(43, 50), tagger=str(tagger.path))
    assert model.output.counts["fusion_papers"] == 10
    assert description(model)["fusion"] != fusion.WITH_TAGGER


def test_a_tagger_that_knows_every_paper_keeps_its_default_weight(lab, tagger, caplog):
    model = lab.fit(range(40), tagger=str(tagger.path))
    assert description(model)["fusion"] == fusion.WITH_TAGGER
    assert "give validation papers" in caplog.text


def test_the_model_carries_its_tagger_and_listens_to_it(lab, ranker, tagger, tmp_path):
    moved = shutil.copytree(tagger.path, tmp_path / "tagger")
    model = lab.fit(range(40), tagger=str(moved))
    shutil.rmtree(moved)
    paper = lab.paper(100)
    fused = lab.load(model).extract(paper, 4).keyphrases
    assert {one.phrase for one in fused} == set(paper.keyphrases)
    assert fused != ranker.extract(paper, 4).keyphrases
    assert lab.load(model).windows == 4
    assert lab.load(model, ranker={"windows": 1}).windows == 1


def test_only_a_longformer_is_a_tagger(lab, model):
    with pytest.raises(LdkpError, match="is not a longformer model"):
        lab.fit(range(40), tagger=str(model.path))
