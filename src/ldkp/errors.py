"""Errors that are the user's to fix."""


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
