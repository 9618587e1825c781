"""The stated limits, at their real values, in a process whose memory and time are capped."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from ldkp.cli.main import main
from ldkp.errors import LdkpError
from ldkp.readers import json_rows, limits
from ldkp.readers.rows import read_rows

PROGRAM = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import ldkp

def said(path):
    try:
        return f"read {len(list(ldkp.read(path, workers=1)))}"
    except ldkp.LdkpError as error:
        return str(error)

print(json.dumps([said(path) for path in sys.argv[1:]]))
"""


def packed(opening, unit, megabytes, closing=b""):
    middle = gzip.compress(unit * ((1 << 20) // len(unit))) * megabytes
    return gzip.compress(opening) + middle + gzip.compress(closing)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_input_past_a_limit_is_refused_under_a_cap(save):
    # One character beyond the basic plane makes Python store four bytes for each.
    wide = '{"text": "😀'.encode()
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    files = {
        "blank.jsonl.gz": (packed(b"", b"\n", 4096), "expands past the limit"),
        "line.jsonl.gz": (packed(wide, b"x", 200), "line is longer than the limit"),
        "element.json.gz": (packed(b"[" + wide, b"x", 200), "128 MB"),
        "within.jsonl.gz": (packed(wide, b"x", 120, b'"}'), "line 1: too large for the memory"),
        "tokens.jsonl.gz": (packed(b'{"document": [', b'"word",', 40, b'"a"]}'), "one document"),
        "row.csv.gz": (packed(b"id,text\n1,", b"x", 120), "20,000,000 characters"),
        "large.pdf.gz": (gzip.compress(os.urandom(3 << 20)) + packed(b"", b"x", 520), "512 MB"),
        "prose.xml.gz": (packed(b"<TEI><p>", b"word ", 60, b"</p></TEI>"), "longer than the limit"),
        "many.xml.gz": (packed(b"<article>", b'<p a="b">word</p>', 40), "more elements"),
        "cell.csv.gz": (packed(b'id,text\n1,"', b"word " * 20 + b"\n", 30), "cell is too long"),
        "long.txt.gz": (packed(b"", b"word " * 20 + b"\n", 200), "characters for one document"),
        "short_lines.txt.gz": (packed(b"", b"a\n", 200), "characters for one document"),
        "large.xml.gz": (packed(b"<article>", b"x", 200), "limit of 64 MB"),
        "deep.xml": ("<article>" + "<p>" * 100_000, "limit of 200 levels"),
        "entities.xml": (f"<!DOCTYPE a [{entities}]><article>&e12;</article>", "never expanded"),
        "deep.json": ("[" * 1_000_000, "nested too deeply"),
        "book.txt": ("A line of a very long book.\n" * 500_000, "read 1"),
    }
    paths = [save(name, content) for name, (content, _) in files.items()]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *paths], capture_output=True, env=os.environ | threads
    )
    assert done.returncode == 0, done.stderr.decode()
    for (_, expected), said in zip(files.values(), json.loads(done.stdout), strict=True):
        assert expected in said


def test_a_lone_file_is_refused_in_one_line(save, capsys):
    assert main(["extract", str(save("deep.json", "[" * 100_000))]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "deep.json, line 1" in line


def test_a_long_line_is_kept_from_orjson(monkeypatch):
    monkeypatch.setattr(json_rows, "orjson", None)
    text = "x" * limits.DOCUMENT_CHARACTERS
    assert json_rows.parse_json(f'["{text}", "\\ud835"]') == [text, "\ufffd"]


def test_a_file_that_expands_only_later_is_not_parsed_up_to_the_limit(source):
    row = b'{"text": "' + b"x" * 1012 + b'"}\n'
    late = source(
        "late.jsonl.gz", packed(b'{"a": "%s"}\n' % os.urandom(99_999).hex().encode(), row, 900)
    )
    read = []
    with pytest.raises(LdkpError, match="expands past"):
        read.extend(row.line for row in read_rows(late))
    assert len(read) < 20_000
