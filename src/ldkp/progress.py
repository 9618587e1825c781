"""Progress of long work, as log lines that read well in a terminal and in the Prefect UI."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, logging how far the work is. Short work logs nothing."""
    start = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last < SECONDS_BETWEEN_LINES:
            continue
        last = now
        if total:
            minutes = (now - start) / done * (total - done) / 60
            line = f"{what}: {done:,} of {total:,}, about {minutes:.1f} min left"
            log.info(line, extra={"progress": (what, done / total)})
        else:
            log.info(f"{what}: {done:,}")
    if total and last > start:
        log.info(f"{what}: done", extra={"progress": (what, 1.0)})
