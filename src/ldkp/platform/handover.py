"""The side of a flow run that another one sent to its pool: signs of life, and the result.

Both travel as labels of the flow run, so the two workers share nothing but the server.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, TypeVar
from uuid import UUID

import httpx
from prefect import get_client
from prefect.runtime import flow_run

T = TypeVar("T")

# The tag of a sent run begins so, and ends in the sender's MLflow run id.
SENT_BY = "mlflow-parent:"
HEARTBEAT, RESULT = "ldkp.heartbeat", "ldkp.result"
BEAT_SECONDS = 3


def sender() -> str | None:
    tags = [tag for tag in flow_run.tags if tag.startswith(SENT_BY)]
    return tags[0].removeprefix(SENT_BY) if tags else None


@contextmanager
def heartbeat() -> Iterator[None]:
    ended, id = threading.Event(), UUID(flow_run.id)

    def beat() -> None:
        with get_client(sync_client=True) as client:
            for number in count():
                with suppress(httpx.HTTPError):
                    client.update_flow_run_labels(id, {HEARTBEAT: number})
                if ended.wait(BEAT_SECONDS):
                    return

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        # A late beat would write back the labels as they were before the result.
        thread.join()


def hand_back(result: T) -> T:
    """Return a flow's JSON result, to its sender too if it has one. Call it after the heartbeat."""
    if sender() is not None:
        labels: dict[str, Any] = {RESULT: json.dumps(result)}
        with get_client(sync_client=True) as client:
            client.update_flow_run_labels(UUID(flow_run.id), labels)
    return result
