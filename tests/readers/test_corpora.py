import gzip
import json
import pickle

import pytest

from ldkp.corpora import reading
from ldkp.corpora.finding import find_corpus, find_input, splits_of
from ldkp.documents import Document, Section
from ldkp.errors import LdkpError
from ldkp.readers import limits
from ldkp.stages.stage import digest

CARD = """---
configs:
- config_name: small
  data_files:
  - {split: train, path: [data/train-small-*]}
  - {split: test, path: data/test-*}
- config_name: large
  data_files:
  - {split: train, path: [data/train-small-*, data/train-large-*]}
  - {split: test, path: data/test-*}
---
"""


def rows(*ids):
    return [{"id": id, "text": f"Text {id}."} for id in ids]


def ids(read):
    return [document.id for document in read[0]]


def test_document_rows(save, corpus):
    row = {
        "id": 7,
        "title": "T",
        "abstract": None,
        "sections": [{"heading": "H", "text": "Cafe\u0301\r\nx"}],
        "keyphrase_stems": [["a", "b"], ["c"]],
        "fields_of_study": ["Biology"],
    }
    [document], _ = corpus(save("a.jsonl", [row]))
    stems = (("a", "b"), ("c",))
    assert document == Document("7", "T", "", (Section("H", "Café\nx"),), (), stems, ("Biology",))


def test_a_table_with_text_and_keyphrases(save, corpus):
    table = save("mine.csv", 'Doc ID;Full Text;Author Keywords\n01;One.;"a; b, c"\n02;Two.;d, e\n')
    documents, _ = corpus(table)
    assert [(each.id, each.text, each.keyphrases) for each in documents] == [
        ("01", "One.", ("a", "b, c")),
        ("02", "Two.", ("d, e",)),
    ]


def test_rows_without_ids_are_numbered_whatever_the_blank_lines(save, corpus):
    row = '{"title": "T", "abstract": "A", "keyword": "a;b"}\n\n'
    read = corpus(save("kp20k_testing.json.gz", gzip.compress(2 * row.encode())))
    assert ids(read) == ["kp20k_testing-1", "kp20k_testing-2"]
    assert read[0][0].keyphrases == ("a", "b")


def test_a_published_row_gets_its_title_first_and_keeps_its_tags(save, corpus):
    row = {
        "paper_id": 5,
        "sections": ["introduction", "title", "abstract"],
        "sec_text": [
            ["a", "", "b c"],
            ["Deep", "nets"],
            ["Nets.", "Keywords:", "x,", "y.", "We", "go."],
        ],
        "sec_bio_tags": [["O", "O", "B"], ["B", "I"], ["B", "O", "B", "B", "O", "B"]],
        "extractive_keyphrases": ["deep nets"],
        "abstractive_keyphrases": ["z"],
    }
    [document], counts = corpus(save("test.jsonl", [row]))
    assert (document.id, document.title, document.title_tags) == ("5", "Deep nets", "BI")
    assert (document.abstract, document.abstract_tags) == ("Nets. We go.", "BOB")
    assert document.sections == (Section("introduction", "a  b c", "OBI"),)
    assert document.keyphrases == ("deep nets", "z")
    assert counts == {"rows_in": 1, "keyword_lines_removed": 1}


def test_a_built_row_has_its_printed_headings(save, corpus):
    row = {
        "id": "1",
        "sections": ["title", "methodology", "title"],
        "headings": ["", "2. Our Approach", "Title"],
        "sec_text": [["T"], ["x"], ["y"]],
    }
    [document], _ = corpus(save("a.jsonl", [row]))
    assert document.text == "T\n\n2. Our Approach\n\nx\n\nTitle\n\ny"


def test_bracket_codes_are_undone(save, corpus):
    row = {"id": 1, "document": ["a", "-LRB-", "b", "-RRB-"], "doc_bio_tags": list("BOBO")}
    [document], _ = corpus(save("a.jsonl", [row]))
    assert document.sections == (Section("", "a ( b )", "BOBO"),)


def test_references_that_were_published_stemmed_are_not_stemmed_again(save, corpus):
    [document], _ = corpus(save("a.jsonl", [{"id": 1, "lvl-2": "x", "keyphrases": ["agre"]}]))
    assert (document.keyphrases, document.keyphrase_stems) == ((), (("agre",),))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rows("a", "b", "a"), r"line 3: the id 'a' is also that of .*line 1"),
        ([*rows("a"), {"text": "x"}], "line 2: the `id` is missing"),
        ([{"id": "a", "remarks": "x"}], "line 1: a document needs `text`"),
        ([{"id": "a", "text": {"en": "x"}}], "`text` must be text"),
        ([{"id": "a", "sections": [{"name": "x", "body": "y"}]}], "needs `heading` and `text`"),
        ([{"id": "a", "text": "x", "keyphrases": [["a"]]}], "a list of strings"),
        ([{"id": "a", "document": ["x"], "doc_bio_tags": ["B", "O"]}], "differ in number"),
        ([{"paper_id": "1", "title": "T", "has_pdf_parse": False}], "ldkp build"),
    ],
)
def test_bad_rows(save, corpus, content, message):
    with pytest.raises(LdkpError, match=message):
        corpus(save("a.jsonl", content))


def test_a_long_column_that_is_not_read_is_named(save, corpus, caplog):
    corpus(save("a.csv", "id,title,paper\n1,T," + "A sentence. " * 20))
    assert "the column `paper` is not read" in caplog.text


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt", "a.md"])
def test_a_document_past_the_limit_is_refused(save, corpus, monkeypatch, name):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 100)
    text = "word " * 30
    with pytest.raises(LdkpError, match="limit of 100 characters"):
        corpus(save(name, [{"text": text}] if name == "a.jsonl" else text))


def test_finding_a_corpus_reports_what_is_wrong(save, tmp_path):
    with pytest.raises(LdkpError, match="no such file"):
        find_corpus(str(tmp_path / "gone.jsonl"))
    with pytest.raises(LdkpError, match="Published corpora: ldkp3k"):
        find_corpus("ldkp4k")
    with pytest.raises(LdkpError, match="not a format that ldkp reads"):
        find_corpus(str(save("a.png", b"\x89PNG\r\n\x1a\n\0\0")))
    latin = str(save("a.csv", "id,text\n1,Café\n".encode("latin-1")))
    assert find_corpus(latin).name == find_corpus(latin, encoding="latin-1").name == "a"
    with pytest.raises(LdkpError, match="--encoding"):
        find_corpus(latin, encoding="utf-8")


def test_found_files_are_picklable_and_change_with_their_content(save):
    before = find_corpus(str(save("a.jsonl", rows("a"))))
    assert digest(pickle.loads(pickle.dumps(before))) == digest(before)
    assert digest(find_corpus(str(save("a.jsonl", rows("a", "b"))))) != digest(before)


def test_sizes_and_splits_of_a_built_folder(save, corpus):
    folder = save("built/README.md", CARD).parent
    for name in ("train-small-0", "train-large-0", "test-0"):
        save(f"built/data/{name}.jsonl", rows(name))
    save("built/review.csv", "title\nx\n")
    assert ids(corpus(folder)) == ids(corpus(folder / "small/test", "train")) == ["test-0"]
    assert ids(corpus(folder, "train")) == ["train-small-0", "train-large-0"]
    assert ids(corpus(folder / "small", "train")) == ["train-small-0"]
    assert (splits_of(str(folder)), splits_of(f"{folder}/train")) == (("train", "test"), ())
    with pytest.raises(LdkpError, match="its sizes are small, large"):
        corpus(folder / "medium")
    with pytest.raises(LdkpError, match="Its splits: train, test"):
        corpus(folder, "validation")
    save("built/statistics.json", '{"format": 2}')
    with pytest.raises(LdkpError, match="Upgrade ldkp"):
        corpus(folder)


def test_files_named_after_splits_are_kept_apart_except_for_extraction(save, corpus):
    folder = save("mine/papers_training.jsonl", rows("a")).parent
    save("mine/papers-test.jsonl", rows("b"))
    assert (ids(corpus(folder)), ids(corpus(folder, "train"))) == (["b"], ["a"])
    assert len(find_input(str(folder)).sources) == 2


def test_papers_named_like_splits_are_papers(save, corpus):
    folder = save("mine/test-driven.txt", "x").parent
    save("mine/train-delays.txt", "y")
    assert ids(corpus(folder)) == ["test-driven", "train-delays"]


@pytest.mark.parametrize("pool_bytes", [0, 1 << 30], ids=["pool", "alone"])
def test_one_bad_paper_of_a_folder_is_counted(save, corpus, caplog, monkeypatch, pool_bytes):
    monkeypatch.setattr(reading, "_POOL_BYTES", pool_bytes)
    names = [f"{number:02}" for number in range(50)]
    for name in names:
        save(f"papers/{name}.md", f"# {name}\n\nText.\n\nKeywords: a, b")
    save("papers/figure.png", b"\0")
    read = corpus(save("papers/00-bad.xml", "<article>").parent)
    assert ids(read) == names
    dropped = {"dropped/unreadable": 1, "dropped/other_format": 1}
    assert read[1] == {"rows_in": 50, "keyword_lines_removed": 50, **dropped}
    assert "00-bad.xml: not well-formed" in caplog.text


def test_one_bad_table_of_a_folder_is_an_error(save, corpus):
    save("tables/a.jsonl", rows("a"))
    with pytest.raises(LdkpError, match=r"b\.jsonl, line 1"):
        corpus(save("tables/b.jsonl", "{").parent)


@pytest.mark.parametrize(
    ("location", "size", "keyword_lines"),
    [("papers/nus-test.jsonl.gz", 209, 0), ("formats/kp20k", 2000, 0), ("formats/jats", 40, 0)],
)
def test_real_corpora(shared, corpus, location, size, keyword_lines):
    documents, counts = corpus(shared / location)
    assert (len(documents), counts["keyword_lines_removed"]) == (size, keyword_lines)
    assert sum(bool(document.keyphrases) for document in documents) > size / 2


def test_a_doc2json_paper(save, corpus):
    parse = {"body_text": [{"section": "Methods", "text": "Cores."}]}
    paper = {"paper_id": "N1", "title": "Soil", "abstract": "Wet.", "pdf_parse": parse}
    [document], _ = corpus(save("a.json", json.dumps(paper, indent=1)))
    assert (document.id, document.text) == ("N1", "Soil\n\nWet.\n\nMethods\n\nCores.")


def test_a_catalogues_export_keeps_its_titles_and_has_no_keyphrase_named_na(save, corpus):
    table = "Article Title,Summary,Keyphrase\nMoss,It grows.,moss; Na\nTides,They rise.,NA\n"
    assert corpus(save("a.csv", table))[0] == [
        Document("a-1", "Moss", "It grows.", keyphrases=("moss", "Na")),
        Document("a-2", "Tides", "They rise."),
    ]


def test_no_part_of_a_body_is_lost(save, corpus):
    nested = {"heading": "A", "text": "One.", "subsections": [{"heading": "B", "text": "Two."}]}
    rows = [{"text": "All of it.", "sections": ["A", "B"]}, {"sections": [nested]}]
    assert [document.sections for document in corpus(save("a.jsonl", rows))[0]] == [
        (Section("", "All of it."),),
        (Section("A", "One."), Section("B", "Two.")),
    ]


def test_what_python_cannot_parse_gets_a_message(save, corpus):
    with pytest.raises(LdkpError, match="line 1: not valid JSON"):
        corpus(save("a.json", f'[{{"id": {"9" * 5000}, "text": "a"}}]'))
    with pytest.raises(LdkpError, match="no such text encoding"):
        corpus(save("a.txt", "Moss"), encoding="idna")
