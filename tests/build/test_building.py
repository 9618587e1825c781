import csv
import json
import shutil
import subprocess
import sys
import time
from collections import Counter

import pytest

from ldkp.build.building import split_corpus, tag_corpus
from ldkp.build.inputs import check_inputs
from ldkp.build.links import read_links
from ldkp.build.mapping import map_corpus
from ldkp.build.sample import PAPERS, write_sample
from ldkp.corpora.finding import find_corpus
from ldkp.corpora.reading import read_documents
from ldkp.errors import LdkpError
from ldkp.settings.root import Settings
from ldkp.stages.workspace import Workspace
from ldkp.text.words import StemmedText, phrase_key


def build_sample(folder, workspace):
    settings = Settings()
    inputs = check_inputs([str(folder / "s2orc")], [str(folder / "kp20k")], settings)
    mapped = map_corpus(inputs, settings, workspace)
    return split_corpus(tag_corpus(mapped, settings, workspace), settings, workspace)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder, build_sample(folder, Workspace(folder / "store", workers=1))


def test_the_sample_opens_with_datasets_in_nested_sizes(sample, tmp_path):
    import datasets

    path = str(sample[1].path())
    sizes = [
        datasets.load_dataset(path, size, cache_dir=tmp_path)
        for size in ("small", "medium", "large")
    ]
    small, medium, large = (set(size["train"]["id"]) for size in sizes)
    assert small < medium < large
    held_out = [set(sizes[0][split]["id"]) for split in ("validation", "test")]
    assert [len(ids) for ids in (large, *held_out)] == [60, 12, 12]
    assert len(large.union(*held_out)) == PAPERS
    row = sizes[0]["test"][0]
    assert row["sections"][:3] == ["title", "abstract", "introduction"]
    assert list(map(len, row["sec_text"])) == list(map(len, row["sec_bio_tags"]))


def test_present_columns_agree_with_the_scorer_on_papers_read_back(sample):
    documents = list(read_documents(find_corpus(sample[1].location, "test"), Counter()))
    present = sum(phrase_key(p) in StemmedText(d) for d in documents for p in d.keyphrases)
    assert present / sum(len(d.keyphrases) for d in documents) == sample[1].counts["test/present"]
    assert not any("Keywords" in document.text for document in documents)


def test_the_card_accounts_for_every_record(sample):
    counts, card = sample[1].counts, sample[1].path("README.md").read_text()
    dropped = {name[8:]: count for name, count in counts.items() if name.startswith("dropped/")}
    assert dropped == {"no_paper": 1, "other_part": 1, "short_title": 1}
    assert counts["rows_in"] == PAPERS + 3
    assert counts["keyword_lines"] == 15
    assert all(f"`{reason}`" in card for reason in dropped)
    assert sample[1].path("fields-of-study.png").read_bytes().startswith(b"\x89PNG")


def test_workers_do_not_change_the_corpus(sample, tmp_path):
    assert (
        build_sample(sample[0], Workspace(tmp_path, workers=2)).fingerprint == sample[1].fingerprint
    )


def test_only_what_is_missing_or_changed_is_redone(site):
    def written():
        return {
            path.parent: path.stat().st_mtime_ns for path in site.folder.glob("store/*/*/.ldkp*")
        }

    def redone(**settings):
        before = written()
        site.build(**settings)
        return Counter(path.parent.name for path, _ in written().items() - before.items())

    site.pairs(8)
    first = site.write().build().output
    assert not redone(review=str(first.path("review.csv")))
    shutil.rmtree(next(path for path in written() if path.parent.name == "bodies"))
    assert redone() == {"bodies": 1}
    assert not redone(seed=1).keys() - {"places", "packing", "split"}
    assert not redone(tags="literal").keys() & {"records", "titles", "bodies", "matches"}


def test_a_step_asks_for_the_one_before_when_a_shard_is_gone(site, workspace):
    site.pairs(3)
    site.write()
    inputs = check_inputs([str(site.folder / "papers")], [str(site.folder / "records")], Settings())
    mapped = map_corpus(inputs, Settings(), workspace)
    with pytest.raises(LdkpError, match="not the output of the tag step"):
        split_corpus(mapped, Settings(), workspace)
    shutil.rmtree(read_links(mapped, "map")[0]["bodies"][0].path())
    with pytest.raises(LdkpError, match="Run the map step again"):
        tag_corpus(mapped, Settings(), workspace)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["candidates", "bodies", "packing"])
def test_a_killed_build_resumes_to_the_same_corpus(sample, tmp_path, stage):
    program = (
        "import sys, pathlib, runpy; tests = runpy.run_path(sys.argv[1]); "
        "tests['build_sample'](pathlib.Path(sys.argv[2]), tests['Workspace'](sys.argv[3], 1))"
    )
    with subprocess.Popen([sys.executable, "-c", program, __file__, sample[0], tmp_path]) as build:
        while not (tmp_path / stage).exists() and build.poll() is None:
            time.sleep(0.001)
        build.kill()
    assert not list(tmp_path.glob("split/*/README.md"))
    assert build_sample(sample[0], Workspace(tmp_path, 1)).fingerprint == sample[1].fingerprint


def test_conflicts_are_settled_by_text_and_never_guessed(site):
    site.pairs(3)
    prose = site.prose
    for id in ("right", "namesake"):
        site.paper(id, "One title for two", prose(id))
    site.record("One title for two", prose("right"))
    site.paper("stranger", "Alone under this title", prose("stranger"))
    site.record("Alone under this title", prose("somebody else"))
    site.paper("bare", "No abstract anywhere", None, prose("bare") + prose("more", 400))
    site.record("No abstract anywhere", prose("bare"))
    site.paper("parsed", "Abstract in the parse", None)
    site.parses[-1]["abstract"] = [{"text": prose("parsed")}, {"text": "Keywords: heap, stack."}]
    site.record("Abstract in the  PARSE", prose("parsed"))
    site.paper("sequel", "Sorting by hand, Part II", prose("series"))
    site.record("Sorting by hand, Part I", prose("series"))
    site.paper("textless", "Listed with no text", prose("textless"), has_pdf_parsed_body_text=False)
    site.record("Listed with no text", prose("textless"))
    site.paper("empty", "An empty parse here", prose("empty"), " ")
    site.record("An empty parse here", prose("empty"))
    built = site.write().build()
    assert list(built.matches().values())[3:] == [
        ("right", "exact_abstract"),
        ("bare", "exact_body"),
        ("parsed", "exact_abstract"),
    ]
    assert built.dropped() == {
        "other_abstract": 1,
        "ambiguous": 1,
        "no_paper": 1,
        "no_full_text": 1,
    }
    assert built.rows()["parsed"]["abstractive_keyphrases"] == ["heap"]

    paper = site.build("paper")
    assert paper.matches()["Alone under this title"] == ("stranger", "equal")
    assert "One title for two" not in paper.matches()


def test_review_decisions_are_applied_and_kept(site):
    def decide(built, decisions):
        with built.output.path("review.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        with review.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=";")
            writer.writeheader()
            writer.writerows(row | decisions.get(row["paper_id"], {}) for row in rows)
        return {row["paper_id"]: row for row in rows}

    review = site.folder / "review.csv"
    site.pairs(3)
    for id in ("a", "b"):
        site.paper(id, "=A title in conflict", site.prose(id))
    site.record("=A title in conflict", "")
    first = site.write().build()
    shown = decide(first, {"a": {"decision": "yes"}, "b": {"decision": "accept"}})
    assert (shown["a"]["reason"], shown["a"]["record_title"]) == (
        "conflict",
        "'=A title in conflict",
    )
    with pytest.raises(LdkpError, match="accepts two pairs"):
        site.build(review=str(review))
    decide(first, {"a": {"decision": "maybe"}})
    with pytest.raises(LdkpError, match="line 3: the decision 'maybe'"):
        site.build(review=str(review))

    decide(first, {"b": {"decision": " Accept", "note": "checked"}})
    second = site.build(review=str(review))
    assert second.matches()["=A title in conflict"] == ("b", "review")
    kept = decide(second, {})
    assert [(id, row["decision"], row["note"]) for id, row in kept.items()] == [
        ("b", "accept", "checked")
    ]
    assert site.build(review=str(review)).output.fingerprint == second.output.fingerprint

    review.write_text(f"decision,record_title,paper_id\nreject,{site.metadata[0]['title']},0\n")
    site.pairs(1)
    assert site.write().build(review=str(review)).dropped()["review"] == 1


def test_a_review_file_survives_being_written_again(site):
    site.pairs(3)
    site.paper("x", "-Omics of old walls", site.prose("x"))
    site.record("-Omics of old walls", site.prose("x"))
    site.paper("a", "A title in conflict", site.prose("a"))
    site.paper("b", "A title in conflict", site.prose("b"))
    site.record("A title in conflict", "")
    header, one, other = site.write().build().output.path("review.csv").read_text().splitlines()
    review = site.folder / "review.csv"
    review.write_text(f"{header}\n{one}ask Ann\n{other}\nreject,,,-Omics of old walls,,x\n")
    for _ in range(2):
        built = site.build(review=str(review))
        assert built.dropped() == {"ambiguous": 1, "review": 1}
        review.write_text(built.output.path("review.csv").read_text())
        assert review.read_text().count("ask Ann") == 1
        assert len(review.read_text().splitlines()) == 4


def test_folders_name_the_splits_of_their_records(site):
    site.pairs(8, "all")
    rows = site.records.pop("all")
    (site.folder / "records").mkdir()
    site.save("records/train/part.jsonl", rows[:5])
    site.save("records/test/part.jsonl", rows[5:])
    assert set(site.write().build().rows("test")) == {"5", "6", "7"}


def test_records_of_an_unknown_split_are_not_trained_on(site):
    site.pairs(8, "all")
    for number, row in enumerate(site.records["all"]):
        row["split"] = "holdout" if number > 4 else "train"
    with pytest.raises(LdkpError, match="line 6: `split` must be train, validation or test"):
        site.write().build()


def test_no_paper_is_in_two_splits(site):
    site.pairs(6)
    text = site.prose("twice", 400)
    for id, title, split in (
        ("1a", "A first spelling", "training"),
        ("1b", "Quite another name", "test"),
    ):
        site.paper(id, title, site.prose(id), text)
        site.record(title, site.prose(id), split=split)
    for id, split in (("2a", "training"), ("2b", "test")):
        site.paper(id, "Two versions of one paper", site.prose(id))
        site.record("Two versions of one paper", site.prose(id), split=split)
    site.record(site.metadata[0]["title"].upper(), site.prose(0), split="test")
    built = site.write().build()
    assert set(built.rows("test")) == {"0", "1b", "2b"}
    assert not {"0", "1a", "2a"} & {*built.rows("train"), *built.rows("validation")}
    assert built.dropped() == {"repeated_record": 1, "repeated_paper": 1, "title_in_other_split": 1}


@pytest.mark.parametrize(
    "named", [{"all": 3}, {"test": 3}, {"training": 1, "test": 2}, {"validation": 1, "test": 2}]
)
def test_no_split_is_empty(site, named):
    for split, count in named.items():
        site.pairs(count, split)
    built = site.write().build()
    assert [len(built.rows(files)) for files in ("train-small", "validation", "test")] == [1, 1, 1]


def test_sizes_and_seed(site):
    site.pairs(30, "all")
    built = site.write().build(small=2, medium=5, test=7, validation=4)
    sizes = [
        len(built.rows(f))
        for f in ("train-small", "train-medium", "train-large", "validation", "test")
    ]
    assert sizes == [2, 3, 14, 4, 7]
    assert site.build(seed=1, test=7).rows("test").keys() != built.rows("test").keys()
    with pytest.raises(LdkpError, match="leaves no training paper"):
        site.build(test=29)


def test_too_few_matches_say_why(site):
    site.pairs(2)
    site.record("Short title", "")
    with pytest.raises(LdkpError, match=r"2 of 3 records .* short_title: 1"):
        site.write().build()


def test_training_papers_of_an_excluded_corpus_go(site):
    site.pairs(5)
    site.pairs(1, "validation")
    site.pairs(1, "test")
    untitled = {"id": "x", "text": site.prose("body 2", 400).upper(), "keyphrases": ["x"]}
    benchmark = site.write().save("benchmark.jsonl", [untitled])
    built = site.build(exclude=[str(benchmark)])
    assert set(built.rows("train")) == {"0", "1", "3", "4"}
    assert built.dropped() == {"excluded": 1}


def test_malformed_lines_are_set_aside(site):
    site.pairs(12)
    site.parses[4]["body_text"][0]["text"] += " \ud835 heap"
    site.parses.insert(2, b'{"paper_id": "999", "body_text": [{"te')
    site.metadata.append({"paper_id": "13", "title": ["not", "text"]})
    site.records["training"][:0] = [b"\xff\xfe nonsense", b""]
    built = site.write().build()
    lines = map(json.loads, built.output.path("set-aside.jsonl").read_text().splitlines())
    assert {(line["file"].rsplit("/")[-1], line["line"]) for line in lines} == {
        ("kp20k_training.json", 1),
        ("metadata_0.jsonl.gz", 7),
        ("pdf_parses_0.jsonl.gz", 2),
    }
    assert (len(built.rows()), built.dropped()) == (12, {"malformed": 1})
    assert built.rows()["4"]["sec_text"][2][-2:] == ["\ufffd", "heap"]
    with pytest.raises(LdkpError, match="1 of 13 lines are malformed"):
        site.build(max_bad_share=0)


@pytest.mark.parametrize("name", ["papers/pdf_parses_1.jsonl.gz", "records/kp20k_training.json"])
def test_a_truncated_shard_fails_the_build(site, name):
    site.pairs(30)
    path = site.write().folder / name
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(LdkpError, match=f"{path.name}.*truncated"):
        site.build()


def test_many_bad_lines_fail_the_build(site):
    site.pairs(20)
    site.parses += [b"garbage"] * 8
    with pytest.raises(LdkpError, match=r"pdf_parses_0.* 4 of 14 lines are malformed"):
        site.write().build()


@pytest.mark.parametrize("records", ["kp20k", "oagkx"])
def test_real_papers_are_matched(shared, workspace, records):
    import pyarrow.parquet as pq

    inputs = check_inputs(
        [str(shared / "join/s2orc")], [str(shared / "join" / records)], Settings()
    )
    matches = read_links(map_corpus(inputs, Settings(), workspace), "map")[0]["matches"][0]
    found = {
        (m["record_title"], m["paper_id"])
        for m in pq.read_table(matches.path("matches.parquet")).to_pylist()
    }
    with (shared / "join/answers.csv").open(encoding="utf-8") as file:
        true = {
            (row[f"{records}_title"], row["paper_id"])
            for row in csv.DictReader(file)
            if row["paper_id"]
        }
    assert found <= true
    assert len(found) >= 0.99 * len(true)


def test_a_keyphrase_that_only_a_heading_holds_is_in_the_text(site):
    site.pairs(3)
    site.parses[0]["body_text"].append({"section": "2 Binary Heaps", "text": "They are fast."})
    row = site.write().build().rows()["0"]
    assert (row["sections"][-1], row["extractive_keyphrases"]) == ("binary heaps", ["heap"])
    assert "".join(row["sec_bio_tags"][-1]) == "OOBOOO"
