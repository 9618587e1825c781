"""Scores as MLflow runs, one for each method. All log the same names, so they line up."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from ldkp.corpus.preparation import prepare
from ldkp.corpus.prepared import Corpus
from ldkp.evaluation.results import Result, evaluate
from ldkp.extractors.methods import METHODS
from ldkp.extractors.prediction import PREDICTIONS, Contestant, timed_as_extraction
from ldkp.settings.loading import flatten
from ldkp.stages.outputs import Output, open_output
from ldkp.tasks.contest import Predicted
from ldkp.tasks.context import FlowContext
from ldkp.tasks.display import show_markdown
from ldkp.tasks.lineup import NOT_CLASSICAL
from ldkp.tasks.tracking.training import size_tag


def score_and_log(
    context: FlowContext, predicted: Sequence[Predicted]
) -> tuple[list[Result], list[Corpus]]:
    locations = dict.fromkeys(entry.corpus for entry in predicted)
    corpora = [prepare([location], context.workspace) for location in locations]
    for corpus in corpora:
        context.root.run.log_corpora({"test": corpus})
    results = []
    for location, corpus in zip(locations, corpora, strict=True):
        entries = {entry.label: entry for entry in predicted if entry.corpus == location}
        outputs = {
            label: timed_as_extraction(open_output(entry.predictions))
            for label, entry in entries.items()
        }
        for result in evaluate(corpus, outputs, context.settings, context.workspace):
            name = f"{result.method} on {corpus.name}" if corpora[1:] else result.method
            _log(context, name, entries[result.method], result, corpus, outputs[result.method])
            results.append(result)
    return results, corpora


def log_report(context: FlowContext, report: Output) -> None:
    context.root.run.log_files(report.path())
    table = report.path("results.md").read_text(encoding="utf-8")
    show_markdown("results", "The results table", table, context.root.flow_run)


def _log(
    context: FlowContext,
    name: str,
    entry: Predicted,
    result: Result,
    corpus: Corpus,
    predictions: Output,
) -> None:
    settings = context.settings
    train = prepare([entry.train], context.workspace) if entry.train else None
    classical = entry.method in METHODS and entry.method not in NOT_CLASSICAL
    labels = {
        "method": entry.method,
        "corpus": corpus.name,
        "size": size_tag(train),
        "engine": settings.engine if classical else "ldkp",
        "protocol": settings.protocol,
    }
    tags = context.run_tags("evaluate", context.root.run.id) | labels
    tags |= {"ldkp.output": predictions.location, "ldkp.reused": str(entry.reused).lower()}
    chosen: Any = to_jsonable_python(Contestant(entry.method).chosen(settings), fallback=str)
    params = (entry.params or flatten({"prediction": chosen})) | labels
    # MLflow's plots start with the metric that was logged first.
    metrics = dict(sorted(result.metrics.items(), key=lambda item: item[0] != "all/f1_at_5"))
    with context.tracker.start(name, tags).ending() as run:
        run.log(metrics, params)
        run.log_corpora({"test": corpus, "training": train})
        run.log_files(result.output.path(), "scores")
        run.log_files(predictions.path(PREDICTIONS))
