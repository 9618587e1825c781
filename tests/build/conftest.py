import gzip
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from ldkp.build.building import split_corpus, tag_corpus
from ldkp.build.inputs import check_inputs
from ldkp.build.mapping import map_corpus
from ldkp.settings.loading import profile_settings
from ldkp.stages.workspace import Workspace


def prose(seed, words=60):
    """Text that has nothing in common with that of another seed."""
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("bcdfgklmnoprtu", k=6)) for _ in range(words)) + "."


@dataclass
class Site:
    """A user's folder of S2ORC 2020 and KP20k files."""

    folder: Path
    metadata: list = field(default_factory=list)
    parses: list = field(default_factory=list)
    records: dict = field(default_factory=dict)
    prose = staticmethod(prose)

    def paper(self, id, title, abstract, body=None, **metadata):
        listed = {"paper_id": id, "title": title, "abstract": abstract, "has_pdf_parse": True}
        self.metadata.append(listed | metadata)
        text = [{"section": "1. INTRODUCTION", "text": body or prose(f"body {id}", 400)}]
        self.parses.append({"paper_id": id, "abstract": [], "body_text": text})

    def record(self, title, abstract, keyword="heap", split="training"):
        row = {"title": title, "abstract": abstract, "keyword": keyword}
        self.records.setdefault(split, []).append(row)

    def pairs(self, count, split="training"):
        for number in range(len(self.metadata), len(self.metadata) + count):
            title, abstract = prose(f"title {number}", 5), prose(number)
            self.paper(str(number), title, abstract)
            self.record(title, abstract, split=split)

    def write(self):
        files = {f"records/kp20k_{split}.json": rows for split, rows in self.records.items()}
        for shard in (0, 1):
            files[f"papers/metadata_{shard}.jsonl.gz"] = self.metadata[shard::2]
            files[f"papers/pdf_parses_{shard}.jsonl.gz"] = self.parses[shard::2]
        for name, rows in files.items():
            self.save(name, rows)
        return self

    def save(self, name, rows):
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows)
        content = b"".join(line + b"\n" for line in lines)
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    def build(self, profile="cpu", review=None, workspace=None, seed=0, **corpus):
        settings = profile_settings(profile, {"corpus": corpus, "seed": seed})
        workspace = workspace or Workspace(self.folder / "store", workers=1)
        inputs = check_inputs(
            [str(self.folder / "papers")], [str(self.folder / "records")], settings
        )
        mapped = map_corpus(inputs, settings, workspace, review)
        return Built(split_corpus(tag_corpus(mapped, settings, workspace), settings, workspace))


@dataclass
class Built:
    output: object

    def rows(self, files="*"):
        paths = sorted(self.output.path("data").glob(f"{files}-*.parquet"))
        return {row["id"]: row for path in paths for row in pq.ParquetFile(path).read().to_pylist()}

    def matches(self):
        rows = pq.ParquetFile(self.output.path("matches.parquet")).read().to_pylist()
        return {row["record_title"]: (row["paper_id"], row["rule"]) for row in rows}

    def dropped(self):
        counts = self.output.counts.items()
        return {name[8:]: count for name, count in counts if name.startswith("dropped/")}


@pytest.fixture
def site(tmp_path):
    # Quotes and brackets mean something to SQL and to globs.
    folder = tmp_path / "o'clock [x]"
    folder.mkdir()
    return Site(folder)
