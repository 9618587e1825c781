"""A stage, and the key that decides whether its earlier output still holds."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

# What a stage reports: `rows_in`, `rows_out`, `dropped/<reason>` and figures of its own.
Counts = Mapping[str, float]
# The counts of what a stage tried and could not do.
FAILURES = ("failed", "dropped/unreadable")
# A source file that is newer may differ from what this process has imported.
STARTED = time.time()


@dataclass(frozen=True)
class Stage:
    """The call `write(folder, **inputs, **options)`, which fills an empty local folder.

    The output is reused while `name`, `inputs` and the code that `write` can run stay the same.
    An input is anything with a `fingerprint` (a source, an output, a corpus), settings, a JSON
    value, or a dataclass, list or dict of these. `options` cannot change the output: memory,
    threads, callbacks. A stage that runs as a shard is pickled, so its `write` is a module's own.
    """

    name: str
    write: Callable[..., Counts]
    inputs: Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    # Tells shards apart in logs and in the Prefect UI.
    label: str = ""
    # The modules and `module:name`s that `write` runs without naming them.
    code: Sequence[str] = ()
    # Of a stage that goes on past failures: tries those of an earlier output again, as
    # `still_fails(output, **inputs, **options)`. The output is reused only if all recur.
    still_fails: Callable[..., bool] | None = None
    # Clears what `write` kept for resuming, once the output is stored and still locked.
    tidy: Callable[[], None] | None = None
    # The seconds that its output is worth waiting, if a remote store refuses it.
    patience: float = 0

    @cached_property
    def recipe(self) -> dict[str, Any]:
        return {"stage": self.name, "inputs": _describe(self.inputs)}

    @cached_property
    def key(self) -> str:
        return digest([self.recipe, self.planned_code])

    @cached_property
    def planned_code(self) -> str:
        """`code_here`, in the process that made the key. It travels with a pickled stage."""
        return self.code_here()

    def code_here(self) -> str:
        # A lone paper does not wait for this import.
        from ldkp.stages.code import own_code, root_of

        return own_code().digest(root_of(self.write), *self.code)

    @property
    def title(self) -> str:
        return f"{self.name} {self.label}".strip()

    @property
    def papers(self) -> int:
        """How many papers a shard works on, or else one."""
        shares = (self.inputs.get(name) for name in ("shard", "papers"))
        return next((len(share) for share in shares if isinstance(share, Sized)), 1)


def digest(value: Any) -> str:
    """A short fingerprint of anything that can be a stage's input."""
    return hashlib.sha256(json.dumps(_describe(value), sort_keys=True).encode()).hexdigest()[:20]


def _describe(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        # A stage may read an output's counts, which equal files need not share.
        counts = getattr(value, "counts", None)
        return f"{value.fingerprint}+{digest(counts)[:8]}" if counts else value.fingerprint
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {part.name: _describe(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, Mapping):
        return {name: _describe(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return value
