"""Outlasting a server that is down: waiting for it, or keeping calls until it is back."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from itertools import count
from typing import TypeVar

from ldkp.errors import can_pass

log = logging.getLogger(__name__)
T = TypeVar("T")

PAUSE_SECONDS = 2
# Names the outbox in its warning of a lost call, which must not be sent through it in turn.
GIVEN_UP = "given_up_by"


def is_refusal_of_store(error: Exception) -> bool:
    """A store that is full, locked or between two keys says no, and may yet say yes."""
    missing = isinstance(error, FileNotFoundError)
    return can_pass(error) or (isinstance(error, OSError) and not missing)


def outlast(
    action: Callable[[], T],
    fault: str,
    seconds: float,
    passes: Callable[[Exception], bool],
    pause: Callable[[float], object] = time.sleep,
) -> T:
    """The action's result. For some seconds it is tried again after each error that `passes`."""
    deadline = time.monotonic() + seconds
    for tries in count():
        try:
            return action()
        except Exception as error:
            if not passes(error) or time.monotonic() >= deadline:
                raise
            if fault and not tries:
                log.warning(f"{fault} ({_kind(error)}). Trying again for up to {seconds:,.0f} s.")
        pause(PAUSE_SECONDS)
    raise AssertionError


class Outbox:
    """Calls to one server, made in their order. None raises, and none waits out an outage.

    `patience` gives the seconds for which a call is tried again after an error.
    """

    def __init__(self, server: str, patience: Callable[[Exception], float]) -> None:
        self._server, self._patience = server, patience
        self._waiting: deque[tuple[str, Callable[[], object]]] = deque()
        self._turn, self._hiring = threading.Lock(), threading.Lock()
        self._courier: threading.Thread | None = None
        self._failing_since: float | None = None

    @property
    def is_held_up(self) -> bool:
        return self._failing_since is not None

    def send(self, what: str, call: Callable[[], object]) -> None:
        """Make a call now or, during an outage, once that is over. `what` names it in a warning."""
        self._waiting.append((what, call))
        if self.is_held_up or not self._deliver():
            self._hire_courier()

    def post(self, what: str, call: Callable[[], object]) -> None:
        """Make a call in the background."""
        self._waiting.append((what, call))
        self._hire_courier()

    def close(self, seconds: float) -> None:
        """Wait this long for what is left, and then give up what one more try does not deliver."""
        deadline = time.monotonic() + seconds
        while not self._deliver(last=time.monotonic() >= deadline):
            time.sleep(PAUSE_SECONDS)

    def _hire_courier(self) -> None:
        with self._hiring:
            if not self._courier:
                self._courier = threading.Thread(
                    target=copy_context().run, args=[self._carry], daemon=True
                )
                self._courier.start()

    def _carry(self) -> None:
        while True:
            if not self._deliver():
                time.sleep(PAUSE_SECONDS)
            with self._hiring:
                if not self._waiting:
                    self._courier = None
                    return

    def _deliver(self, last: bool = False) -> bool:
        """Whether nothing is left."""
        with self._turn:
            unanswered = 0
            while self._waiting:
                what, call = self._waiting.popleft()
                try:
                    call()
                except Exception as error:  # each server and store has errors of its own
                    if not last and self._keeps(what, error):
                        self._waiting.appendleft((what, call))
                        return False
                    # One call may get no answer for being too large. Two mean that it is down.
                    unanswered = unanswered + 1 if self._patience(error) == math.inf else 0
                    self._give_up(what, error, is_down=unanswered > 1)
                else:
                    unanswered = 0
                    if self.is_held_up:
                        log.info(f"{self._server} is back.")
                self._failing_since = None
            return True

    def _keeps(self, what: str, error: Exception) -> bool:
        now = time.monotonic()
        if now - (self._failing_since or now) >= self._patience(error):
            return False
        if not self.is_held_up:
            self._failing_since = now
            log.warning(f"{self._server} failed to take {what} ({_kind(error)}). Work goes on.")
        return True

    def _give_up(self, what: str, error: Exception, is_down: bool) -> None:
        if is_down:
            self._waiting.clear()
            line = f"{self._server} is not back, and has not got the end of this run."
        else:
            verb = "did not get" if self._patience(error) else "refused"
            line = f"{self._server} {verb} {what} ({_kind(error)})."
        log.warning(line, extra={GIVEN_UP: self})


def _kind(error: Exception) -> str:
    """Not its message, which may hold an address with a password."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status:
        return f"HTTP {status}"
    if error.__context__ and getattr(error, "error_code", "") == "INTERNAL_ERROR":
        return type(error.__context__).__name__
    return str(getattr(error, "error_code", None) or type(error).__name__)
