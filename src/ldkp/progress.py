"""Progress of long work, as log lines that read well in a terminal and in the Prefect UI."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


def progress(
    items: Iterable[T], what: str, total: int | Sequence[int] | None = None
) -> Iterator[T]:
    """Yield `items`, logging how far the work is. Short work logs nothing.

    `total` is the number of items or, where they differ, the size of each.
    """
    start = last = time.monotonic()
    sizes, whole = (total, sum(total)) if isinstance(total, Sequence) else (None, total)
    done = 0
    for place, item in enumerate(items):
        yield item
        done += sizes[place] if sizes else 1
        now = time.monotonic()
        if now - last < SECONDS_BETWEEN_LINES:
            continue
        last = now
        if whole and done:
            minutes = (now - start) / done * (whole - done) / 60
            line = f"{what}: {done:,} of {whole:,}, about {minutes:.1f} min left"
            log.info(line, extra={"progress": (what, done / whole)})
        else:
            log.info(f"{what}: {done:,}")
    if whole and last > start:
        log.info(f"{what}: done", extra={"progress": (what, 1.0)})
