"""Ctrl-C while Prefect and MLflow load. They would catch it, print it, and carry on."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

HOLD_SECONDS = 5


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Deliver a signal to stop as the block ends. A second one, or a long wait, cuts it short."""
    handlers: dict[int, Any] = {
        number: handler
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if callable(handler := signal.getsignal(number))
        and threading.current_thread() is threading.main_thread()
    }
    held: list[int] = []
    reminder = threading.Timer(HOLD_SECONDS, lambda: os.kill(os.getpid(), held[0]))

    def hold(number: int, frame: Any) -> None:
        held.append(number)
        if len(held) > 1:
            handlers[number](number, frame)
        else:
            reminder.start()

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield
    finally:
        reminder.cancel()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            handlers[held[0]](held[0], None)
