"""Calls to Prefect that give up within seconds. Its own client would block for a minute."""

import math
from collections.abc import Callable
from contextvars import copy_context
from typing import TypeVar

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from ldkp.errors import can_pass

T = TypeVar("T")
_TIMEOUT_SECONDS = 10


class Connection:
    """Any thread may use it."""

    def __init__(self) -> None:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
            self._settings = copy_context()
        self._client = get_client({"timeout": _TIMEOUT_SECONDS}, sync_client=True)

    def ask(self, call: Callable[[SyncPrefectClient], T]) -> T:
        return self._settings.copy().run(call, self._client)


def is_outage(error: Exception) -> bool:
    """A proxy in front of a server that is down answers for it."""
    cause = error if isinstance(error, httpx.HTTPStatusError) else error.__cause__
    status = cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else 0
    return status >= 500 or status in (408, 429) or can_pass(error)


def patience(error: Exception) -> float:
    return math.inf if is_outage(error) else 0
