import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.analysis.arrays import analyse
from ldkp.methods.classical import baselines
from ldkp.methods.classical.background import Classifier, tally
from ldkp.methods.classical.topics import fit_topics
from ldkp.methods.models import load_extractor
from ldkp.methods.training import fit
from ldkp.settings.classical import TopicSettings
from ldkp.settings.root import Settings
from ldkp.stages.stage import digest
from ldkp.stages.workspace import Workspace
from ldkp.text.words import phrase_key


def test_the_classifier_is_scikit_learns_naive_bayes():
    from sklearn.naive_bayes import MultinomialNB

    features = np.random.default_rng(0).random((200, 3))
    labels = features[:, 0] > 0.8
    halves = tally(features[:90], labels[:90]) + tally(features[90:], labels[90:])
    expected = MultinomialNB().fit(features, labels).predict_proba(features)[:, 1]
    assert Classifier.fitted(halves).probability(features) == pytest.approx(expected)


def test_a_trained_classifier_finds_keyphrases(extractor, synthetic):
    for paper in synthetic[:3]:
        found = extractor("wingnus").extract(paper, 5).keyphrases
        assert (
            len({phrase_key(each.phrase) for each in found} & {*map(phrase_key, paper.keyphrases)})
            >= 2
        )


def test_methods_and_engines_share_one_count(workspace, training_data, synthetic, tmp_path):
    data = training_data(synthetic)
    for method in ("tfidf", "kpminer", "kea"):
        assert fit(method, data, Settings(), workspace).output.counts["rows_in"] == 33
    assert fit("kea", data, Settings(engine="pke", memory_gb=0.1), workspace).output.reused
    assert len([path for path in tmp_path.glob("store/frequencies/*") if path.is_dir()]) == 1
    assert fit("yake", data, Settings(), workspace) is None
    assert fit("kea", data, Settings(counts="pke"), workspace) is None


@pytest.mark.parametrize("method", ["kea", "topicalpagerank"])
def test_models_are_repeatable_and_hold_no_pickle(training_data, synthetic, tmp_path, method):
    data = training_data(synthetic)
    one, other = (fit(method, data, Settings(), Workspace(tmp_path / name, 1)) for name in "ab")
    assert one.fingerprint == other.fingerprint
    assert {path.suffix for path in one.path.rglob("*.*")} <= {".json", ".npy", ".npz"}


def test_the_classifier_takes_only_papers_with_keyphrases(workspace, training_data, synthetic):
    data = training_data(
        [replace(paper, keyphrases=()) for paper in synthetic[:26]] + synthetic[26:]
    )
    model = fit("kea", data, Settings(classical={"classifier_papers": 4}), workspace)
    assert model.output.counts["classifier/rows_in"] == 4
    assert model.output.counts["classifier/keyphrases"] == 12


def test_keyphrases_that_are_in_no_text_teach_nothing(workspace, training_data, synthetic):
    data = training_data([replace(paper, keyphrases=("zebra",)) for paper in synthetic[:3]])
    with pytest.raises(LdkpError, match="Are its keyphrases in its texts"):
        fit("kea", data, Settings(), workspace)


def test_topics_learn_from_papers_beyond_the_sample(training_data):
    pets, stars = "cat dog hamster " * 9, "comet galaxy nebula " * 9
    papers = [Document(str(n), stars if n % 2 else pets) for n in range(200)]
    # The sample's two papers say nothing of which words go together.
    papers[0] = papers[100] = Document("both", pets + stars)
    topics = fit_topics(training_data(papers).train, TopicSettings(count=2, sample=2), seed=0)
    analysis = analyse(Document("a", "comet cat " + stars))
    comet, cat = topics.importance(analysis, analysis.stems.ids[:2])
    assert comet > 2 * cat


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("kea", "longest", 2),
        ("wingnus", "longest", 2),
        ("tfidf", "longest", 1),
        ("kpminer", "cutoff", 20),
        ("topicalpagerank", "window", 2),
    ],
)
def test_a_model_predicts_as_it_was_trained_to(
    workspace, training_data, synthetic, method, name, value
):
    default = getattr(Settings().classical.of(method), name)
    trained, reset = (Settings(classical={method: {name: each}}) for each in (value, default))
    model = fit(method, training_data(synthetic[3:]), trained, workspace)
    as_trained, untouched, overruled = (
        load_extractor(method, model, settings).extract(synthetic[0], 10)
        for settings in (trained, Settings(), reset)
    )
    assert as_trained == untouched != overruled
    keys = {digest(baselines.prediction_settings(method, each)) for each in (Settings(), reset)}
    assert len(keys) == 2


def test_unusable_models_are_refused(workspace, training_data, synthetic, tmp_path):
    folder = tmp_path / "copy"
    shutil.copytree(fit("tfidf", training_data(synthetic), Settings(), workspace).path, folder)
    with pytest.raises(LdkpError, match="counted phrases of up to 3 words"):
        baselines.load("tfidf", folder, Settings(classical={"tfidf": {"longest": 4}}))
    np.save(folder / "frequencies" / "hashes.npy", np.array([{}], object))
    with pytest.raises(LdkpError, match="not a whole tfidf model"):
        baselines.load("tfidf", folder, Settings())
    (folder / "classical.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(LdkpError, match="format version 2"):
        baselines.load("tfidf", folder, Settings())
