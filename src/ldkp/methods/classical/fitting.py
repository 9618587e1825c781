"""The stages that fit counts, topics and classifiers. Methods and engines share them."""

import shutil
from itertools import islice
from pathlib import Path

import numpy as np

from ldkp.corpora.corpus import Corpus, Shard
from ldkp.documents import Document
from ldkp.errors import LdkpError
from ldkp.methods.analysis import Hashes, analyse, key_hashes, ngrams, span_hashes
from ldkp.methods.analysis.frequencies import count, merge
from ldkp.methods.classical import background
from ldkp.methods.classical.background import Classifier, PhraseCounts, tally
from ldkp.methods.classical.selection import content_words
from ldkp.methods.protocol import Monitor
from ldkp.methods.table import METHODS
from ldkp.settings.base import Group
from ldkp.settings.classical import NgramSettings, TopicSettings
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace
from ldkp.text.words import reference_keys

_TALLIES = "tallies.npy"


def plan(method: str, corpus: Corpus, settings: Settings, workspace: Workspace) -> Stage:
    if not len(corpus):
        raise LdkpError(f"{method}: {corpus.name} has no document to learn from")
    needs, own = METHODS[method].needs, settings.classical.of(method)
    if "topics" in needs:
        inputs = {"corpus": corpus, "settings": settings.classical.topics, "seed": settings.seed}
        topics = workspace.run(Stage("topics", _find_topics, inputs))
        return Stage("topical", _write_topical, {"topics": topics, "settings": own})
    longest = background.counted_length(method, own)
    table = _frequencies(corpus, longest, settings, workspace)
    tallies = _tallies(method, corpus, table, settings, workspace) if "classifier" in needs else []
    inputs = {"table": table, "longest": longest, "tallies": tallies, "settings": own}
    return Stage("counted", _write_counted, inputs)


def _frequencies(corpus: Corpus, longest: int, settings: Settings, workspace: Workspace) -> Output:
    parts = workspace.run_shards(
        [
            Stage("count", _count, {"shard": shard, "longest": longest}, label=shard.file[:5])
            for shard in corpus.shards
        ]
    )
    inputs = {"parts": parts, "most": settings.classical.most_phrases}
    return workspace.run(Stage("frequencies", _merge, inputs, {"memory_gb": settings.memory_gb}))


def _count(folder: Path, shard: Shard, longest: int) -> Counts:
    count(_phrases(paper, longest) for paper in shard).save(folder)
    return {"rows_in": len(shard)}


def _phrases(paper: Document, longest: int) -> Hashes:
    analysis = analyse(paper)
    hashes = np.sort(span_hashes(analysis, ngrams(analysis, content_words(analysis), longest)))
    # Faster than `np.unique`.
    return np.append(hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]])


def _merge(folder: Path, parts: list[Output], most: int, memory_gb: float) -> Counts:
    # The other half is for the result, and for copies of it.
    table, dropped = merge([part.path() for part in parts], most, memory_gb / 2)
    table.save(folder)
    return {"rows_in": table.documents, "phrases": len(table), "dropped/rare_phrase": dropped}


def _tallies(
    method: str, corpus: Corpus, table: Output, settings: Settings, workspace: Workspace
) -> list[Output]:
    """What the classifier learns from each shard, up to `classifier_papers` in all."""
    stages, wanted = [], settings.classical.classifier_papers
    shared = {"method": method, "settings": settings.classical.of(method), "table": table}
    for shard in corpus.shards:
        if papers := min(wanted, sum(bool(reference_keys(paper)) for paper in shard)):
            inputs = {"shard": shard, "papers": papers, **shared}
            label, code = f"{method} {shard.file[:5]}", [METHODS[method].ranking]
            stages.append(Stage("tally", _tally, inputs, label=label, code=code))
        if not (wanted := wanted - papers):
            break
    outputs = workspace.run_shards(stages)
    keyphrases = sum(output.counts["keyphrases"] for output in outputs)
    if not 0 < keyphrases < sum(output.counts["candidates"] for output in outputs):
        raise LdkpError(
            f"{method} learns from candidates that are keyphrases and others that are not, and "
            f"{corpus.name} does not have both. Are its keyphrases in its texts?"
        )
    return outputs


def _tally(
    folder: Path, shard: Shard, papers: int, method: str, settings: NgramSettings, table: Output
) -> Counts:
    counts = background.read_counts(table.path())
    # A training paper is in the counts, as a new paper will not be.
    others = PhraseCounts(
        counts.documents - 1, lambda text, spans: np.maximum(counts.of(text, spans) - 1, 0)
    )
    describe, tallies = METHODS[method].function("_features"), []
    for paper in islice(filter(reference_keys, shard), papers):
        candidates, features = describe(analyse(paper), settings, others)
        references = key_hashes(key for keys in reference_keys(paper) for key in keys)
        tallies.append(tally(features, np.isin(candidates.hashes, references)))
    total = np.sum(tallies, axis=0)
    np.save(folder / _TALLIES, total)
    return {"rows_in": papers, "candidates": int(total[:, 0].sum()), "keyphrases": int(total[1, 0])}


def _write_counted(
    folder: Path,
    table: Output,
    longest: int,
    tallies: list[Output],
    settings: Group,
    monitor: Monitor,
) -> Counts:
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(table.path(), folder / background.FREQUENCIES, ignore=hidden)
    background.write_header(folder, longest, settings.model_dump())
    if not tallies:
        return table.counts
    total = np.sum([np.load(part.path(_TALLIES)) for part in tallies], axis=0)
    Classifier.fitted(total).save(folder / background.CLASSIFIER)
    learned: Counts = {
        f"classifier/{name}": sum(part.counts[name] for part in tallies)
        for name in tallies[0].counts
    }
    return {**table.counts, **learned}


def _find_topics(folder: Path, corpus: Corpus, settings: TopicSettings, seed: int) -> Counts:
    from ldkp.methods.classical.topics import fit_topics

    topics = fit_topics(corpus, settings, seed)
    topics.save(folder / background.TOPICS)
    return {"rows_in": len(corpus), "stems": len(topics.stems)}


def _write_topical(folder: Path, topics: Output, settings: Group, monitor: Monitor) -> Counts:
    """A stage of its own, so that other settings of the method find the topics fitted."""
    shutil.copy(topics.path(background.TOPICS), folder)
    background.write_header(folder, 0, settings.model_dump())
    return topics.counts
