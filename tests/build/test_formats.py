import gzip
import json
import shutil
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ldkp.build.inputs import check_inputs
from ldkp.errors import LdkpError
from ldkp.readers.paper_files import paper_document
from ldkp.settings.root import Settings


def spans(text, *pieces, **attributes):
    found = [
        {"start": text.index(p), "end": text.index(p) + len(p), "attributes": attributes or None}
        for p in pieces
    ]
    return json.dumps(found)


def test_api_datasets_join_across_shards(site):
    prose, citing = site.prose, "Heaps were found by Smith et al. [1] long ago."
    old, new, papers, abstracts = [], [], [], []
    for id in (1, 2, 3, 4):
        title, paragraph = prose(f"title {id}", 4), f"{prose(id, 400)} {citing} More follows."
        text = f"{title} * ACME Press\n2 Methods\n{paragraph}\nFigure 2 :\nSmith"
        marks = {"paragraph": spans(text, paragraph), "figure": None}
        headers, mark = (
            spans(text, "Figure 2 :", "Methods", "Methods"),
            spans(text, "[1]", ref_id="b0"),
        )
        entries = spans(text, "Smith", id="b0", matched_paper_id=77)
        if id < 3:
            marks |= {"title": spans(text, f"{title} * ACME Press"), "sectionheader": headers}
            marks |= {"bibref": mark, "bibentry": entries}
            old.append({"corpusid": id, "content": {"text": text, "annotations": marks}})
        else:
            body = {
                "text": text,
                "annotations": marks | {"section_header": headers, "bib_ref": mark},
            }
            listed = {"text": text, "annotations": {"bib_entry": entries}}
            new.append(
                {
                    "title": title,
                    "corpusid": id,
                    "authors": ["V Two"],
                    "body": body,
                    "bibliography": listed,
                }
            )
        fields = [{"category": "Art", "source": source} for source in "ab"]
        about = {"year": 1999, "venue": "", "journal": {"name": "J"}, "s2fieldsofstudy": fields}
        papers.append({"corpusid": id, "title": title, "authors": [{"name": "A B"}], **about})
        abstracts.append({"corpusid": id, "abstract": prose(f"abstract {id}")})
        site.record(title, prose(f"abstract {id}"))
    citation = {"citingcorpusid": "9", "citedcorpusid": "1", "contexts": ["As [4] shows."]}
    unrelated = [{"citingcorpusid": 8, "citedcorpusid": None, "contexts": None}]
    files = [
        [*old, {"corpusid": 5, "content": {"text": None}}],
        new * 2,
        papers[:3],
        abstracts[::-1],
    ]
    for number, rows in enumerate([*files, [citation, *unrelated], [citation]]):
        site.save(f"papers/{number}.gz", rows)
    site.save("records/all.txt", site.records["training"])
    rows = site.build().rows()
    assert sorted(rows) == ["1", "2", "3", "4"]
    assert all(row["sections"] == ["title", "abstract", "methodology"] for row in rows.values())
    assert all(row["outbound_citations"] == ["77"] for row in rows.values())
    first = rows["1"]
    assert (first["year"], first["venue"], first["fields_of_study"]) == (1999, "J", ["Art"])
    assert (first["authors"], rows["4"]["authors"]) == (["A B"], ["V Two"])
    assert first["inbound_citations"] == ["9"]
    assert [tuple(context.values()) for context in first["citation_contexts"]] == [
        ("1", "77", citing),
        ("9", "1", "As [4] shows."),
    ]


def test_real_files_of_every_layout(site, shared):
    formats, papers = shared / "formats", site.folder / "papers"
    for name in ("s2orc-2020", "s2-api", "doc2json"):
        shutil.copytree(formats / name, papers / name)
    with gzip.open(formats / "s2-api/s2orc-sample.jsonl.gz") as lines:
        rows = list(map(json.loads, lines))
    singles = [*formats.glob("doc2json/*.json"), *formats.glob("s2-api/*.jsonl")]
    documents = [
        paper_document(row) for row in rows + [json.loads(p.read_bytes()) for p in singles]
    ]
    titles = {document.id: document.title for document in documents}
    with (formats / "s2orc-2020/metadata_sample.jsonl").open() as lines:
        parsed = {path.stem for path in formats.glob("s2orc-2020/*.json")}
        titles |= {
            r["paper_id"]: r["title"] for r in map(json.loads, lines) if r["paper_id"] in parsed
        }
    site.save(
        "records/mine.jsonl", [{"title": title, "keywords": "model"} for title in titles.values()]
    )
    built = site.build()
    assert {id for id, _ in built.matches().values()} == set(titles)
    assert len(titles) == 9
    assert built.output.counts["keyword_lines"] >= 2
    for row in built.rows().values():
        assert sum(map(len, row["sec_text"])) > 100
        assert row["authors"]
    assert sum(bool(row["citation_contexts"]) for row in built.rows().values()) >= 8


def test_many_doc2json_files_make_few_shards(site):
    for number in range(40):
        body = [{"text": site.prose(number, 300), "section": "Intro"}]
        listing = {"title": site.prose(-number - 1, 4), "year": "", "authors": []}
        nested = listing | {"header": {}, "abstract": "", "jats_parse": {"body_text": body}}
        flat = {"metadata": listing, "body_text": body}
        row = {"paper_id": f"p{number}"} | (nested if number % 2 else flat)
        site.save(f"papers/{number}.json", [json.dumps(row, indent=2).encode()])
        site.record(listing["title"], "")
    site.save("papers/README.txt", [b"Made by doc2json"])
    site.save("records/all.json", site.records["training"])
    assert len(site.build().rows()) == 40
    assert len(list(site.folder.glob("store/bodies/*/rows.parquet"))) == 1


@pytest.mark.parametrize("form", ["array", "csv", "parquet", "oagkx", "listed"])
def test_each_form_of_records_gives_the_same_keyphrases(site, form):
    site.pairs(3)
    rows, site.records = site.records["training"], {}
    site.write()
    folder = site.folder / "records"
    folder.mkdir()
    phrases = ["heap (binary)", "2,4-dichlorophenoxyacetic acid"]
    plain = [{"title": row["title"], "abstract": row["abstract"]} for row in rows]
    if form == "array":
        (folder / "a.json").write_text(
            json.dumps([row | {"keywords": phrases} for row in plain], indent=1)
        )
    elif form == "listed":
        site.save(
            "records/a.json", [row | {"keyphrases": phrases, "prmu": ["P", "U"]} for row in plain]
        )
    elif form == "csv":
        lines = [f'{row["title"]},"{"; ".join(phrases)}; 12-19"' for row in plain]
        (folder / "a.csv").write_text("\n".join(["My export", "Title,Author Keywords", *lines]))
    elif form == "parquet":
        table = pa.Table.from_pylist([row | {"keyphrases": phrases} for row in plain])
        pq.write_table(table, folder / "a.parquet")
    else:
        cell = "heap -lrb- binary -rrb- , 2 , 4-dichlorophenoxyacetic acid , 10.1000/1"
        with zipfile.ZipFile(folder / "oagkx.zip", "w") as archive:
            for number, row in enumerate(plain):
                archive.writestr(f"oagkx/part_0_{number}.txt", json.dumps(row | {"keywords": cell}))
    assert [row["abstractive_keyphrases"] for row in site.build().rows().values()] == [phrases] * 3


@pytest.mark.parametrize(
    ("papers", "keyphrases", "message"),
    [
        ("nowhere", "records", "no such file"),
        ("records", "records", "give them to --keyphrases"),
        ("papers", "papers/metadata_0.jsonl.gz", "give them to --papers"),
        ("papers/metadata_0.jsonl.gz", "records", "no full text"),
        ("papers/pdf_parses_0.jsonl.gz", "records", "Add the metadata"),
        ("2019.jsonl", "records", "2019 release"),
        ("papers", "midas.jsonl", "no separate title"),
        ("papers", "empty.jsonl", "no keyphrase record"),
    ],
)
def test_wrong_inputs_are_named(site, papers, keyphrases, message):
    site.pairs(2)
    site.write().save(
        "2019.jsonl", [{"paper_id": "1", "metadata": {}, "grobid_parse": {}, "latex_parse": None}]
    )
    site.save("midas.jsonl", [{"document": ["a"], "extractive_keyphrases": ["a"]}])
    site.save("empty.jsonl", [])
    with pytest.raises(LdkpError, match=message):
        check_inputs([str(site.folder / papers)], [str(site.folder / keyphrases)], Settings())
