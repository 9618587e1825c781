from ldkp.report.highlight import highlight
from ldkp.text.words import phrase_key


def marked(text, *phrases):
    html = highlight(text, dict.fromkeys(map(phrase_key, phrases), "k"), phrases)
    return html.replace('<mark class="k">', "[").replace("</mark>", "]")


def test_a_stop_word_is_not_marked_as_a_term_with_its_stem():
    assert marked("Any plot has ANI.", "ANI") == "Any plot has [ANI]."
    assert marked("at estimates, ATE estimate", "ATE estimates") == "at estimates, [ATE estimate]"


def test_a_phrases_own_stop_words_are_marked():
    assert marked("A part of speech", "parts of speech") == "A [part of speech]"
