"""The two steps that follow the map: tag and split. Each is sharded, and resumes."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ldkp.build import splits
from ldkp.build.card import write_corpus
from ldkp.build.links import Part, read_links, write_index
from ldkp.build.matches import MATCHES, citations_file, matched_file
from ldkp.build.review import REVIEW
from ldkp.build.shards import SET_ASIDE
from ldkp.build.tagged import write_tagged
from ldkp.corpora.overlap import fingerprints
from ldkp.corpora.preparation import prepare
from ldkp.errors import LdkpError
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace


def tag_corpus(mapped: Output, settings: Settings, workspace: Workspace) -> Output:
    """Clean the matched papers and their keyphrases, and tag them."""
    links, recipe = read_links(mapped, "map")
    parts = Part.all_of(links["matches"][0])
    stages = []
    for number, bodies in enumerate(links["bodies"]):
        inputs = {
            "bodies": bodies,
            "matched": parts[matched_file(number)],
            "citations": parts.get(citations_file(number)),
            "literal": settings.corpus.tags == "literal",
        }
        stages.append(Stage("tagging", write_tagged, inputs, label=str(number)))
    shards = workspace.run_shards(stages)
    index = {
        "links": {
            "mapped": [mapped.location],
            "matches": [links["matches"][0].location],
            "shards": [shard.location for shard in shards],
        },
        "recipe": recipe | {"tags": settings.corpus.tags},
        "funnel": _carried(mapped.counts, shards),
    }
    return workspace.run(Stage("tag", write_index, index))


def split_corpus(tagged: Output, settings: Settings, workspace: Workspace) -> Output:
    """Divide the tagged papers into splits and sizes. The output is the built corpus."""
    links, recipe = read_links(tagged, "tag")
    shards, matches = links["shards"], Part.all_of(links["matches"][0])
    if tagged.counts["rows_out"] < 3:
        raise _too_few(tagged.counts, matches[REVIEW])
    sizes = settings.corpus.model_dump(include={"small", "medium", "validation", "test"})
    excluded, names = _excluded(shards, settings, workspace)
    inputs = {"shards": shards, "excluded": excluded, "sizes": sizes, "seed": settings.seed}
    placed = workspace.run(Stage("places", splits.write_places, inputs))

    ends = np.cumsum([int(shard.counts["rows_out"]) for shard in shards])
    by_shard = np.split(np.load(placed.path(splits.PLACES)), ends)
    stages = []
    for number, (shard, places) in enumerate(zip(shards, by_shard, strict=False)):
        digits = "".join(str(place) if place >= 0 else "-" for place in places.tolist())
        inputs = {"shard": shard, "places": digits}
        stages.append(Stage("packing", splits.write_packed, inputs, label=str(number)))
    corpus = {
        "shards": shards,
        "packed": workspace.run_shards(stages),
        "placed": placed,
        "copied": [matches[MATCHES], matches[REVIEW], Part.of(links["mapped"][0], SET_ASIDE)],
        "funnel": _carried(tagged.counts, [placed]),
        "recipe": recipe | sizes | {"seed": settings.seed, "exclude": ", ".join(names) or None},
    }
    return workspace.run(Stage("split", write_corpus, corpus))


def _excluded(
    shards: list[Output], settings: Settings, workspace: Workspace
) -> tuple[list[Output], list[str]]:
    """For each shard, which of its papers the excluded corpora hold; and those corpora's names."""
    corpora = [
        prepare([corpus], workspace, encoding=settings.encoding)
        for corpus in settings.corpus.exclude
    ]
    others = [fingerprints(corpus, workspace) for corpus in corpora]
    stages = []
    for number, shard in enumerate(shards if others else ()):
        inputs = {"shard": shard, "others": others}
        stages.append(Stage("excluding", splits.write_excluded, inputs, label=str(number)))
    return workspace.run_shards(stages), [corpus.name for corpus in corpora]


def _carried(funnel: Counts, outputs: Iterable[Output]) -> dict[str, float]:
    """The funnel from the records on, taken one step further."""
    counts = Counter({**funnel, "rows_out": 0})
    for output in outputs:
        counts.update({**output.counts, "rows_in": 0})
    return dict(sorted(counts.items()))


def _too_few(funnel: Counts, review: Part) -> LdkpError:
    dropped = [
        f"{name[8:]}: {count:,}" for name, count in funnel.items() if name.startswith("dropped/")
    ]
    doubts = f" Ambiguous pairs are in {review.path()}." if "dropped/ambiguous" in funnel else ""
    return LdkpError(
        f"{funnel['rows_out']} of {funnel['rows_in']:,} records found their paper, and the three "
        f"splits need one each. Dropped: {', '.join(dropped) or 'none'}.{doubts}"
    )
