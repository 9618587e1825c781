from ldkp.cli.main import main
from ldkp.report.highlight import highlight
from ldkp.text.words import phrase_key


def marked(text, *phrases):
    html = highlight(text, dict.fromkeys(map(phrase_key, phrases), "k"), phrases)
    return html.replace('<mark class="k">', "[").replace("</mark>", "]")


def test_a_stop_word_is_not_marked_as_a_term_with_its_stem():
    assert marked("Any plot has ANI.", "ANI") == "Any plot has [ANI]."
    assert marked("at estimates, ATE estimate", "ATE estimates") == "at estimates, [ATE estimate]"


def test_the_page_of_extract_marks_no_stop_word(tmp_path):
    (tmp_path / "paper.txt").write_text("ANI is measured. Any plot, on any day.")
    assert main(["extract", str(tmp_path / "paper.txt"), "--html", str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text().lower()
    assert "ani</mark> is" in page and "any</mark>" not in page


def test_a_phrases_own_stop_words_are_marked():
    assert marked("A part of speech", "parts of speech") == "A [part of speech]"
