import gzip
import json
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldkp.build.tagged import token_columns
from ldkp.build.tagging import tag, tag_document
from ldkp.documents import Document, Section
from ldkp.text.words import StemmedText, phrase_key


def paper(text, *keyphrases):
    return Document("1", sections=(Section("", text),), keyphrases=keyphrases)


@pytest.mark.parametrize(
    ("text", "keyphrases", "tags"),
    [
        ("(Neural Networks), again", ["neural network"], "BIO"),
        ("deep neural network or network", ["network", "deep neural network"], "BIIOB"),
        ("a b c d", ["a b", "b c d"], "OBII"),
        ("it is neural. Networks are", ["neural network"], "OOOOO"),
        ("it is neural . networks are", ["neural network"], "OOOOOO"),
        ("neural\n\nnetwork neural\nnetwork", ["neural network"], "OOBI"),
        ("E. coli in St. Louis", ["e coli", "St. Louis"], "BIOBI"),
        ("real-time and real time", ["real-time"], "BOBI"),
        ("real-time time time-out time", ["time"], "OBOB"),
        ("İ Poincaré\u00a0maps – possibilities", ["poincaré map", "possible"], "OBIOB"),
        ("heap heap heap", ["heap heap"], "BIO"),
    ],
)
def test_tags(text, keyphrases, tags):
    assert tag(paper(text, *keyphrases)).tags == (tags,)


def test_literal_tags_need_the_very_same_tokens():
    tagging = tag(paper("Heap heap heaps heap, merge sort", "heap", "merge sort", "Sort"), True)
    assert tagging.tags == ("OBOOBI",)
    assert tagging.present == {"heap", "merge sort"}


def test_published_tags_are_kept_only_if_literal():
    document = Document(
        "1", "A heap", sections=(Section("H", "a heap", "BO"),), keyphrases=("heap",)
    )
    assert tag_document(document, literal=True) == ["OB", "O", "BO"]
    assert tag_document(document) == ["OB", "O", "OB"]


def test_stemmed_references_are_tagged():
    document = Document("1", "Merged sorting", keyphrase_stems=(("x", "merg sort"),))
    assert tag_document(document) == ["BI"]


def test_the_gain_over_title_and_abstract():
    document = Document(
        "1", "Heaps", "Merge", (Section("", "sort stacks"),), ("heap", "stack", "merge sort")
    )
    tagging = tag(document)
    assert (tagging.present, tagging.present_in_front) == ({"heap", "stack"}, {"heap"})


def check_against_scorer(document):
    tagging, text = tag(document), StemmedText(document)
    keys = {phrase_key(phrase) for phrase in document.keyphrases}
    assert tagging.present == {p for p in document.keyphrases if phrase_key(p) in text}
    for (_, part), tags in zip(document.parts, tagging.tags, strict=True):
        spans = []
        for token, letter in zip(part.split(), tags, strict=True):
            if letter != "O":
                spans.append(token if letter == "B" else f"{spans.pop()} {token}")
        assert {phrase_key(span) for span in spans} <= keys


PIECES = [
    *" \n.-_(é\u0301İΣ中\u00a0\x1f",
    "  ",
    "hop",
    "hoping",
    "happy",
    "ability",
    "able",
    "e",
    "ies",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
phrases = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@settings(max_examples=400)
@given(texts, texts, texts, st.lists(phrases, max_size=5))
def test_present_agrees_with_the_scorer(title, heading, body, keyphrases):
    check_against_scorer(Document("1", title, "", (Section(heading, body),), tuple(keyphrases)))


def test_present_agrees_with_the_scorer_on_real_papers(shared):
    with gzip.open(shared / "papers/nus-test.jsonl.gz") as lines:
        for row in map(json.loads, islice(lines, 60)):
            sections = tuple(Section(**section) for section in row["sections"])
            check_against_scorer(
                Document("1", row["title"], "", sections, tuple(row["keyphrases"]))
            )
            words = sorted(set(sections[0].text.split()))
            check_against_scorer(Document("1", "", "", sections[:1], tuple(words)))


@given(
    st.lists(
        st.lists(st.text(" \n\x1c\x85\xa0\u2003\u3000\u200baé", max_size=6), max_size=3), min_size=1
    )
)
def test_token_columns_hold_what_split_gives(papers):
    documents = [
        Document("1", sections=tuple(Section("", text) for text in texts), keyphrases=("a",))
        for texts in papers
    ]
    columns = token_columns(documents, [tag(document) for document in documents])
    tokens = [[text.split() for text in texts if text] for texts in papers]
    assert columns["sec_text"].to_pylist() == tokens
    assert columns["sec_bio_tags"].to_pylist() == [
        [["B" if phrase_key(token) == "a" else "O" for token in section] for section in paper]
        for paper in tokens
    ]
