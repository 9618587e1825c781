import json
from collections.abc import Sequence

from pydantic import BaseModel

from ldkp.experiment.checks import REPORT_FILE
from ldkp.experiment.steps import Scored
from ldkp.platform.context import current, record
from ldkp.platform.declaring import ldkp_task
from ldkp.platform.display import show_markdown
from ldkp.report.writing import SUMMARY
from ldkp.stages import Output
from ldkp.tracking.leaderboard import leaderboard_url, log_winner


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
        pages = {"MLflow": context.run.url if context.run.id else "", "Prefect": context.url}
        links = {name: url for name, url in pages.items() if url}
        written = record(run, "evaluate", context.experiment.report(scored, links))
    table, summary = written.path("results.md").read_text("utf-8"), context.watch.summary
    onward = (
        f"[Leaderboard]({leaderboard_url(context.tracker)}) · [This run in Prefect]({context.url})"
    )
    context.run.log_files(written.path())
    summary.headline = log_winner(context.run, context.plan.name, scored, f"{onward}\n\n{table}")
    summary.headline += _ties(written)
    summary.result = table
    for system in context.plan.systems:
        if model := system.model:
            summary.note(
                "model", model.address or model.output.location, f"Model of {system.title}"
            )
    show_markdown("results", "The results table", table)
    report = f"{context.plan.destination.receive(written)}/{REPORT_FILE}"
    summary.note("report", report)
    is_logged = context.run.id and not context.tracker.outbox.is_held_up
    return Report(
        table=written.path("results.txt").read_text("utf-8"),
        report=report,
        mlflow=context.run.url if is_logged else None,
    )


def _ties(written: Output) -> str:
    """On one corpus, the methods that the paired test cannot tell from the best."""
    first, *others = json.loads(written.path(SUMMARY).read_bytes())["corpora"]
    tied = [row["method"] for row in first["methods"][1:] if row["leads"]]
    if others or not tied:
        return ""
    named = f"{len(tied)} others" if tied[3:] else ", ".join(tied)
    return f" The paired test cannot tell it from {named}."
