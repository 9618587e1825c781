"""Telling a run's name that Prefect made up from one that a user typed."""

import re
from functools import cache
from importlib import import_module

# Those with which the UI's form begins the name that it offers.
_OFFERED = re.compile(
    "(Awesome|Ergonomic|Fantastic|Generic|Gorgeous|Handcrafted|Handmade|Incredible|Intelligent|"
    r"Licensed|Practical|Refined|Rustic|Sleek|Small|Tasty|Unbranded)-[A-Z][\w ]{1,6}"
)


def is_generated(name: str) -> bool:
    words = name.split("-")
    return bool(_OFFERED.fullmatch(name)) or (
        len(words) == 2 and words[0] in _words(False) and words[1] in _words(True)
    )


@cache
def _words(animals: bool) -> set[str]:
    """The server's names are an adjective and an animal."""
    config = import_module("coolname.data").config
    lists = (each for name, each in config.items() if name.startswith("animal") == animals)
    return {word for each in lists for word in each.get("words", ())}
