"""A stage, and the key that decides whether its earlier output still holds."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

# What a stage reports: `rows_in`, `rows_out`, `dropped/<reason>` and figures of its own.
Counts = Mapping[str, float]


@dataclass(frozen=True)
class Stage:
    """The call `write(folder, **inputs, **options)`, which fills an empty local folder.

    The output is reused while `name` and `inputs` stay the same. An input is anything
    with a `fingerprint` (a source, an output, a corpus), settings, a JSON value, or a dataclass,
    list or dict of these. `options` cannot change the output: memory, threads, callbacks.
    A stage that runs as a shard is pickled, so its `write` is a module's own function.
    """

    name: str
    write: Callable[..., Counts]
    inputs: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    # Tells shards apart in logs and in the Prefect UI.
    label: str = ""

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {"stage": self.name, "inputs": _describe(self.inputs)}

    @cached_property
    def key(self) -> str:
        return digest(self.recipe)

    @property
    def fingerprint(self) -> str:
        return self.key

    @property
    def title(self) -> str:
        return f"{self.name} {self.label}".strip()


def digest(value: Any) -> str:
    """A short fingerprint of anything that can be a stage's input."""
    return hashlib.sha256(json.dumps(_describe(value), sort_keys=True).encode()).hexdigest()[:20]


def _describe(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {part.name: _describe(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, Mapping):
        return {name: _describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return value
