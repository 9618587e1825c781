import json
import os
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from threadpoolctl import threadpool_limits

import ldkp
from ldkp.corpora import gathering
from ldkp.corpora.finding import find_input
from ldkp.methods import prediction


@pytest.fixture
def folder(tmp_path, write_papers):
    """Three hundred papers, one a file."""
    (tmp_path / "in").mkdir()
    for line in Path(write_papers("all", range(300))).read_text().splitlines():
        paper = json.loads(line)
        (tmp_path / f"in/{paper['id']}.txt").write_text(paper["sections"][0]["text"])
    return tmp_path / "in"


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(gathering, "PIECE_BYTES", 120_000)
    monkeypatch.setattr(gathering, "SHARD_BYTES", 45_000)


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("name", ["0.txt", "p150.txt", "p151.txt"])
def test_one_added_changed_or_removed_file_costs_its_own_share(batch, folder, small_shares, name):
    assert batch(folder).redone == 300
    file = folder / name
    file.unlink() if "151" in name else file.write_text("Soil moisture limits crop yield.")
    again = batch(folder)
    assert 0 < again.reread < 60 and again.redone < 30
    assert again.rows == batch(folder, store="empty").rows
    assert batch(folder, force=True).redone == len(again.rows)


def test_a_row_added_to_a_table_costs_its_own_share(batch, write_papers, small_shares):
    batch(write_papers("table", range(1, 300)))
    assert 0 < batch(write_papers("table", range(300))).redone < 30


@pytest.mark.parametrize("method", ["yake", "kpminer"])
def test_the_store_stays_under_twice_the_compressed_text(batch, shared, tmp_path, method):
    papers = list(ldkp.read(shared / "papers/krapivin-validation.jsonl.gz", limit=62))
    for part in ("text", "abstract"):
        for start in range(3):
            rows = [{"id": each.id, "text": getattr(each, part)} for each in papers[start:][:60]]
            (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
            batch(tmp_path / "in.jsonl", method=method, store=part)
            text = zlib.compress("".join(row["text"] for row in rows).encode())
            assert size(tmp_path / part) < 2 * len(text)


def test_a_result_that_stays_in_the_store_is_never_superseded(batch, folder, tmp_path):
    batch(folder, out="")
    (folder / "p1.txt").unlink()
    batch(folder, out="")
    results = (tmp_path / "store").glob("predictions/*/predictions.jsonl")
    assert sorted(len(file.read_text().splitlines()) for file in results) == [299, 300]


def test_files_of_one_stem_go_by_their_paths(batch, tmp_path):
    names = ["PMC1/fulltext.txt", "PMC2/fulltext.md", "PMC2/fulltext.txt", "PMC2/notes.txt"]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in names:
            (file := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text("Soil moisture limits crop yield.")
            archive.write(file, name)
    ids, each = [*names[:3], "notes"], [tmp_path / "in" / name for name in names]
    assert batch(tmp_path / "in").ids == batch(*each).ids == ids
    assert [found.id for found in ldkp.extract(each)] == ids
    assert batch(tmp_path / "all.zip").ids == ["fulltext", *ids[1:]]


def test_a_repeated_id_is_refused_with_both_of_its_places(batch, write_papers, small_shares):
    files = [write_papers("a", range(40)), write_papers("b", range(39, 80))]
    with pytest.raises(ldkp.LdkpError, match=r"b.jsonl, line 1: the id 'p39' .*a.jsonl, line 40"):
        batch(*files)


def test_what_was_passed_over_is_named_by_every_run(batch, folder):
    (folder / "bad.pdf").write_bytes(b"%PDF-1.4 no more")
    (folder / "latin.txt").write_bytes("Café".encode("latin-1"))
    (folder / "slides.pptx").write_text("")
    first, second = batch(folder), batch(folder)
    assert (len(first.rows), second.redone, second.reread) == (300, 0, 0)
    assert first.left_out == second.left_out
    assert [Path(name.partition(":")[0]).name[:7] for name in first.left_out["input"]] == [
        "bad.pdf",
        "latin.t",
    ]
    assert first.left_out[None] == [str(folder / "slides.pptx")]


def test_a_limit_takes_the_first_documents(batch, folder):
    assert batch(folder, **{"limit.test": 3}).ids == batch(folder).ids[:3]


def test_a_folder_that_cannot_be_listed_is_unreadable_input(batch, folder, monkeypatch):
    for name in ("locked", "empty"):
        (folder / name).mkdir()
    scan = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    [named] = batch(folder).left_out["input"]
    assert str(folder / "locked") in named


def test_corpora_of_one_name_each_have_their_omissions(write_papers, tmp_path):
    for number, place in enumerate(("x", "y")):
        for split in ("train", "test"):
            (tmp_path / place / "papers" / split).mkdir(parents=True)
            write_papers(f"{place}/papers/{split}/a", [number + 2 * len(split)])
        (tmp_path / place / "papers/test/torn.pdf").write_bytes(b"%PDF-1.4")
        (tmp_path / place / "papers/test/notes.docx").touch()
    done = ldkp.benchmark([tmp_path / place / "papers" for place in "xy"], methods="yake")
    assert [(each.fault, each.count) for each in done.left_out] == [("input", 2), (None, 2)]


@pytest.mark.parametrize("good", [1, 2, 38, 150])
def test_the_rows_before_a_fault_are_kept(batch, tmp_path, good):
    rows = [json.dumps({"id": f"r{n}", "text": "Soil moisture."}) for n in range(good)]
    (tmp_path / "rows.jsonl").write_text("\n".join([*rows, '{"id": "x", broken', *rows[:1]]))
    done = batch(tmp_path / "rows.jsonl")
    assert len(done.rows) == good and f"line {good + 1}" in done.left_out["input"][0]


def test_an_interrupted_method_that_counts_goes_on_where_it_was(
    batch, folder, monkeypatch, tmp_path
):
    predict, calls = prediction.predict_one, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 280:
            raise KeyboardInterrupt
        return predict(*arguments)

    monkeypatch.setattr(prediction, "predict_one", interrupted)
    with pytest.raises(KeyboardInterrupt):
        batch(folder, method="kpminer")
    resumed = batch(folder, method="kpminer")
    assert len(calls) < 500 and not any((tmp_path / "store/scratch").iterdir())
    assert resumed.rows == batch(folder, method="kpminer", store="empty").rows


def test_the_rankers_scores_do_not_depend_on_the_threads_of_its_process(shared):
    """A lone shard runs in the main process, and others on a pool with fewer threads."""
    papers = list(ldkp.read(shared / "papers/krapivin-validation.jsonl.gz", limit=3))
    model, found = ldkp.train("ranker", "sample"), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(list(ldkp.extract(papers, model=model)))
    assert found[0] == found[1]


@pytest.mark.parametrize("mode", [0o644, 0o000])
def test_a_folder_that_is_out_of_reach_is_unreadable_input(mode):
    # Where another user can reach it, since root can read anything.
    with TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # noqa: PTH101
        (closed := Path(folder, "2024.01")).mkdir()
        for place in (closed, Path(folder)):
            (place / "a.txt").write_text("Moss grows.")
        find_input(folder)
        closed.chmod(mode)
        os.seteuid((user := os.geteuid()) or 65534)
        try:
            found = find_input(folder)
        finally:
            os.seteuid(user)
            closed.chmod(0o755)
    assert ([each.name for each in found.sources], found.other_files) == (["2024.01", "a.txt"], ())


def test_a_row_keeps_its_id_when_the_next_is_repaired(batch, tmp_path):
    for second in ("{broken", '{"text": "Ferns grow."}'):
        (tmp_path / "rows.jsonl").write_text(f'{{"text": "Moss grows."}}\n{second}\n')
        assert batch(str(tmp_path / "rows.jsonl"), method="yake").rows[0]["id"] == "rows-1"
