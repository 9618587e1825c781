"""The Python API. It needs no server, and imports neither Prefect nor MLflow."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ldkp.corpora.finding import find_input
from ldkp.corpora.reading import OnUnreadable, read_documents
from ldkp.documents import Document, Keyphrase, Prediction, Section
from ldkp.errors import LdkpError
from ldkp.experiment.configuration import Configuration, Profile
from ldkp.experiment.extraction import Extraction, ModelChoice
from ldkp.methods.models import Model, open_model
from ldkp.settings.loading import profile_settings
from ldkp.settings.root import Settings
from ldkp.stages import Workspace

if TYPE_CHECKING:
    from ldkp.experiment.leaks import Papers
    from ldkp.experiment.plan import Plan
    from ldkp.experiment.steps import Experiment
    from ldkp.scoring.measures import Protocol

log = logging.getLogger(__name__)

# A file, a folder, a glob, an fsspec URL or a corpus's name.
Location = str | Path
Locations = Location | Iterable[Location]
# Or a document itself, or a row such as {"title": ..., "text": ...}.
Input = Location | Document | Mapping[str, Any]
# Changes to the profile, by the keys of `ldkp settings`.
Changes = Mapping[str, Any]


@dataclass(frozen=True)
class Benchmark:
    # By corpus, by system, and by name, such as `all/f1_at_5`.
    scores: dict[str, dict[str, dict[str, float]]]
    # The papers that were read, dropped, or found on both sides: `read/...` and `overlap/...`.
    counts: dict[str, float]
    table: str
    report: str


def extract(
    inputs: Input | Iterable[Input],
    *,
    method: str | None = None,
    model: ModelChoice = None,
    top: int | None = None,
    settings: Changes | Settings | None = None,
) -> Iterator[Prediction]:
    """A prediction for each document of the inputs, in their order. A string is a path.

    Without `top`, each has as many phrases as the method chooses, or else ten. Where the method
    fails on a document, its prediction has `error` set.
    """
    chosen = (
        settings if isinstance(settings, Settings) else profile_settings("cpu", _changes(settings))
    )
    extraction = Extraction.of(method, model, top, chosen)
    documents = read(inputs, encoding=chosen.encoding, workers=chosen.workers)
    return (prediction for _, prediction in extraction.run(documents))


def extract_text(
    text: str,
    *,
    method: str | None = None,
    model: ModelChoice = None,
    top: int | None = None,
    settings: Changes | Settings | None = None,
) -> tuple[Keyphrase, ...]:
    """The keyphrases of a string, best first. It is taken as it is, so offsets refer to it."""
    if not isinstance(text, str):
        raise LdkpError(f"expected a string, not a {type(text).__name__}")
    document = Document("text", sections=(Section("", text),))
    [prediction] = extract(document, method=method, model=model, top=top, settings=settings)
    if prediction.error:
        raise LdkpError(prediction.error)
    return prediction.keyphrases


def read(
    inputs: Input | Iterable[Input],
    *,
    encoding: str = "utf-8",
    on_unreadable: OnUnreadable | None = None,
    workers: int | None = None,
) -> Iterator[Document]:
    """The documents of the inputs, in their order, without their printed keyword lines.

    A file that cannot be read raises `LdkpError`, unless `on_unreadable` takes the error.
    """
    counts: Counter[str] = Counter()
    if hasattr(inputs, "columns"):
        raise LdkpError('give a data frame as its rows: frame.to_dict("records")')
    listed = _each(inputs, Location | Document | Mapping, "a path, a Document or a row")
    found = (find_input(str(each)) if isinstance(each, Location) else each for each in listed)
    yield from read_documents(found, counts, encoding, workers, on_unreadable, log.warning)
    if removed := counts["keyword_lines_removed"]:
        log.info(f"printed keyword lines left out: {removed:,}")
    if others := counts["dropped/other_format"]:
        log.info(f"files of other formats passed over: {others:,}")


def train(
    method: str,
    train: Locations,
    *,
    validation: Locations = (),
    exclude: Locations = (),
    out: Location = "",
    profile: Profile = "auto",
    settings: Changes | None = None,
) -> Model:
    """Train a method on some corpora, without the papers of those to `exclude`."""
    from ldkp.experiment.checks import plan_training

    corpora = _listed(train), _listed(validation), _listed(exclude)
    chosen = Configuration.of(profile, _changes(settings))
    experiment, papers = _begin(plan_training(method, *corpora, os.fspath(out), chosen))
    model = experiment.train(experiment.plan.systems[0], papers)
    return open_model(experiment.plan.destination.receive(model.output))


def benchmark(
    corpus: Locations,
    *,
    methods: str | Iterable[str] = (),
    models: Location | Model | Iterable[Location | Model] = (),
    train: Locations = (),
    validation: Locations = (),
    out: Location = "",
    profile: Profile = "auto",
    settings: Changes | None = None,
) -> Benchmark:
    """Train what needs it, predict and score, with the test papers kept out of all training."""
    from ldkp.experiment.checks import REPORT_FILE, plan_benchmark
    from ldkp.report.writing import corpus_titles

    named = _listed(corpus), _listed(methods), _listed(models), _listed(train), _listed(validation)
    chosen = Configuration.of(profile, _changes(settings))
    experiment, papers = _begin(plan_benchmark(*named, os.fspath(out), chosen))
    plan = experiment.plan
    trained = [replace(each, model=experiment.train(each, papers)) for each in plan.untrained]
    passes = plan.passes(papers, trained)
    scored = experiment.score([experiment.describe(p, experiment.predict(p)) for p in passes])
    report = experiment.report(scored)
    scores: dict[str, dict[str, dict[str, float]]] = {}
    titles = corpus_titles((each.corpus.name, each.corpus.fingerprint) for each in scored)
    for each in scored:
        title = titles[each.corpus.name, each.corpus.fingerprint]
        scores.setdefault(title, {})[each.result.method] = each.result.metrics
    table = report.path("results.txt").read_text(encoding="utf-8")
    page = f"{plan.destination.receive(report)}/{REPORT_FILE}"
    return Benchmark(scores, papers.counts, table, page)


def score(
    references: Input | Iterable[Input],
    predictions: Location | Prediction | Iterable[Prediction],
    *,
    protocol: Protocol = "ldkp",
    encoding: str = "utf-8",
    references_encoding: str | None = None,
) -> dict[str, float]:
    """Anyone's predictions' scores, from 0 to 1, under names such as `present/f1_at_5`."""
    from ldkp.scoring.pairing import score_predictions

    protocol = profile_settings("cpu", {"protocol": protocol}).protocol
    name = str(predictions) if isinstance(predictions, Location) else "predictions"
    if not isinstance(references, Location):
        references = read(references, encoding=references_encoding or encoding)
    if not isinstance(predictions, Location):
        predictions = _each(predictions, Prediction, "a file of predictions, or Predictions")
    scores = score_predictions(references, predictions, encoding, references_encoding, name)
    return scores.metrics(protocol)


def match(
    left: Location,
    right: Location,
    *,
    right_encoding: str | None = None,
    settings: Changes | None = None,
) -> list[tuple[str, str, float]]:
    """The left id, the right id and the score of each match between two bibliographies."""
    from ldkp.build.matching.bibliographies import match_bibliographies

    chosen = profile_settings("cpu", _changes(settings))
    left, right = _listed([left, right])
    return list(match_bibliographies(left, right, chosen, right_encoding))


def _each(given: Any, kinds: Any, wanted: str) -> Iterator[Any]:
    """One thing of some kinds, or each of several."""
    alone = isinstance(given, kinds | Location | Mapping) or not isinstance(given, Iterable)
    for each in [given] if alone else given:
        if not isinstance(each, kinds):
            raise LdkpError(f"expected {wanted}, not a {type(each).__name__}")
        yield each


def _listed(given: Location | Model | Iterable[Location | Model]) -> list[str]:
    listed = _each(given, Location | Model, "a name or a path")
    return [
        str(each.checked().output.location if isinstance(each, Model) else each) for each in listed
    ]


def _changes(settings: Changes | None) -> Changes:
    if not isinstance(settings, Mapping | None):
        raise LdkpError('settings is a dictionary, such as {"limit.train": 200}')
    return settings or {}


def _begin(plan: Plan) -> tuple[Experiment, Papers]:
    from ldkp.experiment.steps import Experiment

    workspace = Workspace(plan.settings.store, plan.settings.workers)
    experiment = Experiment(plan.on_this_machine(), workspace)
    tests, training = (list(map(experiment.read, each)) for each in (plan.tests, plan.training))
    return experiment, experiment.keep_apart(tests, training)
