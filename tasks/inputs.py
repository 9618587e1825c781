"""A flow's inputs as corpora and files. `sample` stands for the bundled synthetic papers."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

from ldkp.corpus.holdout import hold_out
from ldkp.corpus.preparation import open_prepared, prepare
from ldkp.corpus.prepared import Corpus
from ldkp.errors import LdkpError
from ldkp.readers.corpora import find_corpus, splits_of
from ldkp.settings.root import Settings
from ldkp.stages.sources import absolute
from ldkp.stages.stage import Counts, Stage
from ldkp.stages.workspace import Workspace

SAMPLE = "sample"
Size = Literal["auto", "small", "medium", "large"]
SPLITS = ("test", "train", "validation")


def is_sample(*corpora: str) -> bool:
    return all(corpus == SAMPLE and not Path(SAMPLE).exists() for corpus in corpora)


def short_name(locations: Sequence[str]) -> str:
    """A few words for a run's name."""
    names = []
    for location in locations:
        prepared = open_prepared(location)
        names.append(prepared.name if prepared else _stem(location))
    return "+".join(names)[:60] or SAMPLE


def _stem(location: str) -> str:
    """`papers` for data/papers.jsonl.gz, and `ldkp3k-small` for ldkp3k/small."""
    path = PurePosixPath(absolute(location) if location.endswith(".") else location)
    if path.name in (*get_args(Size), *SPLITS) and path.parent.name:
        return f"{_stem(str(path.parent))}-{path.name}"
    return path.name.lstrip(".*").split(".")[0] or path.parent.name or "papers"


def sample_files(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The sample's papers and keyphrase records."""
    location = workspace.run(Stage("sample", 1, _write_sample, {})).location
    return [f"{location}/s2orc"], [f"{location}/kp20k"]


def offered_splits(corpus: str) -> tuple[str, ...]:
    if is_sample(corpus):
        return SPLITS
    return () if open_prepared(corpus) else splits_of(corpus)


def offering(corpora: Sequence[str], split: str) -> list[str]:
    return [corpus for corpus in corpora if split in offered_splits(corpus)]


def check_corpora(corpora: Sequence[str], split: str, settings: Settings) -> None:
    for corpus in corpora:
        if not is_sample(corpus) and not open_prepared(corpus):
            find_corpus(corpus, split, settings.encoding)


def check_splits(
    tests: Sequence[str], train: Sequence[str], validation: Sequence[str], settings: Settings
) -> None:
    for split, corpora in zip(SPLITS, (tests, train, validation), strict=True):
        check_corpora(corpora, split, settings)


def read_corpus(
    corpora: Sequence[str],
    split: str,
    settings: Settings,
    workspace: Workspace,
    name: str | None = None,
) -> Corpus:
    """One split of some CORPUS arguments, within the `limit` settings."""
    if is_sample(*corpora):
        corpora, name = [f"{_built_sample(settings, workspace)}/large"], f"{SAMPLE}-{split}"
    limit = getattr(settings.limit, split)
    return prepare(corpora, workspace, split, limit, settings.encoding, name)


def check_pipeline_inputs(
    papers: Sequence[str],
    keyphrases: Sequence[str],
    corpus: str | None,
    settings: Settings,
    size: str | None = None,
) -> None:
    if corpus and (papers or keyphrases):
        raise LdkpError("give either a corpus, or papers and keyphrases to build one from")
    if bool(papers) != bool(keyphrases):
        raise LdkpError("building a corpus needs both papers and keyphrases")
    if corpus:
        splits = offered_splits(corpus)
        if size not in (None, "auto") and not splits:
            raise LdkpError(f"{corpus} has no sizes. `--set limit.train=N` takes fewer papers.")
        check_corpora([corpus], "train" if "train" in splits else "test", settings)
    elif papers:
        from ldkp.corpus.building import check_inputs

        check_inputs(papers, keyphrases, settings)


def read_splits(
    corpus: str, size: Size, label: str, settings: Settings, workspace: Workspace
) -> list[list[str]]:
    """The test, train and validation splits as CORPUS lists. Missing ones are drawn at random."""
    offered = offered_splits(corpus)
    sized = size != "auto" and not is_sample(corpus)
    source = f"{corpus}/{size}" if sized else corpus
    names = {split: f"{label}-{split}" for split in SPLITS}
    names["train"] = f"{label}-{size}-train" if sized else names["train"]
    limits = {split: getattr(settings.limit, split) for split in SPLITS if split not in offered}
    splits = {}
    if limits:
        pool = "train" if "train" in offered else "test"
        whole = prepare([source], workspace, pool, None, settings.encoding, label)
        limits |= {pool: getattr(settings.limit, pool)}
        splits = hold_out(whole, limits, settings.seed, workspace)
    for split in set(SPLITS) - set(splits):
        splits[split] = read_corpus([source], split, settings, workspace, names[split])
    return [[splits[split].output.location] for split in SPLITS]


def _built_sample(settings: Settings, workspace: Workspace) -> str:
    from ldkp.corpus.building import check_inputs, map_corpus, split_corpus, tag_corpus

    mapped = map_corpus(check_inputs(*sample_files(workspace), settings), settings, workspace)
    return split_corpus(tag_corpus(mapped, settings, workspace), settings, workspace).location


def _write_sample(folder: Path) -> Counts:
    from ldkp.corpus.sample import write_sample

    write_sample(folder)
    return {}
