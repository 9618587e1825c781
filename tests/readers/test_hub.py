import hashlib
import io
import json
import re
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ldkp.corpora.finding import find_corpus, splits_of
from ldkp.corpora.preparation import prepare
from ldkp.corpora.reading import read_documents
from ldkp.errors import LdkpError


def published(*ids):
    rows = (
        {"id": id, "sections": ["results", "title"], "sec_text": [["Body"], ["Title"]]}
        for id in ids
    )
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("any/name.jsonl", content)
    return archive.getvalue()


FILES = {
    "ldkp3k/data/test.jsonl": published("t1", "t2"),
    "ldkp3k/data/medium/train.jsonl": published("m", "m"),
    **{f"ldkp10k/data/train_large_{part}.jsonl.zip": zipped(published(part)) for part in range(5)},
    "nus/test.jsonl": b'{"paper_id": 3, "document": ["Some", "text"]}\n',
}
OLD, NEW = "a" * 40, "b" * 40
COMMITS = {OLD: FILES, NEW: {"ldkp3k/data/test.jsonl": published("t1", "t3")}}
BRANCHES = {"main": OLD, "v1": OLD}


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The files that a local hub has sent."""
    sent = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name, revision, path = re.match(
                r"/datasets/midas/(\w+)/resolve/(\w+)/(.*)", self.path
            ).groups()
            self.file, commit = f"{name}/{path}", BRANCHES.get(revision, revision)
            content = self.content = COMMITS.get(commit, {}).get(self.file, b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            if self.content:
                sent.append(self.file)
                self.wfile.write(self.content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield sent
        server.shutdown()


def test_only_the_split_asked_for_is_fetched_and_only_once(downloads, corpus):
    assert find_corpus("ldkp3k/small/test").name == "ldkp3k-small-test"
    assert downloads == []
    for name in ("ldkp3k/small/test", "ldkp3k", "midas/LDKP3K/large/test"):
        documents, _ = corpus(name)
        assert [(each.id, each.title) for each in documents] == [("t1", "Title"), ("t2", "Title")]
    assert downloads == ["ldkp3k/data/test.jsonl"]


def test_parts_are_fetched_as_they_are_needed(downloads):
    documents = read_documents(find_corpus("ldkp10k/large", "train"), Counter())
    assert (next(documents).id, len(downloads)) == ("0", 1)
    assert [document.id for document in documents] == ["1", "2", "3", "4"]


def test_repeated_ids_of_a_published_corpus_are_told_apart(downloads, corpus):
    documents, counts = corpus("ldkp3k/medium/train")
    assert [document.id for document in documents] == ["m", "m#2"]
    assert counts["repeated_ids_renamed"] == 1


def test_a_corpus_of_one_split_serves_any_purpose(downloads, corpus):
    assert corpus("nus", "train")[0][0].text == "Some text"


def test_a_local_file_wins_over_a_name(downloads, save, corpus):
    save("nus", [{"id": "mine", "text": "x"}])
    assert (corpus("nus")[0][0].id, downloads) == ("mine", [])


def test_a_failed_download_says_what_to_do(downloads, corpus):
    with pytest.raises(LdkpError, match=r"test\.jsonl .* midas/krapivin: .*HF_ENDPOINT"):
        corpus("krapivin")


def test_the_splits_on_offer():
    assert splits_of("ldkp10k/medium") == ("train", "validation", "test")
    assert splits_of("semeval2010") == ("train", "test")
    assert splits_of("semeval2010/train") == ()
    with pytest.raises(LdkpError, match="Its splits: test"):
        find_corpus("nus/train")
    with pytest.raises(LdkpError, match="has no sizes"):
        find_corpus("nus/small/test")


def test_a_corpus_follows_the_hub_and_records_its_commit(downloads, workspace, monkeypatch):
    def read(name):
        corpus = prepare([name], workspace)
        return [paper.id for paper in corpus], corpus.origin.revisions, corpus.output.reused

    old, new = ({"midas/ldkp3k": commit} for commit in (OLD, NEW))
    assert read("ldkp3k") == (["t1", "t2"], old, False)
    monkeypatch.setitem(BRANCHES, "main", NEW)
    assert read("ldkp3k") == (["t1", "t3"], new, False)
    assert read("ldkp3k@v1") == read(f"ldkp3k@{OLD}") == (["t1", "t2"], old, True)
    assert read("ldkp3k@v1/small/test")[:2] == (["t1", "t2"], old)
    with pytest.raises(LdkpError, match="Could not fetch"):
        read("ldkp3k@none")
