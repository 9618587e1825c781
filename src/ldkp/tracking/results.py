"""What a corpus, a prediction and its scores leave in their runs."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from ldkp.corpora.preparation import open_prepared
from ldkp.experiment.plan import Pass
from ldkp.experiment.steps import Scored
from ldkp.methods.prediction import Predictor
from ldkp.methods.table import find_method
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.loading import flatten
from ldkp.settings.root import Settings
from ldkp.stages import Output, read_manifest
from ldkp.tracking.models import size_tag
from ldkp.tracking.runs import Run


def log_card(run: Run, corpus: Output) -> None:
    for name in (read_manifest(corpus.location) or {})["files"]:
        if name.endswith((".md", ".png", "statistics.json", "review.csv")):
            run.log_files(corpus.path(name), "card")


def log_predictions(run: Run, work: Pass, outputs: Sequence[Output]) -> None:
    counts = {
        f"{system.label}/{name}": value
        for system, output in zip(work.systems, outputs, strict=True)
        for name, value in output.counts.items()
    }
    reused = str(all(output.reused for output in outputs)).lower()
    run.log(counts, tags={"ldkp.reused": reused, "corpus": work.corpus.name})


def log_scores(run: Run, scored: Scored, settings: Settings) -> None:
    """Every method logs the same names, so that they line up."""
    row = scored.predicted
    train = open_prepared(row.train) if row.train else None
    labels = {
        "method": row.method,
        "corpus": scored.corpus.name,
        "size": size_tag(train),
        "engine": settings.engine if find_method(row.method).reference else "ldkp",
        "protocol": settings.protocol,
    }
    chosen: Any = to_jsonable_python(Predictor(row.method).chosen(settings), fallback=str)
    params = (row.params or flatten({"prediction": chosen})) | labels
    tags = labels | {"ldkp.output": row.predictions, "ldkp.reused": str(row.reused).lower()}
    # MLflow's plots start with the metric that was logged first.
    metrics = sorted(scored.result.metrics.items(), key=lambda item: item[0] != "all/f1_at_5")
    run.log(dict(metrics), params, tags)
    run.log_corpora({"test": scored.corpus, "training": train})
    run.log_files(scored.result.output.path(), "scores")
    run.log_files(scored.predictions.path(PREDICTIONS))
