"""Work that a signal to stop must not cut in half."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from queue import SimpleQueue
from typing import Self

_Task = tuple[Callable[[], object], SimpleQueue[BaseException | None]]


class Shelter:
    """A thread that does work in order, and finishes it before the `with` block ends.

    Python raises a signal's exception only in the main thread. Swapping the handlers would hold
    signals too, but Prefect takes a cancellation for a crash unless its own is installed.
    """

    def __init__(self) -> None:
        # Unlike an executor's locks, this queue is sound wherever an exception interrupts it.
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._ended: SimpleQueue[None] = SimpleQueue()
        self._serving = True

    def __enter__(self) -> Self:
        threading.Thread(target=copy_context().run, args=[self._serve], daemon=True).start()
        return self

    def __exit__(self, kind: object, stopping: BaseException | None, trace: object) -> None:
        stop = None
        while self._serving:
            try:
                self._tasks.put(None)
                self._ended.get()
            except BaseException as error:
                stop = error
        if stop and (stopping is None or isinstance(stopping, Exception)):
            raise stop

    def run(self, work: Callable[[], object]) -> None:
        """Wait for `work`. A signal ends the wait, and the work goes on."""
        outcome: SimpleQueue[BaseException | None] = SimpleQueue()
        self._tasks.put((work, outcome))
        if error := outcome.get():
            raise error

    def _serve(self) -> None:
        failure = None
        try:
            for work, outcome in iter(self._tasks.get, None):
                try:
                    # What failed may be half done, so nothing is built on it.
                    if not failure:
                        work()
                except BaseException as error:
                    failure = error
                outcome.put(failure)
        finally:
            self._serving = False
            self._ended.put(None)
