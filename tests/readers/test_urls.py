import gzip
import json
import os
import random
import ssl
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import ldkp
from ldkp.cli.main import main
from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError, can_pass
from ldkp.stages import find_sources
from tests.loopback import Files, answering, dead_address, ftp_server, http_server

KINDS = ["http", "ftp", "ftp without MLSD", "zip", "zip at http"]
WITH_FOLDERS = KINDS[1:]


@pytest.fixture
def url(request, tmp_path, monkeypatch):
    """Gives the URL of a path under the test's folder, as that folder now is."""
    kind = request.param
    monkeypatch.chdir(tmp_path)

    def zipped(name):
        with zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(
                set(Path().rglob("*")) - {Path("all.zip"), *Path().glob("store/**/*")}
            ):
                archive.write(path)
        # A web server gives times to the second.
        os.utime("all.zip", (0, zipfile.crc32(Path("all.zip").read_bytes()) >> 2))
        return f"zip://{name}::{f'http://{host}/' if 'http' in kind else ''}all.zip"

    scheme = "ftp" if "ftp" in kind else "http"
    with ftp_server(tmp_path, kind == "ftp") if "ftp" in kind else http_server(tmp_path) as host:
        yield zipped if "zip" in kind else lambda name: f"{scheme}://{host}/{name}"


def ids(location):
    return [paper.id for paper in ldkp.read(location)]


@pytest.mark.parametrize("url", KINDS, indirect=True)
def test_each_format_is_read(url, save, tmp_path):
    # More than the five megabytes that fsspec would fetch as one range.
    rows = [{"id": str(n), "text": random.Random(n).randbytes(1 << 20).hex()} for n in range(3)]
    save("large.jsonl", rows)
    save("small.jsonl.gz", gzip.compress(b'{"id": "g", "text": "Moss."}'))
    save("paper.txt", "Moss.")
    pyarrow.parquet.write_table(pyarrow.table({"id": ["q"], "text": ["Moss."]}), "rows.parquet")
    with zipfile.ZipFile(tmp_path / "inner.zip", "w") as archive:
        archive.writestr("a/one.txt", "Moss.")
        archive.writestr("b/one.txt", "Peat.")
    expected = {
        "large.jsonl": ["0", "1", "2"],
        "small.jsonl.gz": ["g"],
        "paper.txt": ["paper"],
        "rows.parquet": ["q"],
        "inner.zip": ["one", "b/one.txt"],
    }
    whole = url("NAME")
    assert {name: ids(whole.replace("NAME", name)) for name in expected} == expected


@pytest.mark.parametrize("url", WITH_FOLDERS, indirect=True)
def test_folders_globs_and_splits(url, save, corpus):
    for name in ("papers/a/full.txt", "papers/b/full.txt", "papers/.hidden.txt"):
        save(name, "Moss.")
    for split in ("train", "test"):
        save(f"corpus/{split}.jsonl", [{"id": split, "text": "Moss."}])
    assert ids(url("papers")) == ids(url("papers/[ab]/*.txt")) == ["a/full.txt", "b/full.txt"]
    assert [paper.id for paper in corpus(url("corpus"), "train")[0]] == ["train"]


@pytest.mark.parametrize("url", KINDS, indirect=True)
def test_a_file_is_read_again_only_once_it_changes(url, save, workspace):
    def read():
        prepared = prepare([url("papers.jsonl")], workspace)
        return prepared.name, [paper.id for paper in prepared], prepared.output.reused

    os.utime(save("papers.jsonl", [{"id": "a", "text": "Moss."}]), (1e9, 1e9))
    assert read() == ("papers", ["a"], False)
    save("other.txt", "Peat.")
    assert read() == ("papers", ["a"], True)
    os.utime(save("papers.jsonl", [{"id": "b", "text": "Moss."}]), (1e9, 1e9 + 1))
    assert read() == ("papers", ["b"], False)


def test_a_file_with_no_size_or_date_is_read_each_time(save, tmp_path):
    class Bare(Files):
        def send_header(self, name, value):
            if name not in ("Content-Length", "Last-Modified"):
                super().send_header(name, value)

    save("my paper.txt", "Moss.")
    with http_server(tmp_path, Bare) as host:
        location = f"http://{host}/my%20paper.txt?download=1"
        assert ids(location) == ["my paper"]
        assert len({find_sources([location])[0].fingerprint for _ in range(2)}) == 2


@pytest.mark.parametrize("url", KINDS, indirect=True)
def test_extract_score_match_and_train(url, write_papers, save, capsys):
    write_papers("papers", range(4))
    assert main(["extract", url("papers.jsonl"), "--method", "yake", "--jsonl"]) == 0
    save("predicted.jsonl", capsys.readouterr().out)
    scored = ["--predictions", url("predicted.jsonl"), "--references", url("papers.jsonl")]
    assert main(["score", *scored, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["documents"] == 4
    assert len(list(ldkp.match(url("papers.jsonl"), url("papers.jsonl")))) == 4
    assert ldkp.train("tfidf", url("papers.jsonl"), settings={"workers": 1}).method == "tfidf"


@pytest.mark.slow
@pytest.mark.parametrize("url", ["http", "ftp", "zip at http"], indirect=True)
def test_the_flows(url, write_papers, save, prefect_server, tmp_path_factory):
    rows = list(map(json.loads, Path(write_papers("papers", range(12))).read_text().splitlines()))
    save("metadata.jsonl", [{**row, "paper_id": row["id"], "has_pdf_parse": True} for row in rows])
    body = [[{"section": "Introduction", "text": row["sections"][0]["text"]}] for row in rows]
    save("parses.jsonl", [{"paper_id": f"p{n}", "body_text": text} for n, text in enumerate(body)])
    out, at = tmp_path_factory.mktemp("out"), url("NAME").replace
    papers, full = (
        at("NAME", "papers.jsonl"),
        [at("NAME", f"{n}.jsonl") for n in ("metadata", "parses")],
    )
    commands = {
        "predictions.jsonl": ["batch", papers, "--method", "yake"],
        "model.json": ["train", "--method", "tfidf", "--train", papers],
        "matches.parquet": ["build", "--papers", *full, "--keyphrases", papers],
    }
    for name, command in commands.items():
        assert main([*command, "--out", str(out / command[0])]) == 0
        assert (out / command[0] / name).exists()
    assert pyarrow.parquet.read_table(out / "build/matches.parquet").num_rows == 12


@pytest.mark.slow
def test_https_needs_a_trusted_certificate(save, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext"
    command = [*make.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    save("paper.txt", "Peat moss grows.")
    with http_server(tmp_path, tls=tls) as host:
        extract = ["-m", "ldkp", "extract", "--method", "yake", f"https://{host}/paper.txt"]
        refused, trusted = (
            subprocess.run([sys.executable, *extract], env=env, capture_output=True, text=True)
            for env in (os.environ, os.environ | {"SSL_CERT_FILE": str(tmp_path / "cert")})
        )
    assert refused.returncode == 1 and "SSL_CERT_FILE" in refused.stderr
    assert trusted.returncode == 0 and "moss" in trusted.stdout


class Cut(Files):
    def copyfile(self, source, target):
        target.write(source.read(5))


FAULTS = [
    ("http://{}/none.txt", http_server, "no such file", False),
    ("http://{}/", http_server, "a web page", False),
    ("http://me:hunter2@{}/a.txt?key=hunter2", lambda _: answering(403), "answers 403", False),
    ("http://{}/a.txt", lambda _: dead_address(), "does not answer", True),
    ("http://{}/a.txt", lambda folder: http_server(folder, Cut), "cut short", True),
    ("ftp://{}/none.txt", ftp_server, "no such file", False),
    ("ftp://{}/a.txt", lambda folder: ftp_server(folder, login=False), "530", False),
    ("ftp://{}/a.txt", lambda _: dead_address(), "does not answer", True),
    ("ftp://{}/a.txt", lambda folder: ftp_server(folder, cut=5), "cut short", True),
    ("zip://a.txt::none.zip", None, "none.zip: no such file", False),
    ("zip://a.txt::a.txt", None, "not a zip archive", False),
    ("zip://none.txt::a.zip", None, "no such file", False),
    ("zip://a.txt::.", None, "a folder", False),
    ("tar://a.txt::a.zip", None, "only zip://", False),
    ("gopher2://a.txt", None, "not known", False),
]


@pytest.mark.parametrize(("location", "server", "words", "passes"), FAULTS)
def test_a_fault_is_one_line(save, tmp_path, monkeypatch, location, server, words, passes):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(save("a.txt", "Peat moss grows."), "a.txt")
    with ExitStack() as stack, pytest.raises(LdkpError, match=words) as raised:
        ids(location.format(server and stack.enter_context(server(tmp_path))))
    assert "\n" not in str(raised.value) and "hunter2" not in str(raised.value)
    assert can_pass(raised.value) == passes
