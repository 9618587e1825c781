"""The one set of checks on what a user asks for. Each gives a `Plan`, or raises `LdkpError`.

They are quick and need no server. Commands, flows and the Python API all begin with one.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from ldkp.corpora.finding import find_input
from ldkp.errors import LdkpError
from ldkp.experiment.configuration import Configuration
from ldkp.experiment.extraction import Extraction
from ldkp.experiment.inputs import (
    INPUT,
    SAMPLE,
    Size,
    Split,
    is_sample,
    offered_splits,
    offering,
    short_name,
)
from ldkp.experiment.plan import AXES, Plan, pass_name
from ldkp.experiment.systems import choose_systems, default_methods
from ldkp.methods.models import CARD, Model, open_model
from ldkp.methods.table import METHODS, find_method
from ldkp.readers.predictions import PREDICTIONS
from ldkp.settings.root import Settings
from ldkp.stages.export import Destination
from ldkp.stages.remote_errors import reaching

# The files by which an earlier export of each kind is known.
CORPUS_FILE, REPORT_FILE = "matches.parquet", "report.html"
Names = Sequence[str]


def plan_build(papers: Names, keyphrases: Names, out: str, configuration: Configuration) -> Plan:
    if bool(papers) != bool(keyphrases):
        raise LdkpError("building a corpus needs both papers and keyphrases")
    configuration = configuration.for_input(sample=not papers)
    if papers:
        from ldkp.build.inputs import check_inputs

        check_inputs(papers, keyphrases, configuration.settings)
    return Plan(f"build {short_name(papers)}", configuration, _destination(out, CORPUS_FILE))


def plan_step(name: str, earlier: str, out: str, configuration: Configuration) -> Plan:
    """One step of a build, on the output of the step before, or else on the sample."""
    return Plan(name, configuration.for_input(not earlier), _destination(out, CORPUS_FILE))


def plan_pipeline(
    papers: Names,
    keyphrases: Names,
    corpus: str,
    size: Size,
    methods: Names,
    out: str,
    configuration: Configuration,
) -> Plan:
    """Its splits follow from `Plan.on_corpus`, once there is a corpus."""
    if not corpus:
        configuration = plan_build(papers, keyphrases, "", configuration).configuration
    elif papers or keyphrases:
        raise LdkpError("give either a corpus, or papers and keyphrases to build one from")
    else:
        configuration, offered = configuration.for_input(is_sample(corpus)), offered_splits(corpus)
        if size != "auto" and not offered:
            raise LdkpError(f"{corpus} has no sizes. `--set limit.train=N` takes fewer papers.")
        Split.checked("train" if "train" in offered else "test", [corpus], configuration.settings)
    destination = _destination(out, REPORT_FILE)
    methods = methods or default_methods(configuration, trainable=True)
    systems = choose_systems(methods, [], configuration.settings, trainable=True)
    name = f"pipeline {short_name(papers or [corpus])}"
    return Plan(name, configuration, destination, systems)


def plan_training(
    method: str,
    train: Names,
    validation: Names,
    exclude: Names,
    out: str,
    configuration: Configuration,
) -> Plan:
    configuration = configuration.for_input(is_sample(*train))
    settings = configuration.settings
    [system] = choose_systems([_trainable(method)], [], settings, trainable=bool(train))
    if not train:
        raise LdkpError("no training corpus was given")
    # An excluded corpus is excluded whole.
    tests = [replace(Split.checked("test", [each], settings), limit=None) for each in exclude]
    training, destination = _training(train, validation, settings), _destination(out, CARD)
    name = f"train {system.method}"
    return Plan(name, configuration, destination, [system], tests, training, whole_tests=True)


def plan_benchmark(
    corpus: Names,
    methods: Names,
    models: Sequence[str | Model],
    train: Names,
    validation: Names,
    out: str,
    configuration: Configuration,
) -> Plan:
    if not corpus:
        raise LdkpError("a benchmark needs a test corpus")
    configuration = configuration.for_input(is_sample(*corpus, *train))
    settings = configuration.settings
    tests = [Split.checked("test", [each], settings) for each in corpus]
    training = _training(train or offering(corpus, "train"), validation, settings)
    destination = _destination(out, REPORT_FILE)
    if not methods and not models:
        every = default_methods(configuration, trainable=bool(training))
        methods = [name for name in every if METHODS[name].encoder != "always"]
    systems = choose_systems(methods, list(map(open_model, models)), settings, bool(training))
    if not any(find_method(each.method).trainable and not each.model for each in systems):
        training = []
    name = f"benchmark {short_name(corpus)}"
    return Plan(name, configuration, destination, systems, tests, training)


def plan_sweep(
    corpus: Names,
    method: str,
    sizes: Sequence[int],
    encoders: Names,
    seeds: Sequence[int],
    train: Names,
    validation: Names,
    out: str,
    configuration: Configuration,
) -> Plan:
    plan = plan_benchmark(corpus, [_trainable(method)], [], train, validation, out, configuration)
    if not plan.training:
        raise LdkpError(f"a sweep of {method} needs training papers: give --train CORPUS")
    axes = zip(AXES, (sizes, encoders, seeds), strict=True)
    grid: dict[str, list[Any]] = {key: list(dict.fromkeys(axis)) for key, axis in axes if axis}
    plan = replace(plan, name=f"sweep {short_name(corpus)}", grid=grid, trial="sweep")
    # Making the points checks their settings.
    list(plan.points())
    return plan


def plan_prediction(
    corpus: str,
    methods: Names,
    models: Sequence[str | Model],
    train: Names,
    configuration: Configuration,
) -> Plan:
    configuration = configuration.for_input(is_sample(corpus))
    settings = configuration.settings
    if not methods and not models:
        every = default_methods(configuration, trainable=bool(train))
        methods = [name for name in every if METHODS[name].classical]
    systems = choose_systems(methods, list(map(open_model, models)), settings, bool(train))
    tests = [Split.checked("test", [corpus], settings)]
    training = _training(train, [], settings)[:1]
    return Plan(pass_name(systems), configuration, Destination(), systems, tests, training)


def plan_evaluation(labels: Sequence[Any], out: str, configuration: Configuration) -> Plan:
    """`labels` tell the predictions apart. With none, the baselines predict the sample first."""
    if len(set(labels)) < len(labels):
        raise LdkpError("two rows have one label and one corpus. Give each a label of its own.")
    plan = Plan("", configuration) if labels else plan_prediction(SAMPLE, [], [], [], configuration)
    return replace(plan, name="evaluate", destination=_destination(out, REPORT_FILE))


def plan_batch(
    inputs: Names,
    method: str,
    model: str | Model,
    top: int | None,
    out: str,
    configuration: Configuration,
) -> Plan:
    configuration = configuration.for_input(sample := is_sample(*inputs))
    settings = configuration.settings
    for location in filterfalse(is_sample, inputs):
        find_input(location)
    split = (
        Split.checked("test", [SAMPLE], settings)
        if sample
        else Split(INPUT, inputs, settings.limit.test)
    )
    destination = _destination(out, PREDICTIONS)
    chosen = Extraction.of(method, model, top, settings).predictor
    methods, models = ([], [chosen.model]) if chosen.model else ([chosen.method], [])
    systems = choose_systems(methods, models, settings, trainable=False)
    return Plan(
        f"batch {short_name(inputs)}", configuration, destination, systems, [split], top=top
    )


def _destination(out: str, signature: str) -> Destination:
    with reaching(out):
        return Destination.writable(out, signature)


def _trainable(method: str) -> str:
    if not find_method(method).trainable:
        raise LdkpError(f"{method} needs no training: pass it to --method as it is")
    return method


def _training(train: Names, validation: Names, settings: Settings) -> list[Split]:
    corpora = {"train": train, "validation": validation or offering(train, "validation")}
    splits = [Split.checked(role, each, settings) for role, each in corpora.items() if each]
    return splits if train else []
