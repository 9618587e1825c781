"""Whether work that would go to the `gpu` pool is in the store already."""

from collections.abc import Mapping
from typing import Any

from ldkp.corpus.preparation import prepare
from ldkp.extractors.models import open_model
from ldkp.extractors.prediction import RANKED, Contestant, plan_prediction
from ldkp.extractors.training import plan_training
from ldkp.stages.store import finished
from ldkp.tasks.context import FlowContext
from ldkp.tasks.separation import Papers


def is_finished(context: FlowContext, papers: Papers, parameters: Mapping[str, Any]) -> bool:
    """`parameters` are those of a train flow, or of a predict flow with models alone."""
    settings, workspace = context.settings, context.workspace
    if "method" in parameters:
        # Under `auto`, only the pool's worker knows which profile its hardware calls for.
        if context.profile == "auto":
            return False
        stages = [plan_training(parameters["method"], papers.training, settings, workspace)]
    else:
        models = map(open_model, parameters["models"])
        contestants = {model.name: Contestant(model.method, model) for model in models}
        corpus = prepare([parameters["corpus"]], workspace)
        plans = plan_prediction(corpus, contestants, settings, RANKED, offsets=False)
        stages = [stage for plan in plans.values() for stage in plan]
    return all(stage and finished(stage, workspace.store) for stage in stages)
