import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ldkp.documents import Document
from ldkp.report.highlight import highlight
from ldkp.text import markup
from ldkp.text.words import StemmedText, phrase_key

MARKUP = st.text("ab 1.)\\`*_[]()<>|&~$#!-+=:/;\n", max_size=25)
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@given(MARKUP.filter(str.strip))
@example("1. <b>x</b> [a](b) &amp;")
@example("---")
def test_markdown_renders_as_the_text_itself(text):
    shown = html.escape(markup.terminal(text).strip(), quote=False)
    assert RENDERER.render(markup.markdown(text)) == f"<p>{shown}</p>\n"
    table = RENDERER.render(markup.markdown_table(["name"], [[markup.markdown(text)]]))
    assert re.findall("<td>(.*)</td>", table) == [shown]


def test_latex_runs_no_command():
    assert markup.latex("50% of R&D_1") == r"50\% of R\&D\_1"
    assert markup.latex("[a]\n\\input{x}") == r"{[}a{]} \textbackslash{}input\{x\}"


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_becomes_text(cell):
    assert markup.spreadsheet(cell) == "'" + cell
    assert markup.spreadsheet("k-means = 2") == "k-means = 2"


def test_a_terminal_table_is_aligned_and_holds_no_control_character():
    table = markup.terminal_table(["name", "n"], [["a\x1b[2J", "10"], ["b\nc", "5"]])
    assert table == "name    n\na\ufffd[2J  10\nb c     5\n"


def test_highlighting_finds_stems_and_prefers_the_longer_phrase():
    classes = {"neural network": "hit", "neural": "wrong"}
    assert highlight("Neural-networks <b> neural", classes) == (
        '<mark class="hit">Neural-networks</mark> &lt;b&gt; <mark class="wrong">neural</mark>'
    )


@given(st.text("ab<>&\"' \n-é", max_size=30), st.text("ab é", max_size=4))
def test_highlighting_keeps_the_text_and_agrees_with_scoring(text, phrase):
    marked = highlight(text, {phrase_key(phrase): "hit"})
    assert re.sub('<mark class="hit">|</mark>', "", marked) == html.escape(text)
    if "\n\n" not in text:
        assert ("<mark" in marked) == (phrase_key(phrase) in StemmedText(Document("", text)))
