"""A small synthetic sample in the layouts of S2ORC 2020 and KP20k. No paper in it is real.

Sentences are filled in from lists, so the text is nonsense with the shape of a paper: keyphrases
come early and often, among look-alikes. Some papers have the faults that real downloads have.
"""

import gzip
import json
import re
from collections.abc import Iterable
from importlib.resources import files
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from ldkp.documents import Document

PAPERS = 84
_SHARDS, _FIRST_ID = 2, 900_000
_SPLITS = ("training",) * 5 + ("validation", "testing")
_LABEL = "Synthetic sample"
_SLOT = re.compile(r"\{(\w+)\}")
_HEADINGS = (
    ("1 Introduction", "I. INTRODUCTION"),
    ("2 Related Work", "Previous studies"),
    ("3 Materials and Methods", "III. PROPOSED APPROACH"),
    ("4 Experimental Results", "Results and discussion"),
    ("5 Conclusions", "Concluding remarks"),
)
_FAULTS = (
    "none", "keyword line", "capitals", "typo", "junk keyphrase", "footnote", "no abstract",
    "namesake", "suffix", "keyword line", "none",
)  # fmt: skip


def write_sample(folder: str | Path) -> None:
    """Write `s2orc/` and `kp20k/` under a folder. The bytes are always the same."""
    writer = _Writer()
    rows: dict[str, list[dict[str, Any]]] = {}

    def add_paper(number: int, paper: dict[str, Any]) -> None:
        metadata, parse = _s2orc_rows(str(_FIRST_ID + number), paper)
        shard = f"{number % _SHARDS}.jsonl.gz"
        rows.setdefault(f"s2orc/metadata/metadata_{shard}", []).append(metadata)
        rows.setdefault(f"s2orc/pdf_parses/pdf_parses_{shard}", []).append(parse)

    def add_record(split: str, paper: dict[str, Any]) -> None:
        record = {key: paper[key] for key in ("title", "abstract")}
        record["keyword"] = ";".join(paper["keyphrases"])
        rows.setdefault(f"kp20k/kp20k_{split}.json", []).append(record)

    for number in range(PAPERS):
        paper, fault = writer.paper(), _FAULTS[number % len(_FAULTS)]
        junk = ["1999:14:555-558"] * (fault == "junk keyphrase")
        add_record(
            _SPLITS[number % len(_SPLITS)], paper | {"keyphrases": paper["keyphrases"] + junk}
        )
        add_paper(number, paper | _damage(paper, fault))
        if fault == "namesake":
            add_paper(PAPERS + number, writer.paper() | {"title": paper["title"]})
    # Records that must stay unmatched: no partner, a short title, and the first part of a sequel.
    alone, short, first = writer.paper(), writer.paper(), writer.paper()
    short["title"] = "Open problems"
    for paper in (alone, short, first):
        add_record("training", paper)
    add_paper(2 * PAPERS, short)
    add_paper(2 * PAPERS + 1, writer.paper() | {"title": f"{first['title']}: Part II"})

    for name, lines in rows.items():
        path = Path(folder, name)
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def is_synthetic(papers: Iterable[Document]) -> bool:
    """Whether some papers are the sample's, by their first few, wherever they were copied to."""
    ids = {str(_FIRST_ID + number) for number in range(PAPERS)}
    first = list(islice(papers, 5))
    if not {paper.id for paper in first} <= ids:
        return False
    writer = _Writer()
    titles = {writer.paper()["title"] for _ in range(PAPERS + PAPERS // len(_FAULTS) + 1)}
    return any(paper.title in titles for paper in first)


def _damage(paper: dict[str, Any], fault: str) -> dict[str, Any]:
    title, middle = paper["title"], len(paper["title"]) // 2
    faults: dict[str, dict[str, Any]] = {
        "keyword line": {"keyword line": f"Keywords: {', '.join(paper['keyphrases'])}."},
        "capitals": {"title": title.upper()},
        "typo": {"title": title[:middle] + title[middle + 1 :]},
        "footnote": {"title": f"{title} 1"},
        "suffix": {"title": f"{title} (Extended Abstract)"},
        "no abstract": {"listed abstract": None},
    }
    return faults.get(fault, {})


def _s2orc_rows(id: str, paper: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    metadata = {
        "paper_id": id,
        "title": paper["title"],
        "authors": [{"first": "", "middle": [], "last": _LABEL, "suffix": ""}],
        "abstract": paper.get("listed abstract", paper["abstract"]),
        "year": 2000 + int(id) % 20,
        "venue": _LABEL,
        "mag_field_of_study": [paper["field"]],
        "outbound_citations": [],
        "inbound_citations": [],
        "has_pdf_parse": True,
        "has_pdf_parsed_body_text": True,
    }
    front = [("Abstract", paper[key]) for key in ("abstract", "keyword line") if key in paper]
    paragraphs = {
        key: [
            {"section": name, "text": text, "cite_spans": [], "ref_spans": []}
            for name, text in part
        ]
        for key, part in (("abstract", front), ("body_text", paper["sections"]))
    }
    return metadata, {
        "paper_id": id,
        "_pdf_hash": "",
        **paragraphs,
        "bib_entries": {},
        "ref_entries": {},
    }


class _Writer:
    def __init__(self) -> None:
        self._random = Random(2022)
        self._grammar = json.loads(files(__package__).joinpath("sample.json").read_bytes())

    def paper(self) -> dict[str, Any]:
        random = self._random
        field = random.choice(list(self._grammar["fields"]))
        vocabulary = self._grammar["fields"][field]
        kinds, things = (random.sample(words.split(), 10) for words in vocabulary)
        terms = [f"{a} {b}" for a, b in zip(kinds, things, strict=True)]
        terms[2] = terms[2].split()[1]
        terms[3] = f"{random.choice(self._grammar['words']['adjective'].split())} {terms[3]}"
        # The last term is never written, so some keyphrases are absent.
        keyphrases = [term for term in terms[:5] if term == terms[0] or random.random() < 0.85]
        keyphrases += terms[-1:] * (random.random() < 0.6)
        front = random.choices(terms[:6], (5, 4, 3, 2, 1, 2), k=30)
        body = random.choices(terms[:9], (6, 4, 4, 3, 3, 4, 3, 2, 2), k=120)
        title = self._fill(
            random.choice(self._grammar["titles"]), [terms[0], random.choice(terms[1:7])]
        )
        return {
            "field": field,
            "title": title,
            "abstract": self._paragraph(front, 5),
            "sections": [
                (random.choice(names), self._paragraph(body, random.randint(6, 10)))
                for names in _HEADINGS
            ],
            "keyphrases": keyphrases,
        }

    def _paragraph(self, terms: list[str], sentences: int) -> str:
        patterns = self._random.sample(self._grammar["sentences"], sentences)
        return " ".join(self._fill(pattern, terms) for pattern in patterns)

    def _fill(self, pattern: str, terms: list[str]) -> str:
        def word(slot: re.Match[str]) -> str:
            if slot[1] == "term":
                return terms.pop(0)
            if slot[1] == "number":
                return str(self._random.randint(2, 99))
            return self._random.choice(self._grammar["words"][slot[1]].split())

        text = _SLOT.sub(word, pattern)
        return text[0].upper() + text[1:]
