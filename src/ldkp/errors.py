"""Errors that are the user's to fix, and faults that may pass by themselves."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_PASSING = {errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ENETDOWN, errno.EHOSTUNREACH}
_FINAL = "This is not tried again."
# By name, since httpx, aiohttp and botocore each have their own, and need not be installed.
_NETWORK = {
    "ConnectionError", "TimeoutError", "TransportError", "ClientConnectionError", "HTTPClientError",
}  # fmt: skip


class LdkpError(Exception):
    """Bad input or settings. Commands print the message, with no traceback, and exit non-zero."""


class OutOfMemory(LdkpError, MemoryError):
    """The machine's fault and not a paper's, so it is never stored as a paper's failure."""


def check_format(found: object, current: int, what: str) -> None:
    """Refuse stored data whose format version this release does not know."""
    if found != current:
        raise LdkpError(
            f"{what} has format version {found}, and this release of ldkp reads version "
            f"{current}. Upgrade ldkp."
        )


def can_pass(error: BaseException | None) -> bool:
    """Whether an error comes from a disk or a network, so that the same work may yet succeed."""
    if error is None or _FINAL in getattr(error, "__notes__", ()):
        return False
    kinds = {kind.__name__ for kind in type(error).__mro__}
    own = kinds & _NETWORK or (isinstance(error, OSError) and error.errno in _PASSING)
    return bool(own) or can_pass(error.__cause__)


@contextmanager
def final() -> Iterator[None]:
    """Around work that has retries of its own, or that must not be started twice."""
    try:
        yield
    except Exception as error:
        error.add_note(_FINAL)
        raise
