from collections import Counter

import numpy as np
import pytest

from ldkp.corpora.finding import find_corpus
from ldkp.corpora.fingerprints import Fingerprints
from ldkp.corpora.reading import read_documents
from ldkp.documents import Document, Section
from ldkp.errors import LdkpError


def untitled(text):
    return Document("x", sections=(Section("", text),))


def test_a_paper_is_found_in_any_form(site, tmp_path):
    abstract, body = site.prose(1, 150), site.prose(2, 2000)
    paper = Document("1", "Sorting by hand, Part I", abstract, (Section("", body),))
    forms = [
        paper,
        untitled(f"Sorting by hand A. Author, A University {abstract} {body}"),
        untitled(f"-LRB- {abstract} {body}".upper().replace("TU", "T- U")),
        Document("2", "A new name for it", abstract),
    ]
    for form in forms:
        Fingerprints.union([Fingerprints.of([]), Fingerprints.of([form])]).save(tmp_path / "f")
        assert all(map(Fingerprints.load(tmp_path / "f").holds, forms))
    assert Fingerprints.of([paper]).holds(Document("3", "SORTING BY HAND -- part i"))


def test_distinct_papers_do_not_collide(site):
    licence, shared_abstract = site.prose("licence", 120), site.prose("series", 100)

    def paper(title, abstract):
        return Document(title, title, abstract, (Section("", licence + site.prose(title, 1500)),))

    first = [paper("Sorting by hand I", shared_abstract), paper("Editorial", ""), Document("0")]
    second = [paper("Sorting by hand II", shared_abstract), paper("Editorial.", ""), Document("1")]
    assert not any(map(Fingerprints.of(first).holds, second))
    assert not len(Fingerprints.of(first + second).same_texts())
    assert set(map(tuple, Fingerprints.of(first + first[:1]).same_texts().tolist())) == {(0, 3)}


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "later.npz", format=2)
    (tmp_path / "text").write_text("text")
    for name, message in (("later.npz", "Upgrade"), ("text", "does not hold fingerprints")):
        with pytest.raises(LdkpError, match=message):
            Fingerprints.load(tmp_path / name)


def test_the_known_overlaps_of_real_corpora(shared):
    def read(name):
        return list(read_documents(find_corpus(str(shared / name)), Counter()))

    nus, records = read("papers/nus-test.jsonl.gz"), read("formats/kp20k/kp20k_valid2k.jsonl")
    for name, papers, expected in (
        ("semeval2010-train", nus, 14),
        ("krapivin-test", nus + records, 2),
    ):
        known = Fingerprints.of(untitled(paper.text) for paper in read(f"papers/{name}.jsonl.gz"))
        assert sum(map(known.holds, papers)) == expected


def test_papers_written_from_a_template_are_distinct(site):
    template = site.prose("template", 300)
    papers = [
        Document(str(n), site.prose(-n, 4), "", (Section("", template + site.prose(n, 100)),))
        for n in range(1, 8)
    ]
    known = Fingerprints.of(papers[1:])
    assert not known.holds(papers[0])
    assert known.holds(untitled(papers[1].sections[0].text))
    for paper in papers:
        site.paper(paper.id, paper.title, "", paper.sections[0].text)
        site.record(paper.title, "")
    assert len(site.write().build().rows()) == len(papers)
