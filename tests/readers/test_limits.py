"""The stated limits, at their real values, in a process whose memory and time are capped."""

import gzip
import json
import os
import subprocess
import sys

import pytest

PROGRAM = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1536 << 20, 1536 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import ldkp

def said(path):
    try:
        return f"read {len(list(ldkp.read(path, workers=1)))}"
    except ldkp.LdkpError as error:
        return str(error)

print(json.dumps([said(path) for path in sys.argv[1:]]))
"""


def packed(opening, unit, megabytes):
    return gzip.compress(opening) + gzip.compress(unit * ((1 << 20) // len(unit))) * megabytes


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_input_past_a_limit_is_refused_under_a_cap(save):
    # One character beyond the basic plane makes Python store four bytes for each.
    wide = '{"text": "😀'.encode()
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    files = {
        "blank.jsonl.gz": (packed(b"", b"\n", 4096), "expands past the limit"),
        "line.jsonl.gz": (packed(wide, b"x", 200), "line is longer than the limit"),
        "element.json.gz": (packed(b"[" + wide, b"x", 200), "line is longer than the limit"),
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
