from collections.abc import Sequence

from pydantic import BaseModel

from ldkp.experiment.checks import REPORT_FILE
from ldkp.experiment.steps import Scored
from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.display import show_markdown


class Report(BaseModel):
    """Where a benchmark's results are."""

    table: str
    report: str
    # None if the tracking server was lost on the way.
    mlflow: str | None


@ldkp_task(lambda scored: f"report on {', '.join(dict.fromkeys(s.corpus.name for s in scored))}")
def write_report(scored: Sequence[Scored]) -> Report:
    """Write the tables and the page, with intervals and paired tests."""
    context = current()
    with context.step("report", "evaluate", context.plan.configuration.values()) as run:
        written = record(run, "evaluate", context.experiment.report(scored))
    context.run.log_files(written.path())
    show_markdown("results", "The results table", written.path("results.md").read_text("utf-8"))
    return Report(
        table=written.path("results.txt").read_text("utf-8"),
        report=f"{context.plan.destination.receive(written)}/{REPORT_FILE}",
        mlflow=None if context.tracker.outbox.is_held_up or not context.run.id else context.run.url,
    )
