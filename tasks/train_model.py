from dataclasses import replace

from ldkp.experiment.challenge import Challenge, challenge
from ldkp.experiment.inputs import SPLITS
from ldkp.experiment.leaks import Papers
from ldkp.experiment.systems import System
from ldkp.methods.models import Model, open_model
from ldkp.methods.training import store_of
from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import Workspace
from ldkp.tracking import results
from ldkp.tracking.runs import Run


@ldkp_task(lambda system, papers: f"train {system.title} on {papers.train.name}")
def train_model(system: System, papers: Papers) -> System:
    """Train one method and register its model. An interrupted training resumes."""
    context = current()
    experiment = context.experiment
    # Finished work need not queue for a GPU.
    sends = context.pool and system.encoder and not experiment.is_trained(system, papers)
    model = (_train_on_pool if sends else _train_here)(system, papers)
    return replace(system, model=experiment.trained(system, model))


def _train_on_pool(system: System, papers: Papers) -> Model:
    context = current()
    assert context.pool and papers.train
    train = [papers.train.output.location]
    validation = [papers.validation.output.location] if papers.validation else []
    sent = {"method": system.method, "train": train, "validation": validation}
    model = open_model(context.pool.run("train", system, **sent))
    address = results.address_of_model(context.tracker, model) or model.output.location
    context.watch.summary.note("model", address, f"Model of {system.title}")
    return model


def _train_here(system: System, papers: Papers) -> Model:
    context, name = current(), f"train {system.method}"
    assert papers.train
    stage = context.experiment.training(system, papers)
    store = store_of(stage, context.workspace)
    corpora = {"training": papers.train, "validation": papers.validation}
    params = context.experiment.settings_of(system) | results.fingerprints(corpora)
    tags = results.training_tags(stage, papers.train, store) | context.sources
    resumes = results.interrupted_run(context.tracker, stage, store)
    with context.step("train", name, params, resumes, **tags) as run:
        run.log_corpora(corpora)
        run.log({k: n for k, n in papers.counts.items() if k.split("/")[1] in SPLITS[1:]})
        model = results.train_with_curves(run, stage, context.workspace)
        record(run, name, model.output)
        if context.stage == "train":
            context.watch.summary.headline = _in_words(system, model, papers)
        _register(run, system, model, papers)
    return model


def _in_words(system: System, model: Model, papers: Papers) -> str:
    assert papers.train
    score = model.output.counts.get("best_validation_f1")
    scored = f" Its validation F1 is {100 * score:.1f}." if score is not None else ""
    return (
        f"Trained {system.method} on {len(papers.train):,} papers of {papers.train.name}.{scored}"
    )


def _register(run: Run, system: System, model: Model, papers: Papers) -> None:
    from ldkp.build.sample import is_synthetic

    context = current()
    settings, summary = context.plan.settings, context.watch.summary

    def against(holder: Model) -> Challenge | None:
        # With no tasks, since after an outage of MLflow this may run when the last has ended.
        workspace = Workspace(context.workspace.store.location, settings.workers)
        unseen = papers.validation
        return challenge(model, holder, unseen, settings, workspace) if unseen else None

    def tell(address: str, decision: str = "") -> None:
        summary.note("model", address, f"Model of {system.title}")
        summary.decisions += [decision] * bool(decision)

    tell(model.output.location)
    trial = context.plan.trial or "sample" * is_synthetic(papers.train or ())
    results.register(run, model, trial, against, context.watch.is_wanted, tell)
