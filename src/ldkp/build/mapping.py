"""The map step. Titles are joined first, and only the candidates' bodies are decoded."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ldkp.build import catalogue, shards
from ldkp.build.inputs import Inputs
from ldkp.build.links import Part, write_index
from ldkp.build.matches import write_matches
from ldkp.build.review import read_decisions
from ldkp.readers.layouts import folder_splits
from ldkp.readers.paper_files import LAYOUTS
from ldkp.readers.papers import PaperRow
from ldkp.readers.semantic_scholar import Abstracts, Citations, Papers
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace

log = logging.getLogger(__name__)


def map_corpus(
    inputs: Inputs, settings: Settings, workspace: Workspace, review: str | None = None
) -> Output:
    """Join keyphrase records to papers. `review` is a review file with a user's decisions."""
    decisions = read_decisions(review)
    run = _Run(inputs, settings, workspace)
    records, entries = run.read_titles()
    sides = {"records": records, "entries": entries, "literal": run.literal}
    candidates = run.query("candidates", catalogue.write_candidates, **sides)
    wanted = Part.of(candidates, shards.WANTED)
    texts = [layout for layout in LAYOUTS.values() if layout.holds_texts]
    bodies = run.read(run.stages("bodies", shards.write_bodies, texts, wanted=wanted))
    citations = run.read(
        run.stages("citations", shards.write_citations, [Citations], wanted=wanted)
    )
    evidence = {"candidates": candidates, "bodies": bodies, "citations": citations}
    matches = run.query("matches", write_matches, **sides, **evidence, decisions=decisions)

    funnel = Counter(matches.counts)
    funnel["rows_in"] = int(sum(output.counts["rows_in"] for output in records))
    funnel["dropped/malformed"] = int(sum(o.counts.get("dropped/malformed", 0) for o in records))
    funnel["papers/full_texts"] = int(candidates.counts["papers"])
    if unused := sum(bool(row["decision"]) for row in decisions) - funnel["decisions"]:
        log.warning(
            f"{review}: {unused:,} decisions name no pair with similar titles, and do nothing"
        )
    links = {"matches": [matches.location], "bodies": [output.location for output in bodies]}
    flawed = [output for output in run.outputs if output.counts.get("dropped/malformed")]
    index = {
        "links": links,
        "funnel": dict(funnel),
        "flawed": flawed,
        "matching": settings.corpus.matching,
    }
    mapped = workspace.run(Stage("map", _write, index))
    if bad := mapped.counts.get("lines_set_aside"):
        first = shards.first_set_aside(mapped)
        log.warning(
            f"{bad:,} malformed lines are set aside in {shards.SET_ASIDE}. The first is "
            f"{first['file']}, line {first['line']}: {first['problem']}"
        )
    return mapped


class _Run:
    def __init__(self, inputs: Inputs, settings: Settings, workspace: Workspace) -> None:
        self._inputs, self._settings, self._workspace = inputs, settings, workspace
        self.literal = settings.corpus.matching == "equal"
        # Of every shard that was read.
        self.outputs: list[Output] = []

    def read_titles(self) -> tuple[list[Output], list[Output]]:
        """The records, and the entries of the papers that have a full text."""
        common = {"encoding": self._settings.encoding, "literal": self.literal}
        files = self._inputs.keyphrases
        stages = []
        for source, split in zip(files, folder_splits(files), strict=True):
            inputs = common | {"source": source, "split": split}
            stages.append(Stage("records", shards.write_records, inputs, label=source.name))
        listing = [layout for layout in LAYOUTS.values() if layout.lists_texts]
        read = self.read(stages + self._entry_stages(listing, None))
        records, entries = read[: len(stages)], read[len(stages) :]
        if any(shard.layout in (Papers, Abstracts) for shard in self._inputs.papers):
            listed = self.query("listed", catalogue.write_listed, entries=entries)
            wanted = Part.of(listed, shards.WANTED)
            papers = self.read(self._entry_stages([Papers], wanted))
            abstracts = self.read(self._entry_stages([Abstracts], wanted))
            sources = {"entries": entries, "papers": papers, "abstracts": abstracts}
            entries = [self.query("catalogue", catalogue.write_catalogue, **sources)]
        return records, entries

    def stages(
        self, name: str, write: Callable[..., Counts], layouts: list[type[PaperRow]], **inputs: Any
    ) -> list[Stage]:
        return [
            Stage(name, write, inputs | {"shard": shard}, label=shard.sources[0].name)
            for shard in self._inputs.papers
            if shard.layout in layouts
        ]

    def read(self, stages: list[Stage]) -> list[Output]:
        outputs = self._workspace.run_shards(stages)
        for output in outputs:
            shards.check_bad_lines(output, self._settings.corpus.max_bad_share)
        self.outputs += outputs
        return outputs

    def query(self, name: str, write: Callable[..., Counts], **inputs: Any) -> Output:
        memory = {"memory_gb": self._settings.memory_gb}
        return self._workspace.run(Stage(name, write, inputs, memory))

    def _entry_stages(self, layouts: list[type[PaperRow]], wanted: Part | None) -> list[Stage]:
        return self.stages(
            "titles", shards.write_entries, layouts, literal=self.literal, wanted=wanted
        )


def _write(
    folder: Path,
    links: dict[str, list[str]],
    funnel: dict[str, int],
    flawed: list[Output],
    matching: str,
) -> Counts:
    # A file that holds both titles and bodies is read twice.
    seen = set()
    with (folder / shards.SET_ASIDE).open("wb") as aside:
        for output in flawed:
            with output.path(shards.SET_ASIDE).open("rb") as lines:
                for line in lines:
                    if (place := hash(line)) not in seen:
                        seen.add(place)
                        aside.write(line)
    counts = funnel | {"lines_set_aside": len(seen)}
    shown = {name: value for name, value in counts.items() if value or name.startswith("rows_")}
    return write_index(folder, links, {"matching": matching}, shown)
