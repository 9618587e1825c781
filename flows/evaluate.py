from ldkp.evaluation.results import report
from ldkp.flows.predict import predict_flow
from ldkp.settings.form import SettingsForm
from ldkp.stages.export import export
from ldkp.tasks.checks import REPORT_FILE, ProfileChoice
from ldkp.tasks.contest import Comparison, Predicted
from ldkp.tasks.context import flow_context
from ldkp.tasks.defining import UNTOUCHED, ldkp_flow
from ldkp.tasks.tracking.scores import log_report, score_and_log


@ldkp_flow("ldkp-evaluate", lambda **_: "evaluate")
def evaluate_flow(
    predicted: list[Predicted] = [],
    out: str = "",
    profile: ProfileChoice = "auto",
    settings: SettingsForm = UNTOUCHED,
) -> Comparison:
    """Score predictions, log a run for each method, and write the tables and the report.

    Args:
        predicted: The artifact `predicted` of a predict run. Empty for the baselines on the sample.
        out: A folder or URL to copy the tables and the report to.
    """
    with flow_context("report", "evaluate", profile, settings, sample=not predicted) as context:
        predicted = predicted or [Predicted(**row) for row in predict_flow(**context.passed_on())]
        results, corpora = score_and_log(context, predicted)
        written = report(results, corpora, context.settings, context.workspace)
        context.record(written)
        log_report(context, written)
        folder = export(written, out, REPORT_FILE) if out else written.location
        return Comparison(
            table=written.path("results.txt").read_text(encoding="utf-8"),
            report=f"{folder}/{REPORT_FILE}",
            mlflow=None if context.tracker.lost_anything else context.root.run.url,
        )
