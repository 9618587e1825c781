from typing import Annotated

from ldkp.experiment.checks import plan_benchmark
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    MethodNames,
    Profile,
    configured,
    showing,
)
from ldkp.tasks import (
    Report,
    keep_test_papers_out,
    predict_corpus,
    read_corpus,
    score_predictions,
    train_model,
    write_report,
)
from ldkp.tracking.registry import fetch_models


@ldkp_flow("benchmark", lambda corpus, **_: f"benchmark {short_name(corpus)}")
def benchmark_flow(
    corpus: list[Location] = ["sample"],
    methods: MethodNames = [],
    models: list[Location] = [],
    train: list[Location] = [],
    validation: list[Location] = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("training_papers", "test_papers", "precision_at_k")] = {},
    force: bool = False,
) -> Report:
    """Predict, score and compare methods on one or more test corpora.

    Args:
        methods: With no method and no model, every method that can run but the Longformer.
    """
    chosen = configured(profile, settings, force)
    plan = plan_benchmark(corpus, methods, fetch_models(models), train, validation, out, chosen)
    with tracked("benchmark", plan):
        apart = keep_test_papers_out(read_corpus.each(plan.tests), read_corpus.each(plan.training))
        trained = train_model.start_each(plan.untrained, apart)
        predicted = predict_corpus.each(plan.passes(apart, trained))
        return write_report(score_predictions(predicted))
