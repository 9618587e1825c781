"""Reading each format beside a peer; PDFs against their JATS twins; `extract` and `score`.

python -m benchmarks.readers DATA [formats] [twins] [commands] [limits]
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import ldkp
from benchmarks.measure import best_seconds, run_command, save
from ldkp.text.words import phrase_key

LDKP = Path(sys.executable).with_name("ldkp")


def formats(data: Path, scratch: Path) -> dict[str, Any]:
    """Milliseconds a document. The peers only parse: they tidy nothing and find no section."""
    import pypdf
    import pypdfium2

    papers = data / "papers/krapivin-test.jsonl.gz"
    table, published = _other_forms(list(ldkp.read(papers)), scratch)
    pdfs = sorted((data / "formats/pdf").iterdir())
    twins = [_twin(data, path) for path in pdfs]
    peers = {
        "pdf": {
            "pypdf": lambda path: [page.extract_text() for page in pypdf.PdfReader(path).pages],
            "pdfium": lambda path: [
                page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)
            ],
        },
        "jats": {"elementtree": lambda path: "".join(ElementTree.parse(path).getroot().itertext())},
        "jsonl_gz": {"gzip_json": partial(_load_lines, gzip.open)},
        "ldkp_rows": {"json": partial(_load_lines, open)},
        "csv": {"csv": lambda path: sum(1 for _ in csv.DictReader(path.open(encoding="utf-8")))},
    }
    files = {
        "pdf": pdfs,
        "jats": twins,
        "jsonl_gz": [papers],
        "ldkp_rows": [published],
        "csv": [table],
    }
    figures = {}
    for form, paths in files.items():
        size = _read(paths)
        seconds = {"ldkp": best_seconds(partial(_read, paths))} | {
            name: best_seconds(partial(_each, peer, paths), 1 if name == "pypdf" else 3)
            for name, peer in peers[form].items()
        }
        figures[form] = {f"{name}_ms": 1000 * each / size for name, each in seconds.items()}
    return figures


def twins(data: Path, scratch: Path) -> dict[str, Any]:
    """The mean number of the top ten phrases that a PDF shares with its JATS twin."""

    def keys(path: Path, method: str) -> set[str]:
        [prediction] = ldkp.extract(path, method=method, top=10)
        return {phrase_key(keyphrase.phrase) for keyphrase in prediction.keyphrases}

    pdfs = sorted((data / "formats/pdf").iterdir())
    return {
        method: mean(len(keys(path, method) & keys(_twin(data, path), method)) for path in pdfs)
        for method in ("kpminer", "tfidf", "yake")
    }


def commands(data: Path, scratch: Path) -> dict[str, Any]:
    longest = data / "formats/pdf/PMC12103844.pdf"
    figures: dict[str, Any] = {
        f"cold_{path.suffix[1:]}_seconds": best_seconds(
            partial(run_command, [LDKP, "extract", path])
        )
        for path in (longest, _twin(data, longest))
    }
    for size in (148, 1480):
        corpus, predictions = scratch / f"{size}.jsonl", scratch / "predictions.jsonl"
        with gzip.open(data / "papers/krapivin-train.jsonl.gz") as lines:
            corpus.write_bytes(b"".join(islice(lines, size)))
        extract = run_command([LDKP, "extract", corpus, "--jsonl"])
        predictions.write_text(extract.stdout, encoding="utf-8")
        score = run_command([LDKP, "score", "--references", corpus, "--predictions", predictions])
        for name, usage in (("extract", extract), ("score", score)):
            figures[f"{name}_{size}"] = {"seconds": usage.seconds, "peak_mb": usage.peak_mb}
    return figures


def limits(data: Path, scratch: Path) -> dict[str, Any]:
    """Seconds until `ldkp extract` has refused a file that passes a limit."""
    files = {
        "blank_lines.jsonl.gz": gzip.compress(b"\n" * (1 << 20)) * 2048,
        "one_line.jsonl.gz": gzip.compress(b'{"text": "') + gzip.compress(b"x" * (1 << 20)) * 200,
        "long.txt": b"word after word\n" * 2_000_000,
        "deep.json": b"[" * 1_000_000,
        "deep.xml": b"<article>" + b"<p>" * 1_000_000,
    }
    figures = {}
    for name, content in files.items():
        (scratch / name).write_bytes(content)
        start = time.perf_counter()
        said = subprocess.run([LDKP, "extract", scratch / name], capture_output=True).stderr
        figures[name] = time.perf_counter() - start
        if b"limit" not in said and b"too deeply" not in said:
            raise AssertionError(said)
    return figures


def _twin(data: Path, pdf: Path) -> Path:
    return data / "formats/jats" / f"{pdf.stem}.xml"


def _read(paths: list[Path]) -> int:
    return sum(1 for _ in ldkp.read(paths, workers=1))


def _each(peer: Any, paths: list[Path]) -> None:
    for path in paths:
        peer(path)


def _load_lines(opener: Any, path: Path) -> None:
    with opener(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)


def _other_forms(documents: list[ldkp.Document], scratch: Path) -> tuple[Path, Path]:
    """The same papers as a CSV file, and in the published LDKP layout."""
    table, published = scratch / "papers.csv", scratch / "published.jsonl"
    with table.open("w", encoding="utf-8", newline="") as file:
        rows = ((each.id, each.text, ";".join(each.keyphrases)) for each in documents)
        csv.writer(file).writerows([("id", "text", "keyphrases"), *rows])
    with published.open("w", encoding="utf-8") as file:
        for document in documents:
            tokens = [section.text.split() for section in document.sections]
            row = {
                "id": document.id,
                "sections": [section.heading for section in document.sections],
                "sec_text": tokens,
                "sec_bio_tags": [["O"] * len(section) for section in tokens],
            }
            print(json.dumps(row), file=file)
    return table, published


def main() -> None:
    parts = {part.__name__: part for part in (formats, twins, commands, limits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        save(
            "readers",
            {name: parts[name](arguments.data, Path(scratch)) for name in arguments.parts},
        )


if __name__ == "__main__":
    main()
