"""Generated S2ORC and OAGKX files for the corpus benchmarks, with words as skewed as real ones."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

_VOCABULARY, _TOPICS, _TOPIC_WORDS = 300_000, 3_000, 60
_SHARDS = 8
# Of the papers: those with a record, and those whose title is that of another paper's record.
PARTNERED, _NAMESAKES = 0.3, 0.02


class Language:
    """Made-up words whose frequencies follow Zipf's law. Common words are short."""

    def __init__(self) -> None:
        self.random = random = np.random.default_rng(0)
        syllables = np.array(
            [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er")]
        )
        sizes = np.clip(np.log10(np.arange(_VOCABULARY) + 1).astype(int), 1, 4)
        drawn = syllables[random.integers(len(syllables), size=(_VOCABULARY, 4))].tolist()
        self._words = pa.array(
            ["".join(row[:size]) for row, size in zip(drawn, sizes, strict=True)]
        )
        weights = np.cumsum(1 / np.arange(1, _VOCABULARY + 1))
        self._bounds = weights / weights[-1]
        self._topics = 30 + self._ranks(_TOPICS * _TOPIC_WORDS) % (_VOCABULARY - 30)
        self._sentences = self.phrases(100_000, 15, 35)

    def _ranks(self, count: int) -> np.ndarray:
        return self._bounds.searchsorted(self.random.random(count))

    def phrases(self, count: int, fewest: int, most: int) -> pa.Array:
        """Half of a phrase's words come from its topic, so that rare words keep company."""
        sizes = self.random.integers(fewest, most + 1, count)
        ranks = self._ranks(sizes.sum())
        topics = np.repeat(self._ranks(count) % _TOPICS, sizes)
        topical = self._topics[
            topics * _TOPIC_WORDS + self.random.integers(_TOPIC_WORDS, size=len(ranks))
        ]
        ranks = np.where(self.random.random(len(ranks)) < 0.5, topical, ranks)
        return _joined(self._words.take(ranks), sizes, " ")

    def paragraphs(self, count: int, sentences: int) -> pa.Array:
        drawn = self.random.integers(len(self._sentences), size=count * sentences)
        return _joined(self._sentences.take(drawn), np.full(count, sentences), ". The ")


def _joined(pieces: pa.Array, sizes: np.ndarray, separator: str) -> pa.Array:
    offsets = pa.array(np.concatenate([[0], sizes.cumsum()]), pa.int32())
    return pc.binary_join(pa.ListArray.from_arrays(offsets, pieces), separator)


def _write_lines(path: Path, *pieces: str | pa.Array) -> None:
    lines = pc.binary_join_element_wise(*pieces, "\n", "")
    path.parent.mkdir(parents=True, exist_ok=True)
    content = lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]
    path.write_bytes(igzip.compress(content, 1) if path.suffix == ".gz" else content)


def write_join(folder: Path, papers: int) -> None:
    """Titles with abstracts, and twice as many records. A keyword names its record's paper."""
    language, size = Language(), papers // _SHARDS
    partnered, named = int(size * PARTNERED), int(size * (PARTNERED + _NAMESAKES))
    for shard in range(_SHARDS):
        ids = pa.array(np.arange(size) + shard * size).cast(pa.string())
        titles, abstracts = language.phrases(size, 5, 16), language.paragraphs(size, 5)
        shown = [_damaged(title, number) for number, title in enumerate(titles.to_pylist())]
        _write_lines(
            folder / f"s2orc/metadata_{shard}.jsonl.gz",
            *(
                '{"paper_id": "',
                ids,
                '", "title": "',
                pa.array(shown),
                '", "abstract": "',
                abstracts,
            ),
            '", "authors": [{"first": "A", "middle": [], "last": "Author"}], "year": 2010, '
            '"mag_field_of_study": ["Physics"], "has_pdf_parse": true}',
        )
        _write_lines(
            folder / f"s2orc/pdf_parses_{shard}.jsonl.gz",
            *('{"paper_id": "', ids, '", "body_text": [{"section": "", "text": "A body."}]}'),
        )
        titles = pa.concat_arrays([titles[:named], language.phrases(2 * size - named, 5, 16)])
        abstracts = pa.concat_arrays(
            [abstracts[:partnered], language.paragraphs(2 * size - partnered, 5)]
        )
        answers = pa.concat_arrays([ids[:partnered], pa.repeat("none", 2 * size - partnered)])
        _write_lines(
            folder / f"oagkx/part_0_{shard}.txt",
            *(
                '{"title": "',
                titles,
                '", "abstract": "',
                abstracts,
                '", "keywords": "paper ',
                answers,
            ),
            ' , second phrase , third phrase"}',
        )


def _damaged(title: str, number: int) -> str:
    at = number % len(title)
    faults = (
        title[:at] + title[at + 1 :],
        f"{title[:at]}x{title[at + 1 :]}",
        f"{title} (Extended Abstract)",
        f"{title} 1",
    )
    return faults[number % 16] if number % 16 < len(faults) else title.capitalize()


def write_parses(path: Path, papers: int) -> None:
    """A shard of S2ORC parses of the real size, about 50 kB each, with citations and references."""
    language = Language()
    spans = [
        {"start": 100 * n, "end": 100 * n + 3, "text": "[1]", "ref_id": f"BIBREF{n}"}
        for n in (1, 5)
    ]
    paragraphs = [
        json.dumps({"section": "Results", "text": text, "cite_spans": spans, "ref_spans": []})
        for text in language.paragraphs(20_000, 6).to_pylist()
    ]
    references = [
        json.dumps({"title": title, "authors": [], "year": 2000, "venue": "", "link": str(number)})
        for number, title in enumerate(language.phrases(20_000, 5, 16).to_pylist())
    ]
    with igzip.open(path, "wb", 2) as file:
        for number, drawn in enumerate(
            language.random.integers(20_000, size=(papers, 40)).tolist()
        ):
            body = ", ".join(paragraphs[at] for at in drawn)
            cited = ", ".join(f'"BIBREF{n}": {references[at]}' for n, at in enumerate(drawn))
            row = f'"paper_id": "{number}", "body_text": [{body}], "bib_entries": {{{cited}}}'
            file.write(f"{{{row}}}\n".encode())
