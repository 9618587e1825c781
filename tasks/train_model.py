from dataclasses import replace

from ldkp.experiment.inputs import SPLITS
from ldkp.experiment.leaks import Papers
from ldkp.experiment.systems import System
from ldkp.methods.models import open_model
from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.tracking.results import interrupted_run, register, train_with_curves, training_tags


@ldkp_task(lambda system, papers: f"train {system.title} on {papers.train.name}")
def train_model(system: System, papers: Papers) -> System:
    """Train one method and register its model. An interrupted training resumes."""
    context = current()
    experiment, name = context.experiment, f"train {system.method}"
    assert papers.train
    # Finished work need not queue for a GPU.
    if context.pool and system.encoder and not experiment.is_trained(system, papers):
        train = [papers.train.output.location]
        validation = [papers.validation.output.location] if papers.validation else []
        sent = {"method": system.method, "train": train, "validation": validation}
        model = open_model(context.pool.run("train", system, **sent))
        return replace(system, model=experiment.trained(system, model))
    stage, store = experiment.training(system, papers), context.workspace.store
    params, tags = experiment.settings_of(system), training_tags(stage, papers.train, store)
    resumes = interrupted_run(context.tracker, stage, store)
    with context.step("train", name, params, resumes, **tags) as run:
        run.log_corpora({"training": papers.train, "validation": papers.validation})
        run.log({k: n for k, n in papers.counts.items() if k.split("/")[1] in SPLITS[1:]})
        model = train_with_curves(run, stage, context.workspace)
        record(run, name, model.output)
        register(run, model, context.watch.is_wanted)
    return replace(system, model=experiment.trained(system, model))
