"""What a check finds, and running one so that its failure stops no other."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from ldkp.errors import LdkpError
from ldkp.stages.sources import without_credentials

T = TypeVar("T")
Status = Literal["ok", "warning", "failed", "not checked"]

PATIENCE_SECONDS = 20.0
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|AUTH")
# Shorter values, such as `true`, are words of any message.
_SECRET_LENGTH = 6
_LONGEST = 1000


@dataclass(frozen=True)
class Finding:
    status: Status
    # Of a warning or a failure, it ends in the remedy.
    message: str
    figures: dict[str, Any] = field(default_factory=dict)


def outcome(check: Callable[[], Finding], remedy: str) -> Finding:
    """`remedy` is for the errors that come without one."""
    try:
        found = check()
    except LdkpError as error:
        found = Finding("failed", str(error))
    except Exception as error:
        found = Finding("failed", f"{gist(error)}. {remedy}")
    return replace(found, message=" ".join(_without_secrets(found.message).split()))


def gist(error: BaseException) -> str:
    line = _without_secrets(str(error)).strip().partition("\n")[0][:_LONGEST].rstrip(".")
    return f"{type(error).__name__}: {line}" if line else type(error).__name__


def promptly(action: Callable[[], T], server: str, remedy: str) -> T:
    """Each client has timeouts and retries of its own, which add up to minutes."""
    result: Future[T] = Future()

    def act() -> None:
        try:
            result.set_result(action())
        except Exception as error:
            result.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=[act], daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if not result.done():
        raise LdkpError(f"{server} gives no answer within {PATIENCE_SECONDS:g} s. {remedy}")
    return result.result()


def _without_secrets(text: str) -> str:
    """A server's error may quote the request."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SECRET_LENGTH:
            text = text.replace(value, f"${name}")
    return without_credentials(text)
