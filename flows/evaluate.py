from typing import Annotated

from ldkp.experiment.checks import plan_evaluation
from ldkp.experiment.leaks import Papers
from ldkp.platform.context import tracked
from ldkp.platform.declaring import ldkp_flow
from ldkp.platform.forms import (
    Changes,
    Location,
    PredictedRow,
    Profile,
    configured,
    showing,
)
from ldkp.tasks import Report, predict_corpus, read_corpus, score_predictions, write_report


@ldkp_flow("evaluate", lambda **_: "evaluate")
def evaluate_flow(
    predicted: list[PredictedRow] = [],
    out: Location = "",
    profile: Profile = "auto",
    settings: Annotated[Changes, showing("precision_at_k")] = {},
    force: bool = False,
) -> Report:
    """Score predictions, log a run for each method, and write the tables and the report.

    Args:
        predicted: The artifact `predicted` of a predict run. Empty for the baselines on the sample.
    """
    labels = [(row.label, row.corpus) for row in predicted]
    plan = plan_evaluation(labels, out, configured(profile, settings, force))
    with tracked("report", plan):
        on_sample = predict_corpus.each(plan.passes(Papers(read_corpus.each(plan.tests))))
        return write_report(score_predictions([predicted, *on_sample]))
