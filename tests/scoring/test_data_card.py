import base64
import json
import re

import pytest

from ldkp.build.building import split_corpus, tag_corpus
from ldkp.build.inputs import check_inputs
from ldkp.build.mapping import map_corpus
from ldkp.build.sample import write_sample
from ldkp.report.data_card import card_html, funnel_markdown
from ldkp.settings.loading import profile_settings
from ldkp.stages import Workspace
from tests.scoring.reading import Page


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    write_sample(folder := tmp_path_factory.mktemp("raw"))
    settings = profile_settings("demo")
    common = settings, Workspace(folder / "store", 1)
    inputs = check_inputs([f"{folder}/s2orc"], [f"{folder}/kp20k"], settings)
    return split_corpus(tag_corpus(map_corpus(inputs, *common), *common), *common)


def test_the_funnel_is_in_words_and_round_numbers(built):
    funnel = funnel_markdown(built.counts)
    assert "| Keyphrase records | 87 |" in funnel
    assert "| Another part or number of a series | −1 |" in funnel
    assert "| A variant of the title, and the abstracts agree | 19 |" in funnel
    assert re.search(r"\| Sentences a document( \| \d+\.\d){5} \|", funnel)
    assert not re.search(r"[_/]|\.\d{3}", funnel)


def test_the_funnel_before_the_split_has_no_statistics():
    funnel = funnel_markdown({"rows_in": 2000.0, "rows_out": 1500.0, "rule/equal": 1500.0})
    assert "| The same title in lower case | 1,500 |" in funnel
    assert "splits" not in funnel


def test_the_card_is_one_page_with_its_plot(built, tmp_path):
    plot = built.path("fields-of-study.png").read_bytes()
    (tmp_path / "fields-of-study.png").write_bytes(plot)
    statistics = json.loads(built.path("statistics.json").read_bytes())
    statistics["settings"]["exclude"] = "<script>x</script> ![a](b)"
    (tmp_path / "statistics.json").write_text(json.dumps(statistics))
    page = Page(card_html(tmp_path))
    [source] = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert base64.b64decode(source.removeprefix("data:image/png;base64,")) == plot
    assert "Papers in the corpus 84" in page.text
    assert "<script>x</script> ![a](b)" in page.text
    assert not re.search("config_name|rule/|other_part", page.text)
