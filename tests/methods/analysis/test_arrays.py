import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.documents import Document, Section
from ldkp.methods.analysis import arrays
from ldkp.methods.analysis.arrays import analyse, analyse_afresh
from ldkp.methods.analysis.candidates import group, ngrams, span_hashes
from ldkp.methods.analysis.tokens import WORDLIKE
from ldkp.methods.hashes import key_hash
from ldkp.text.words import phrase_key

PIECES = ["graph", "Graphs", "real-time", "real", "time", "of", "2", "café", ".", ",", "\n\n"]
prose = st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join)


def of(text):
    return analyse_afresh(Document("a", text))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("multi-hop (ad hoc) TCP/IP", "multi-hop ( ad hoc ) TCP / IP"),
        ("See Fig. 2, e.g. 1,000.5 in C++.", "See Fig. 2 , e.g. 1,000.5 in C++ ."),
        ("The node's end.Next", "The node 's end . Next"),
        ("Navier–Stokes cafe\u0301", "Navier-Stokes café"),
        ("half \ud835 pair", "half ? pair"),
    ],
)
def test_tokens(text, tokens):
    assert of(text).forms.of_tokens() == tokens.split()


def test_spaces_around_punctuation_change_nothing():
    written, spaced = (
        of("Grids (e.g., UDDI) scale. Do they?"),
        of("Grids ( e.g. , UDDI ) scale . Do they ?"),
    )
    assert written.stems.of_tokens() == spaced.stems.of_tokens()
    assert written.sentence_ids.tolist() == spaced.sentence_ids.tolist() == [0] * 8 + [1] * 3


def test_parts_and_paragraphs_open_sentences():
    sections = (Section(" ", "one\r\n\r\ntwo\nlines"),)
    analysis = analyse(Document("a", "A title", "Abstract", sections))
    assert analysis.part_ids.tolist() == [0, 0, 1, 3, 3, 3]
    assert analysis.sentence_ids.tolist() == [0, 0, 1, 2, 3, 3]


@given(st.text())
def test_tokens_cover_all_but_white_space(text):
    analysis = of(text)
    pieces = [text[start:end] for start, end in zip(analysis.starts, analysis.ends, strict=True)]
    assert "".join(pieces) == "".join(text.split())
    assert len(analysis.sentence_ids) == len(analysis.part_ids) == len(analysis.hashes[0])


@given(prose, st.integers(1, 4))
def test_candidates_are_the_scorers_phrases(text, longest):
    analysis = of(text)
    allowed, sentences = analysis.has(WORDLIKE), analysis.sentence_ids
    expected = {}
    for start in range(len(analysis)):
        for end in range(start + 1, min(start + longest, len(analysis)) + 1):
            if allowed[start:end].all() and sentences[start] == sentences[end - 1]:
                key = phrase_key(analysis.surface(start, end - start))
                expected[key_hash(key)] = expected.get(key_hash(key), 0) + 1
    spans = ngrams(analysis, allowed, longest)
    found = group(analysis, spans, span_hashes(analysis, spans))
    assert found.hashes.tolist() == list(expected)
    assert found.counts.tolist() == list(expected.values())
    repeated = found.where(found.counts > 1)
    assert np.array_equal(repeated.counts, found.counts[found.counts > 1])


def test_recent_analyses_are_kept_by_content_and_old_ones_go(monkeypatch):
    monkeypatch.setattr(arrays, "_CACHED_CHARACTERS", 5000)
    first = analyse(Document("a", "some text"))
    assert analyse(Document("b", "some text")) is first
    for number in range(10):
        analyse(Document("c", f"text {number}"))
    assert analyse(Document("a", "some text")) is not first
