import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.methods.hashes import key_hash
from ldkp.methods.ranker.extractor import Ranker, best_count
from ldkp.methods.ranker.paper import Paper
from ldkp.text.words import StemmedText, phrase_key


def plain(text):
    return Document("d", sections=(Section("", text),))


def keys(keyphrases):
    return [phrase_key(keyphrase.phrase) for keyphrase in keyphrases]


def assert_sound(document, prediction):
    scores = [keyphrase.score for keyphrase in prediction.keyphrases]
    assert scores == sorted(scores, reverse=True)
    assert all(0 <= score <= 1 for score in scores)
    found = keys(prediction.keyphrases)
    assert len(set(found)) == len(found)
    assert 0 <= prediction.chosen <= len(found)
    text = StemmedText(document)
    for keyphrase, key in zip(prediction.keyphrases, found, strict=True):
        assert keyphrase.absent == (key not in text) == (not keyphrase.offsets)
        assert all(phrase_key(document.text[a:b]) == key for a, b in keyphrase.offsets)


@pytest.mark.parametrize("structured", [True, False])
def test_finds_the_keyphrases_of_new_papers(lab, ranker, structured):
    hits = 0
    for paper in map(lab.paper, range(100, 110)):
        document = paper if structured else plain(" ".join(paper.text.split()))
        prediction = ranker.extract(document, 4)
        assert_sound(document, prediction)
        hits += len(set(keys(prediction.keyphrases)) & set(map(phrase_key, paper.keyphrases)))
    assert hits >= 36


def test_offsets_cover_every_occurrence(lab, ranker):
    paper = lab.paper(100)
    term = paper.keyphrases[2]
    (found,) = [one for one in ranker.extract(paper, 10).keyphrases if one.phrase == term]
    assert len(found.offsets) == paper.text.lower().count(term)
    assert paper.text[slice(*found.offsets[0])] == term.title()


def test_proposes_the_absent_keyphrase_of_similar_papers(lab, model, ranker):
    paper = lab.paper(101)
    absent = [one.phrase for one in ranker.extract(paper, 4).keyphrases if one.absent]
    assert absent == [paper.keyphrases[3]]
    literal = lab.load(model, ranker={"absent": False})
    assert not any(one.absent for one in literal.extract(paper, 500).keyphrases)


def test_the_references_are_not_read_and_top_only_cuts(lab, ranker):
    paper = lab.paper(102)
    many = ranker.extract(paper, 150).keyphrases
    assert len(many) > 100
    assert ranker.extract(replace(paper, keyphrases=("x",)), 7).keyphrases == many[:7]


@pytest.mark.parametrize("text", ["", " ", "of the", "...", "12 3.4", "graph", "graph graph graph"])
def test_degenerate_text(ranker, text):
    prediction = ranker.extract(plain(text), 5)
    assert_sound(plain(text), prediction)
    assert bool(prediction.keyphrases) == ("graph" in text)


def test_a_phrase_that_every_training_paper_has(ranker):
    prediction = ranker.extract(plain("Introduction"), 5)
    assert prediction.keyphrases
    assert_sound(plain("Introduction"), prediction)


PIECES = ["graph", "Graphs", "of", "the", "I/O", "SVM", "C++", "x_1", "é", "'s", "real-time", "图"]
GAPS = [" ", " ", " ", ". ", "\n\n", "/", " (", ") ", "-", ", ", "\n", ""]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GAPS)), max_size=40))
def test_any_text_gives_a_sound_prediction(ranker, pieces):
    document = plain("".join(word + gap for word, gap in pieces))
    assert_sound(document, ranker.extract(document, 30))


def test_text_of_over_a_million_characters(lab, ranker):
    paper = lab.paper(103)
    prediction = ranker.extract(plain(" ".join([paper.text] * 600)), 10)
    assert phrase_key(paper.keyphrases[0]) in keys(prediction.keyphrases)


@pytest.mark.parametrize(
    "phrase",
    ["Newton's method", "I/O scheduling", "least squares", "quality of service", "type 2 diabetes"],
)
def test_candidates_include(phrase):
    candidates = Paper.of(plain(f"We study the {phrase}, at last.")).candidates
    assert key_hash(phrase_key(phrase)) in candidates.hashes.tolist()


def test_the_spelling_is_that_of_running_text(ranker):
    body = "Neural Networks are old. We use neural\nnetworks on Markov chains."
    document = Document("d", "NEURAL NETWORK ON MARKOV CHAINS", sections=(Section("", body),))
    phrases = {one.phrase for one in ranker.extract(document, 50).keyphrases}
    assert {"neural networks", "Markov chains"} <= phrases


def test_the_count_follows_the_probabilities():
    assert best_count(np.array([0.01, 0.9, 0.8, 0.9, 0.02])) == 3
    assert best_count(np.array([0.7, 0.01, 0.01])) == 1


def test_extraction_imports_no_heavy_library(model):
    script = (
        "import sys, pathlib; from ldkp.documents import Document;"
        "from ldkp.methods.ranker.extractor import Ranker;"
        "Ranker.load(pathlib.Path(sys.argv[1])).extract(Document('d', 'Graph cuts'), 5);"
        "print({'lightgbm', 'sklearn', 'scipy', 'torch', 'spacy', 'nltk'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model.path]).strip() == b"set()"


def test_needs_a_model(lab):
    with pytest.raises(LdkpError, match="ldkp train --method ranker"):
        lab.load(None)


@pytest.mark.parametrize("name", ["ranker.json", "trees.npz", "knowledge/usage/counts.npy"])
def test_a_file_cut_short_is_named_as_damage(model, tmp_path, name):
    folder = shutil.copytree(model.path, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(LdkpError, match="not a whole ranker model"):
        Ranker.load(folder)


def test_a_later_format_is_refused(model, tmp_path):
    folder = shutil.copytree(model.path, tmp_path / "model")
    (folder / "ranker.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(LdkpError, match="format version 99"):
        Ranker.load(folder)
