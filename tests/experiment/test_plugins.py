"""A user's own method is redone when anything that it depends on changes, and only then."""

import sys
import time

import pytest

import ldkp

CLASS = """
import os, pathlib, time
from ldkp import Keyphrase, Prediction
HERE = pathlib.Path(__file__).parent
{start}
class Mine:
    {attribute}
    def extract(self, document, top):
        return Prediction(document.id, (Keyphrase({phrase}, 1.0),))
"""


def plugin(folder, phrase, start="", attribute="", name="mine.py"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(CLASS.format(phrase=phrase, start=start, attribute=attribute))
    return f"{folder}/{name}:Mine"


@pytest.mark.parametrize(
    ("file", "parts"),
    [
        ("word.py", {"start": "import word", "phrase": "word.WORD"}),
        ("lib/word.py", {"start": "from lib import word", "phrase": "word.WORD"}),
        ("data/w.txt", {"phrase": "(HERE / 'data' / 'w.txt').read_text()[8:12]"}),
        ("../w.txt", {"phrase": "(HERE.parents[0] / 'w.txt').read_text()[8:12]"}),
        (
            "../far.py",
            {
                "start": "import sys; sys.path.append(str(HERE.parent)); import far",
                "phrase": "far.WORD",
            },
        ),
        (
            "own.txt",
            {
                "attribute": "def __init__(self): self.depends_on = os.environ['WEIGHTS']",
                "phrase": "open(self.depends_on).read()[8:12]",
            },
        ),
        (
            "w_en.txt",
            {"start": "LANG = 'en'", "phrase": "(HERE / f'w_{LANG}.txt').read_text()[8:12]"},
        ),
        ("m_en/w.lst", {"phrase": "(HERE / f'm_{\"en\"}' / 'w.lst').read_text()[8:12]"}),
        ("deep/w.lst", {"phrase": "next(HERE.rglob('*.lst')).read_text()[8:12]"}),
        ("deep/w.lst", {"phrase": "next(HERE.glob('**/*.lst')).read_text()[8:12]"}),
        ("w.txt", {"phrase": "open(f'{HERE}/w.txt').read()[8:12]"}),
        ("mine.txt", {"phrase": "pathlib.Path(__file__).with_suffix('.txt').read_text()[8:12]"}),
        (
            "elsewhere.txt",
            {
                "attribute": "depends_on = [os.environ['WEIGHTS']]",
                "phrase": "open(os.environ['WEIGHTS']).read()[8:12]",
            },
        ),
    ],
)
def test_a_changed_module_or_file_redoes_it(
    batch, write_papers, tmp_path, monkeypatch, file, parts
):
    method, papers = plugin(tmp_path / "own", **parts), write_papers("papers", [1])
    monkeypatch.setenv("WEIGHTS", str(path := tmp_path / "own" / file))
    monkeypatch.setattr("sys.path", sys.path[:])
    path.parent.mkdir(exist_ok=True)
    for word in ("moss", "fern"):
        time.sleep(0.01)
        path.write_text(f'WORD = "{word}"')
        assert batch(papers, method=method).rows[0]["keyphrases"][0]["phrase"] == word
        (tmp_path / "own/unrelated.py").write_text(word)
        assert batch(papers, method=method).redone == 0


def test_a_template_may_be_an_absolute_path(batch, write_papers, tmp_path):
    method = plugin(tmp_path / "own", f"open(f'{tmp_path}/w_{{LANG}}.txt').read()", "LANG = 'en'")
    for word in ("moss", "fern"):
        (tmp_path / "w_en.txt").write_text(word)
        done = batch(write_papers("papers", [1]), method=method)
        assert done.rows[0]["keyphrases"][0]["phrase"] == word


def test_what_it_depends_on_can_change_within_a_process(tmp_path, monkeypatch):
    declared = "depends_on = [os.environ['WEIGHTS']]"
    method = plugin(tmp_path / "own", "WORD", "WORD = open(os.environ['WEIGHTS']).read()", declared)
    for word in ("moss", "fern"):
        (tmp_path / word).write_text(word)
        monkeypatch.setenv("WEIGHTS", str(tmp_path / word))
        assert ldkp.extract_text("Any text.", method=method)[0].phrase == word


def test_a_module_of_a_package_is_followed_too(batch, write_papers, tmp_path, monkeypatch):
    plugin(tmp_path / "ownpackage", "WORD", "from .word import WORD")
    monkeypatch.syspath_prepend(tmp_path)
    for word in ("moss", "fern"):
        (tmp_path / "ownpackage/word.py").write_text(f'WORD = "{word}"')
        done = batch(write_papers("papers", [1]), method="ownpackage.mine:Mine")
        assert done.rows[0]["keyphrases"][0]["phrase"] == word


def test_force_redoes_what_no_file_shows(batch, write_papers, tmp_path, monkeypatch):
    method = plugin(tmp_path, "WORD", "WORD = os.environ['WORD']")
    papers, found = write_papers("papers", [1]), []
    for word, force in (("moss", False), ("fern", False), ("fern", True), ("reed", False)):
        monkeypatch.setenv("WORD", word)
        found.append(batch(papers, method=method, force=force).rows[0]["keyphrases"][0]["phrase"])
    assert found == ["moss", "moss", "fern", "fern"]


def test_two_plugins_keep_their_own_siblings_and_hide_no_library(tmp_path):
    for word in ("moss", "fern", "moss"):
        method = plugin(
            tmp_path / word, "word.WORD + yaml.__name__", "import word, yaml", name="yaml.py"
        )
        (tmp_path / word / "word.py").write_text(f'WORD = "{word}"')
        assert ldkp.extract_text("Any text.", method=method)[0].phrase == f"{word}yaml"


def test_methods_with_equal_predictions_report_their_own_times(write_papers, tmp_path):
    slow = plugin(tmp_path / "slow", "time.sleep(0.05) or 'moss'")
    quick = plugin(tmp_path / "quick", "'moss'")
    done = ldkp.benchmark(write_papers("papers", [1, 2]), methods=[quick, slow])
    times = [done.scores["papers"][method]["seconds_per_document"] for method in (quick, slow)]
    assert times[0] != times[1] >= 0.05
