import logging
from dataclasses import replace

from ldkp.experiment.plan import Pass, pass_name
from ldkp.experiment.steps import Predicted
from ldkp.platform.context import current
from ldkp.platform.declaring import ldkp_task
from ldkp.stages import open_output
from ldkp.tracking.results import log_predictions

log = logging.getLogger(__name__)


@ldkp_task(lambda work: f"{pass_name(work.systems)} on {work.corpus.name}")
def predict_corpus(work: Pass) -> list[Predicted]:
    """Predict a corpus's keyphrases with some systems. Each shard is a `predict_shard` task."""
    context = current()
    experiment, name, first = context.experiment, pass_name(work.systems), work.systems[0]
    # Finished work need not queue for a GPU.
    if context.pool and work.encoder and first.model and not experiment.is_predicted(first, work):
        model = first.model.address or first.model.output.location
        sent = {"corpus": work.corpus.output.location, "models": [model]}
        [row] = context.pool.run("predict", first, **sent)
        output = replace(open_output(row["predictions"]), reused=row["reused"])
        return experiment.describe(work, [output])
    params = context.plan.configuration.changed(first.changes).values()
    with context.step("predict", name, params) as run:
        run.log_corpora({"test": work.corpus, "training": work.train})
        outputs = experiment.predict(work)
        log_predictions(run, work, outputs)
    log.info(f"{name}: {'reused' if all(output.reused for output in outputs) else 'done'}")
    return experiment.describe(work, outputs)
