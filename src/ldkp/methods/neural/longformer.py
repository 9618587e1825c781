"""Training and loading the Longformer tagger. Importing this module does not import torch."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ldkp.build.tagging import tag_document
from ldkp.corpora.corpus import Corpus, Shard
from ldkp.errors import LdkpError
from ldkp.methods.neural.devices import choose_device
from ldkp.methods.neural.schedule import write_tokens
from ldkp.methods.neural.subwords import (
    TINY,
    Subwords,
    build_vocabulary,
    fetch_vocabulary,
    within_scope,
)
from ldkp.methods.neural.windows import TAGS, Tokens
from ldkp.methods.protocol import Extractor, Monitor, TrainingData
from ldkp.settings.neural import REMEMBERED, NeuralSettings
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace
from ldkp.stages.sources import contents

# These spread the same steps over the hardware. Changing one resumes a training, and redoes none.
_EXECUTION = {
    "batch_tokens", "gradient_checkpointing", "checkpoint_minutes", "processes", "nodes",
    "rendezvous",
}  # fmt: skip
_VOCABULARY_PAPERS = 200


def plan_training(
    method: str, data: TrainingData, settings: Settings, workspace: Workspace
) -> Stage:
    neural = settings.neural
    is_folder = neural.encoder != TINY and Path(neural.encoder).is_dir()
    files = contents(neural.encoder) if is_folder else {}
    if is_folder:
        neural = neural.model_copy(update={"encoder": str(Path(neural.encoder).resolve())})
    texts = data.train if neural.encoder == TINY else None
    source = {"encoder": neural.encoder, "files": files, "texts": texts}
    vocabulary = workspace.run(Stage("vocabulary", _write_vocabulary, source))
    reading = {"vocabulary": vocabulary, "tags": neural.tags, "cut": neural.scope == "abstract"}
    shards = workspace.run_shards(
        [
            Stage("tokenise", _write_tokens, {"shard": shard, **reading}, label=str(number))
            for number, shard in enumerate(data.train.shards)
        ]
    )
    if not any(shard.counts["tagged_phrases"] for shard in shards):
        raise LdkpError(
            f"{data.train.name}: the tagger learns from keyphrases that occur in their paper's "
            "text, and this corpus has none."
        )
    inputs = {
        "vocabulary": vocabulary,
        "files": files,
        "shards": shards,
        "validation": data.validation,
        "recipe": neural.model_dump(mode="json", exclude=_EXECUTION),
        "seed": settings.seed,
        # It decides the kernels, and what `precision=auto` comes to.
        "device": settings.device,
    }
    options = {"execution": neural.model_dump(include=_EXECUTION)}
    return Stage("train", _write_tagger, inputs, options, label=method)


def prediction_settings(method: str, settings: Settings) -> dict[str, Any]:
    # What the user leaves alone is the model's own. A model of ldkp 0.1 takes the profile's.
    by_user = sorted(settings.neural.set_by_user(REMEMBERED))
    values = settings.neural.model_dump(include={*REMEMBERED, "precision"})
    return values | {"set": by_user, "cpu_only": settings.device == "cpu"}


def load(method: str, model: Path | None, settings: Settings) -> Extractor:
    if model is None:
        raise LdkpError(
            f"{method} needs a trained model. Make one with `ldkp train --method {method}`, "
            "and pass its folder as --model."
        )
    from ldkp.methods.neural.tagger import Tagger

    neural = settings.neural
    tagger = Tagger.load(model, settings.device, neural.model_dump(include=set(REMEMBERED)))
    own = neural.set_by_user({*REMEMBERED, "batch_tokens"})
    return replace(tagger, precision=neural.precision, **own)


def _write_vocabulary(
    folder: Path, encoder: str, files: dict[str, str], texts: Corpus | None
) -> Counts:
    if texts is None:
        fetch_vocabulary(encoder, folder)
    else:
        build_vocabulary((paper.text for paper in islice(texts, _VOCABULARY_PAPERS)), folder)
    return {"rows_out": Subwords(folder).vocabulary_size}


def _write_tokens(folder: Path, shard: Shard, vocabulary: Output, tags: str, cut: bool) -> Counts:
    subwords = Subwords(vocabulary.path())
    counts = Counter(rows_in=len(shard), rows_out=0, tagged_phrases=0)

    def papers() -> Iterator[Tokens]:
        for paper in shard:
            references = len(paper.keyphrases) + len(paper.keyphrase_stems)
            text = within_scope(paper, "abstract")[0] if cut else paper
            tokens = subwords.tokens(text, "".join(tag_document(text, tags == "literal")))
            phrases = int((tokens.labels == TAGS.index("B")).sum())
            # An unlabelled paper would teach that nothing in it is a keyphrase.
            if not (references or phrases):
                counts["dropped/no_keyphrases"] += 1
                continue
            counts.update(
                rows_out=1, subwords=len(tokens.ids), keyphrases=references, tagged_phrases=phrases
            )
            yield tokens

    write_tokens(folder, papers(), subwords.vocabulary_size)
    return counts


def _write_tagger(
    folder: Path,
    vocabulary: Output,
    files: dict[str, str],
    shards: list[Output],
    validation: Corpus | None,
    recipe: dict[str, Any],
    seed: int,
    execution: dict[str, Any],
    device: str,
    monitor: Monitor,
) -> Counts:
    from ldkp.methods.neural.job import Job
    from ldkp.methods.neural.launch import launch

    settings = NeuralSettings(**recipe, **execution)
    counts: Counter[str] = Counter()
    for shard in shards:
        counts.update(shard.counts)
    if validation:
        # Fetched now, since a remote store may be away by the first validation.
        validation.output.path()
    job = Job(
        folder,
        vocabulary.path(),
        [shard.path() for shard in shards],
        validation,
        counts["keyphrases"] / counts["rows_out"],
        settings,
        seed,
        choose_device(device),
    )
    alone = settings.processes * settings.nodes == 1
    return {**counts, **(job.run(monitor) if alone else launch(job, monitor))}
