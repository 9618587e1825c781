"""What a run shows in the Prefect UI: the library's log lines, progress bars and tables."""

import logging
from uuid import UUID

from prefect import get_client
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.schemas.actions import ArtifactCreate
from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run

from ldkp.experiment.omissions import Omissions
from ldkp.text.markup import markdown

_LISTED = 100


class _RunLog(APILogHandler):
    def __init__(self) -> None:
        super().__init__()
        self._bars: dict[tuple[str, str], UUID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if FlowRunContext.get() or TaskRunContext.get():
            super().emit(record)
            if progress := getattr(record, "progress", None):
                self._draw(*progress)

    def _draw(self, what: str, share: float) -> None:
        key = (flow_run.id, what)
        if key in self._bars:
            update_progress_artifact(self._bars[key], 100 * share)
        else:
            self._bars[key] = create_progress_artifact(100 * share, description=markdown(what))  # type: ignore[assignment]


def show_logs() -> None:
    """Send the library's log lines to whichever flow run or task run is writing them."""
    logger = logging.getLogger("ldkp")
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _RunLog) for handler in logger.handlers):
        logger.addHandler(_RunLog())


def show_markdown(key: str, description: str, text: str) -> None:
    """Attach Markdown to the flow run itself, and not to the task at hand."""
    artifact = ArtifactCreate(
        key=key, type="markdown", description=description, data=text, flow_run_id=UUID(flow_run.id)
    )
    with get_client(sync_client=True) as client:
        client.create_artifact(artifact)


def show_omissions(omissions: Omissions) -> None:
    lines = []
    for each in omissions.values():
        lines += ["", f"**{markdown(each.what[0].upper() + each.what[1:])}: {each.count:,}**", ""]
        lines += [f"- {markdown(name)}" for name in each.names[:_LISTED]]
        lines += ["- The rest are in MLflow's `left-out.json`."] * bool(each.names[_LISTED:])
    show_markdown("left-out", "What this run left out", "\n".join(lines))
