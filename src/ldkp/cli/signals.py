"""Ending a command on a signal as on Ctrl-C, so that it removes its temporary files."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Signalled(KeyboardInterrupt):
    """Its argument is the signal's number."""


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on a request to end, unless it is ignored, as under `nohup`."""
    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDINGS if may_handle and signal.getsignal(each) == signal.SIG_DFL]

    def handle(handler: signal.Handlers | None) -> None:
        for each in taken:
            signal.signal(each, interrupt if handler is None else handler)

    def interrupt(number: int, _: object) -> None:
        # `timeout` signals twice, and the second would cut the cleaning short.
        handle(signal.SIG_IGN)
        raise _Signalled(number)

    handle(None)
    try:
        yield
    finally:
        handle(signal.SIG_DFL)


def interruption(error: BaseException | None) -> int | None:
    """The signal behind an error. DuckDB, for one, wraps an interruption in its own."""
    if isinstance(error, KeyboardInterrupt):
        return error.args[0] if isinstance(error, _Signalled) else signal.SIGINT
    return interruption(error.__cause__ or error.__context__) if error else None
