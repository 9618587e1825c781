"""Python's garbage collector, in the processes that ldkp starts."""

import atexit
import gc


def collect_less_often() -> None:
    """At its defaults the collector takes a quarter of the time of the heavy imports."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
