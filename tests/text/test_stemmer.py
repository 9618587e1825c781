import gzip
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldkp.text.stemmer import stem
from ldkp.text.words import words

SUFFIXES = """s ss sses ies eed ed ing y ational tional enci anci izer abli bli alli entli eli ousli
ization ation ator alism iveness fulness ousness aliti iviti biliti logi logy icate ative alize
iciti ical ful ness al ance ence er ic able ible ant ement ment ent sion tion ion ou ism ate iti ous
ive ize e ll at bl iz ly"""


@cache
def reference():
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("generalizations", "gener"),
        ("hopping", "hop"),
        ("filing", "file"),
        # Where NLTK's default, or the paper of 1980, differs from the reference implementation.
        ("dying", "dy"),
        ("news", "new"),
        ("possibly", "possibl"),
        ("analogy", "analog"),
        ("is", "is"),
    ],
)
def test_worked_examples(word, expected):
    assert stem(word) == expected


@settings(max_examples=1000)
@given(
    st.text("aeiouybcltswxzn2é", max_size=6),
    st.lists(st.sampled_from(SUFFIXES.split()), max_size=3),
)
def test_any_word_stems_as_in_nltk(base, suffixes):
    word = base + "".join(suffixes)
    assert stem(word) == reference()(word)


def test_the_words_of_real_papers_stem_as_in_nltk(shared):
    [path] = (shared / "papers").glob("semeval2010-train*")
    vocabulary = set(words(gzip.decompress(path.read_bytes()).decode()))
    assert len(vocabulary) > 15_000
    assert [word for word in vocabulary if stem(word) != reference()(word)] == []
