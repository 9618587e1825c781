"""What a run shows in the Prefect UI: the library's log lines, progress bars and tables."""

import logging
from collections.abc import Callable
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging.handlers import APILogHandler
from prefect.settings import get_current_settings

from ldkp.platform.watch import Watch, current_watch
from ldkp.platform.wording import in_a_form
from ldkp.stages.outages import GIVEN_UP
from ldkp.text.markup import markdown


class _RunLog(APILogHandler):
    """Writes in the background, so that neither a slow server nor an outage holds up the work."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: dict[tuple[UUID, str], UUID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not (FlowRunContext.get() or TaskRunContext.get()):
            return
        if not (watch := current_watch()):
            super().emit(record)
            return
        if getattr(record, GIVEN_UP, None) is watch.outbox:
            return
        try:
            self._log(watch, record)
        except Exception:
            self.handleError(record)
        if progress := getattr(record, "progress", None):
            _post(watch, "a progress bar", lambda client: self._draw(client, watch, *progress))

    def _log(self, watch: Watch, record: logging.LogRecord) -> None:
        if get_current_settings().logging.to_api.enabled:
            line = self.prepare(record)
            line.pop("__payload_size__", None)
            if watch.run.deployment_id:
                line["message"] = in_a_form(line["message"], watch.run.parameters)
            _post(watch, "a line of the log", lambda client: client.create_logs([line]))

    def format(self, record: logging.LogRecord) -> str:
        return _as_unicode(super().format(record))

    def _draw(self, client: SyncPrefectClient, watch: Watch, what: str, share: float) -> None:
        if (key := (watch.run.id, what)) in self._bars:
            client.update_artifact(self._bars[key], ArtifactUpdate(data=100 * share))
        else:
            bar = ArtifactCreate(
                type="progress",
                description=markdown(what),
                data=100 * share,
                flow_run_id=watch.run.id,
            )
            self._bars[key] = client.create_artifact(bar).id


def _as_unicode(text: str) -> str:
    """The name of a file may hold bytes that are no text."""
    return text.encode(errors="backslashreplace").decode()


def _post(watch: Watch, what: str, call: Callable[[SyncPrefectClient], object]) -> None:
    watch.outbox.post(what, lambda: watch.prefect.ask(call))


def show_logs() -> None:
    """Send the library's log lines to whichever flow run or task run is writing them."""
    logger = logging.getLogger("ldkp")
    logger.setLevel(logging.INFO)
    if not any(isinstance(handler, _RunLog) for handler in logger.handlers):
        logger.addHandler(_RunLog())


def show_markdown(key: str, description: str, text: str) -> None:
    """Attach Markdown to the flow run itself, and not to the task at hand."""
    watch = current_watch()
    assert watch
    artifact = ArtifactCreate(
        key=key,
        type="markdown",
        description=description,
        data=_as_unicode(text),
        flow_run_id=watch.run.id,
    )
    _post(watch, f"the artifact {key}", lambda client: client.create_artifact(artifact))
