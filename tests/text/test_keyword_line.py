import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldkp.documents import Document, Section
from ldkp.text.keyword_line import remove_keyword_line, strip_keyword_lines


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("We sort.\n\nKeywords: heaps, merge sort.\n\nIt works.", "We sort.\n\nIt works."),
        ("We sort. Index Terms-heaps, merge sort.", "We sort."),
        ("Index Terms—heaps", ""),
        ("Key words. heaps, E. coli, IEEE 802.11.", ""),
        ("we sort . keywords : heaps , merge sort . it works .", "we sort . it works ."),
        ("We sort.. Keywords: heaps; merge sort.. Heaps are old.", "We sort.. Heaps are old."),
        ("[Keywords: fly; eye] More is online.", "More is online."),
        ("Keywords Heaps · Merge sort · Stacks\nSorting is old.", "Sorting is old."),
        ("Keywords Heaps . Merge sort . Stacks", ""),
        ("KEYWORDS\nHeaps\nMerge sort\n\nSorting", "Sorting"),
        ("Keywords: heaps,\nMerge sort, binary\ntrees\nSorting is old.", "Sorting is old."),
        ("Additional Key Words and Phrases: heaps, stacks 1. INTRODUCTION", "1. INTRODUCTION"),
        ("Design Keywords: heaps, stacks In this paper we sort.", "Design In this paper we sort."),
        ("Keywords: abstract interpretation, Abstract Machines, heaps", ""),
        ("**Keywords:** heaps, stacks", ""),
        ("We sort.\n\nK E Y W O R D S\nheaps, stacks\n\nIt works.", "We sort.\n\nIt works."),
    ],
)
def test_keyword_lines_go(text, left):
    assert strip_keyword_lines(text) == (left, 1)


@pytest.mark.parametrize(
    "text",
    [
        "Keywords are good, short summaries.",
        "Keyword-based search, ranking and crawling.",
        "Keyword search, ranking, and crawling dominate.",
        "We searched for the following keywords: cancer, tumour, growth.",
        "Each page has keywords. Then, pages, links and users matter.",
        "Keywords: these are the words that users type.",
        "Keywords chosen by experts help readers.",
        "Keywords, titles, and abstracts help readers.",
        "Keywords in titles, abstracts, and captions were counted.",
        "Keywords describe topics, methods, data and results.",
        "Keyphrases provide a concise summary, support search, and help indexing.",
        "Index terms describe a document.",
        "Monkey words: ook, eek.",
    ],
)
def test_sentences_about_keywords_stay(text):
    assert strip_keyword_lines(text) == (text, 0)


def test_a_section_of_keywords_goes_and_a_section_about_them_stays():
    about = Section("3 Keywords", "We pick the words that are rare.")
    glued = Section("Keywords : heaps , stacks . 1 . INTRODUCTION", "Text.")
    document = Document("1", sections=(Section("Keywords", "heaps, stacks"), glued, about))
    stripped, removed = remove_keyword_line(document)
    assert stripped.sections == (Section("1 . INTRODUCTION", "Text."), about)
    assert removed == 2


@given(st.lists(st.sampled_from([*"., :;\n[]İé-", "Keywords", "index terms", "heap", "We are"])))
def test_only_removes(pieces):
    text = "".join(pieces)
    stripped, removed = strip_keyword_lines(text)
    letters = iter(text)
    assert all(letter in letters for letter in "".join(stripped.split()))
    assert (stripped == text) == (removed == 0)


def test_published_tags_are_cut_with_their_tokens():
    section = Section("", "Heaps rule. Keywords: heaps, stacks. Binary heaps too.", "BOOBBBIO")
    document = Document("1", sections=(section, Section("Keywords", "a, b. It is a", "BBOOB")))
    stripped, _ = remove_keyword_line(document)
    assert stripped.sections == (
        Section("", "Heaps rule. Binary heaps too.", "BOBIO"),
        Section("", "It is a", "OOB"),
    )
