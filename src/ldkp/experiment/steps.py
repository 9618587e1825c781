"""The steps of an experiment. The Python API calls them in turn, and each task calls one."""

import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ldkp.corpora.corpus import Corpus
from ldkp.corpora.gathering import gather
from ldkp.corpora.holdout import hold_out
from ldkp.corpora.preparation import open_prepared, prepare
from ldkp.errors import LdkpError
from ldkp.experiment import batch, bearing
from ldkp.experiment.inputs import INPUT, SAMPLE, Split, is_sample, short_name
from ldkp.experiment.leaks import Papers, keep_apart
from ldkp.experiment.omissions import Omissions
from ldkp.experiment.plan import Pass, Plan
from ldkp.experiment.systems import System
from ldkp.methods.candidacy import Candidacy
from ldkp.methods.models import Model, open_model, tagger_of
from ldkp.methods.prediction import RANKED, Predictor, predict, prediction_stages
from ldkp.methods.protocol import TrainingData
from ldkp.methods.table import find_method
from ldkp.methods.training import fit, run_training, store_of, training_stage
from ldkp.report.provenance import Provenance, Setup
from ldkp.report.writing import Entry, report
from ldkp.scoring.answers import Answers
from ldkp.scoring.evaluation import Result, evaluate
from ldkp.settings.root import Settings
from ldkp.stages import Counts, Output, Stage, Workspace, open_output
from ldkp.stages.remote_errors import reaching

log = logging.getLogger(__name__)


class Predicted(BaseModel):
    """One method's predictions for one corpus, as the predict flow returns them."""

    label: str
    method: str
    corpus: str
    predictions: str
    train: str | None = None
    reused: bool = False
    # The settings that it was trained and run with, where they are known.
    params: dict[str, Any] = {}
    # The model's address or location, and its fingerprint.
    model: str = ""
    model_fingerprint: str = ""


@dataclass(frozen=True)
class Scored:
    predicted: Predicted
    corpus: Corpus
    predictions: Output
    result: Result


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    workspace: Workspace
    omissions: Omissions = field(default_factory=Omissions)

    def settings(self, system: System) -> Settings:
        return self.plan.configuration.changed(system.changes).settings

    def settings_of(self, system: System) -> dict[str, Any]:
        """The settings that bear on a system, by their dotted keys."""
        values = self.plan.configuration.changed(system.changes).values(None)
        scoring = {key: values[key] for key in bearing.SCORING}
        scoring |= {"engine": values["engine"]} if find_method(system.method).reference else {}
        return scoring | bearing.of_training(find_method(system.method), values)

    def raw_files(self, papers: Sequence[str], keyphrases: Sequence[str]) -> list[Sequence[str]]:
        """A build's papers and keyphrase records, which are the sample's if there are none."""
        if papers:
            return [papers, keyphrases]
        location = self.workspace.run(Stage("sample", _write_sample, {})).location
        return [[f"{location}/s2orc"], [f"{location}/kp20k"]]

    def read(self, split: Split) -> Corpus:
        self.omissions.note_reading(corpus := self._read(split))
        return corpus

    def _read(self, split: Split) -> Corpus:
        settings, workspace, role = self.plan.settings, self.workspace, split.role
        size = "" if split.size == "auto" or is_sample(*split.corpora) else split.size
        corpora = [
            self._sample() if is_sample(corpus) else f"{corpus}/{size}" if size else corpus
            for corpus in split.corpora
        ]
        if role == INPUT:
            return gather(
                corpora, short_name(split.corpora), split.limit, settings.encoding, workspace
            )
        if role in split.drawn:
            whole = prepare(corpora, workspace, split.divided, None, settings.encoding, split.label)
            return hold_out(whole, split.drawn, role, split.limit, settings.seed, workspace)
        label = SAMPLE if is_sample(*split.corpora) else split.label
        if not label and any(map(is_sample, split.corpora)):
            label = short_name(split.corpora)
        name = "-".join(filter(None, [label, size * (role == "train"), role])) if label else None
        return prepare(corpora, workspace, role, split.limit, settings.encoding, name)

    def keep_apart(self, tests: Sequence[Corpus], training: Sequence[Corpus]) -> Papers:
        settings, systems = self.plan.settings, [] if self.plan.whole_tests else self.plan.systems
        # A model that was trained elsewhere may also be a part of one that is trained here.
        given = (each.model or tagger_of(find_method(each.method), settings) for each in systems)
        models, remove = list(filter(None, given)), settings.overlap == "remove"
        return keep_apart(tests, training, models, remove, self.workspace, self.omissions)

    def papers(self) -> Papers:
        """All of the plan's splits, read and kept apart."""
        tests, training = (list(map(self.read, s)) for s in (self.plan.tests, self.plan.training))
        return self.keep_apart(tests, training)

    def training(self, system: System, papers: Papers) -> Stage:
        """The stage that `run_training` takes. Its groundwork is done now."""
        assert papers.train
        data = TrainingData(papers.train, papers.validation)
        if stage := training_stage(system.method, data, self.settings(system), self.workspace):
            return stage
        raise LdkpError(f"under these settings {system.method} has nothing to learn")

    def train(self, system: System, papers: Papers) -> Model:
        return self.trained(system, run_training(self.training(system, papers), self.workspace))

    def trained(self, system: System, model: Model) -> Model:
        self.omissions.note_dropped(f"training papers of {system.title}", model.output.counts)
        return model

    def is_trained(self, system: System, papers: Papers) -> bool:
        # Under `auto`, only the machine that trains knows which profile its hardware calls for.
        known = self.plan.configuration.profile != "auto"
        stage = self.training(system, papers) if known else None
        return bool(stage and store_of(stage, self.workspace).finished(stage))

    def predict(self, work: Pass) -> list[Output]:
        """Each system's predictions. One without a model first fits the counts that it needs."""
        settings, data = self.settings(work.systems[0]), TrainingData(work.train or work.corpus)
        predictors, counted = {}, []
        for system in work.systems:
            model = system.model or fit(system.method, data, settings, self.workspace)
            predictors[system.label] = Predictor(system.method, model)
            counted += [system.label] * (model is not system.model)
        if counted and not work.train:
            name = work.corpus.name
            log.info(f"With no training corpus, {', '.join(counted)} counted {name} itself.")
        outputs = predict(work.corpus, predictors, settings, self.workspace, offsets=False)
        return list(outputs.values())

    def is_predicted(self, system: System, work: Pass) -> bool:
        predictor, settings = Predictor(system.method, system.model), self.settings(system)
        stages = prediction_stages(work.corpus, predictor, settings, RANKED, offsets=False)
        return all(map(self.workspace.store.finished, stages))

    def describe(self, work: Pass, outputs: Sequence[Output]) -> list[Predicted]:
        for system, output in zip(work.systems, outputs, strict=True):
            self.omissions.note_failures(system.title, work.corpus.name, [output])
        return [
            Predicted(
                label=system.title,
                method=system.method,
                corpus=work.corpus.output.location,
                predictions=output.location,
                train=work.train.output.location if work.train and not system.given else None,
                reused=output.reused,
                params={} if system.given else self.settings_of(system),
                model=(system.model.address or system.model.output.location)
                if system.model
                else "",
                model_fingerprint=system.model.fingerprint if system.model else "",
            )
            for system, output in zip(work.systems, outputs, strict=True)
        ]

    def score(self, passes: Sequence[Sequence[Predicted]]) -> list[Scored]:
        """Corpus by corpus, in the order of the plan's systems."""
        order = {system.label: place for place, system in enumerate(self.plan.systems)}
        rows = sorted((row for rows in passes for row in rows), key=lambda r: order.get(r.label, 0))
        scored = []
        for location in dict.fromkeys(row.corpus for row in rows):
            corpus = prepare([location], self.workspace)
            own = {row.label: row for row in rows if row.corpus == location}
            outputs = {label: open_output(row.predictions) for label, row in own.items()}
            for result in evaluate(corpus, outputs, self.plan.settings, self.workspace):
                scored.append(Scored(own[result.method], corpus, outputs[result.method], result))
                self.omissions.note_failures(result.method, corpus.name, [outputs[result.method]])
            self.omissions.note_reading(corpus)
            if scored[-1].result.output.counts["dropped/no_references"]:
                unscored = [paper.id for paper in corpus if not Answers.of(paper).references]
                self.omissions.note(f"papers of {corpus.name} with no references", unscored)
        return scored

    def extract(self, corpus: Corpus) -> Sequence[Output]:
        """A batch's predictions, in parts."""
        parts = batch.extract_parts(self.plan, corpus, self.workspace)
        self.omissions.note_failures(self.plan.systems[0].title, corpus.name, parts)
        return parts

    def deliver(self, corpus: Corpus, parts: Sequence[Output]) -> str:
        return batch.deliver(self.plan, corpus, parts, self.workspace)

    def report(self, scored: Sequence[Scored], links: Mapping[str, str] = {}) -> Output:
        """`links` are the run's addresses, by their labels."""
        plan, configuration = self.plan, self.plan.configuration
        models = {system.title: system.model for system in plan.systems if system.model}
        rows = [each.predicted for each in scored]
        candidacies = [
            Candidacy.of(row.method, row.params, plan.settings, models.get(row.label) or _own(row))
            for row in rows
        ]
        trains = map(open_prepared, dict.fromkeys(row.train for row in rows if row.train))
        provenance = Provenance.of(
            plan.name,
            configuration.started,
            links,
            Setup(configuration.profile, configuration.overrides, plan.settings),
            {row.label: row.params for row in rows},
            {"Training": filter(None, trains), "Test": (each.corpus for each in scored)},
            models,
        )
        entries = [
            Entry(each.result, each.corpus, candidacy)
            for each, candidacy in zip(scored, candidacies, strict=True)
        ]
        return report(entries, provenance, plan.settings.seed, self.workspace)

    def _sample(self) -> str:
        from ldkp.build.building import split_corpus, tag_corpus
        from ldkp.build.inputs import check_inputs
        from ldkp.build.mapping import map_corpus

        common, (papers, keyphrases) = (self.plan.settings, self.workspace), self.raw_files([], [])
        mapped = map_corpus(check_inputs(papers, keyphrases, self.plan.settings), *common)
        return f"{split_corpus(tag_corpus(mapped, *common), *common).location}/large"


@contextmanager
def running(plan: Plan) -> Iterator[Experiment]:
    """An experiment on this machine, with no server. It ends by naming what it left out."""
    configuration = plan.configuration
    force = uuid.uuid4().hex if configuration.force else ""
    workspace = Workspace(plan.settings.store, plan.settings.workers, force)
    with reaching(workspace.store.location), workspace.lease(configuration.started):
        yield (experiment := Experiment(plan.on_this_machine(), workspace))
    experiment.omissions.announce()


def _write_sample(folder: Path) -> Counts:
    from ldkp.build.sample import write_sample

    write_sample(folder)
    return {}


def _own(row: Predicted) -> Model | None:
    """The ranker that this run trained, whose candidates depend on what it has learnt."""
    with suppress(LdkpError):
        return open_model(row.model) if row.model and row.method == "ranker" else None
    return None
