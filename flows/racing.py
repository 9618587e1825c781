"""The wiring that the comparing flows share: train each method, then predict with it."""

from collections.abc import Sequence
from typing import Any

from prefect import Flow, task
from prefect.cache_policies import NO_CACHE

from ldkp.extractors.methods import is_neural
from ldkp.extractors.models import Model
from ldkp.flows.predict import predict_flow
from ldkp.flows.train import train_flow
from ldkp.tasks.contest import Predicted, method_labels, model_labels
from ldkp.tasks.context import FlowContext
from ldkp.tasks.dispatch import Dispatcher
from ldkp.tasks.lineup import needs_training
from ldkp.tasks.placement import is_finished
from ldkp.tasks.separation import Papers


def race(
    context: FlowContext, papers: Papers, methods: Sequence[str], models: Sequence[Model]
) -> list[Predicted]:
    """Every method's and model's predictions for every test corpus.

    In a deployed run the encoders work on the `gpu` pool, while the baselines go on here.
    """
    labels = method_labels(methods)
    labels += model_labels(models, labels)
    listed: list[str | Model] = [*methods, *models]
    entrants = dict(zip(labels, listed, strict=True))
    tagger = context.settings.tagger
    neural = {
        label: entrant
        for label, entrant in entrants.items()
        if (entrant.neural if isinstance(entrant, Model) else is_neural(entrant, tagger))
    }
    others = {label: entrant for label, entrant in entrants.items() if label not in neural}
    dispatcher = Dispatcher(context) if context.deployed else None

    def encoders() -> list[Predicted]:
        return [
            predicted
            for label, entrant in neural.items()
            for predicted in _lane(context, papers, {label: entrant}, dispatcher)
        ]

    if dispatcher and neural:
        sent = task(task_run_name="on the gpu pool", cache_policy=NO_CACHE)(encoders).submit()
        try:
            predicted = _lane(context, papers, others) + sent.result()
        finally:
            dispatcher.stop()
            sent.wait()
    else:
        predicted = _lane(context, papers, others) + encoders()
    return sorted(predicted, key=lambda entry: labels.index(entry.label))


def _lane(
    context: FlowContext,
    papers: Papers,
    entrants: dict[str, str | Model],
    dispatcher: Dispatcher | None = None,
) -> list[Predicted]:
    def run(flow: Flow[..., Any], **parameters: Any) -> Any:
        shared = context.passed_on()
        # Finished work need not queue for a GPU.
        if dispatcher and not is_finished(context, papers, parameters):
            return dispatcher.run(flow, ", ".join(entrants), parameters | shared)
        return flow(**parameters, **shared)

    training = papers.training_parameters
    methods, models = {}, {}
    for label, entrant in entrants.items():
        if isinstance(entrant, Model):
            models[label] = entrant.output.location
        elif needs_training(entrant, context.settings):
            models[label] = run(train_flow, method=entrant, **training)
        else:
            methods[label] = entrant
    predicted = []
    for corpus in papers.tests if entrants else ():
        rows = run(
            predict_flow,
            corpus=corpus.output.location,
            methods=list(methods.values()),
            models=list(models.values()),
            train=training["train"],
        )
        for label, row in zip([*methods, *models], rows, strict=True):
            entry = Predicted(**row | {"label": label})
            if not isinstance(entrants[label], Model):
                entry.train = papers.train.output.location if papers.train else None
                entry.params = context.params(entry.method)
            predicted.append(entry)
    return predicted
