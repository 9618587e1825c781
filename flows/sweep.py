from typing import Annotated

from pydantic import PositiveInt

from ldkp.experiment.checks import plan_sweep
from ldkp.experiment.inputs import short_name
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    Profile,
    Trainable,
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


@ldkp_flow("sweep", lambda corpus, **_: f"sweep {short_name(corpus)}")
def sweep_flow(
    corpus: list[Location] = ["sample"],
    method: Trainable = "longformer",
    sizes: list[PositiveInt] = [],
    encoders: list[Location] = [],
    seeds: list[int] = [0, 1],
    train: list[Location] = [],
    validation: list[Location] = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("epochs")] = {},
    force: bool = False,
) -> Report:
    """Train and score a method at each point of a grid, and compare the points in one table.
    Stages that several points share run once.

    Args:
        sizes: Numbers of training papers. Empty for all of them.
        encoders: Hugging Face names or folders, for the Longformer. Empty for the profile's.
        seeds: Training seeds. Empty for the one in the settings.
    """
    chosen = configured(profile, settings, force)
    plan = plan_sweep(corpus, method, sizes, encoders, seeds, train, validation, out, chosen)
    with tracked("sweep", plan):
        tests, predicted = read_corpus.each(plan.tests), []
        for point in plan.points():
            apart = keep_test_papers_out(tests, read_corpus.each(point.training))
            trained = train_model.start_each(point.untrained, apart)
            predicted += predict_corpus.each(point.passes(apart, trained))
        return write_report(score_predictions(predicted))
