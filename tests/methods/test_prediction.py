import json

import pytest

from ldkp.corpora.holdout import hold_out
from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.methods.prediction import Predictor, predict
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.root import Settings

PLUGIN = """
from ldkp.documents import Keyphrase, Prediction

class Mine:
    def prepare(self, document):
        self.glimpsed = document.keyphrases
        return 0

    def extract(self, document, top):
        if {fails}:
            raise ValueError("no luck")
        phrases = [*self.glimpsed, *document.keyphrases, document.title]
        return Prediction(document.id, tuple(Keyphrase(phrase, 1.0) for phrase in phrases))
"""


@pytest.fixture
def run(tmp_path, workspace, write_papers):
    corpus = prepare([write_papers("test", range(30))], workspace)

    def run(fails):
        (tmp_path / "mine.py").write_text(PLUGIN.format(fails=fails))
        mine = {"mine": Predictor(f"{tmp_path}/mine.py:Mine")}
        output = predict(corpus, mine, Settings(), workspace)["mine"]
        return output, list(map(json.loads, output.path(PREDICTIONS).read_text().splitlines()))

    return run


def test_an_extractor_cannot_read_the_references(run):
    _, rows = run(fails=False)
    assert [row["id"] for row in rows] == [f"p{number}" for number in range(30)]
    assert {len(row["keyphrases"]) for row in rows} == {1}


def test_a_paper_that_fails_is_counted_and_an_edited_extractor_runs_again(run):
    run(fails=False)
    output, rows = run(fails="document.id == 'p27'")
    assert output.counts["failed"] == 1
    assert (rows[27]["keyphrases"], "no luck" in rows[27]["error"]) == ([], True)


def test_a_method_that_fails_on_every_paper_ends_the_run(run):
    with pytest.raises(LdkpError, match=r"papers in a row.*no luck"):
        run(fails=True)


def test_running_out_of_memory_is_not_stored_as_a_papers_failure(run):
    with pytest.raises(MemoryError):
        run(fails="bytearray(1 << 60)")


@pytest.mark.parametrize("papers", [3, 4, 41])
def test_random_splits_are_whole_apart_and_never_empty(workspace, write_papers, papers):
    corpus = prepare([write_papers("all", range(papers))], workspace)
    among = ["test", "validation", "train"]
    splits = {split: hold_out(corpus, among, split, None, 0, workspace) for split in among}
    ids = [paper.id for split in splits.values() for paper in split]
    assert sorted(ids) == sorted(paper.id for paper in corpus)
    assert all(map(len, splits.values()))
