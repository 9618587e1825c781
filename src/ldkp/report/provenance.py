"""Which run made a report, in the words that its page shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self

from ldkp.corpora.corpus import Corpus
from ldkp.methods.models import Model
from ldkp.settings.loading import flatten, profile_settings
from ldkp.settings.root import Settings
from ldkp.stages.sources import is_url, without_credentials


@dataclass(frozen=True)
class Setup:
    """A profile or `auto`, what the user changed in it, and the settings that these give."""

    profile: Any
    overrides: Mapping[str, Any]
    settings: Settings

    def changes(self) -> dict[str, Any]:
        # Under `auto` the encoder's profile depends on its machine, so any choice may differ.
        is_open = self.profile == "auto"
        base = _values(profile_settings("cpu" if is_open else self.profile))
        return {
            key: value
            for key, value in _values(self.settings).items()
            if value != base[key]
            or (is_open and key in self.overrides and key.startswith("neural."))
        }


@dataclass(frozen=True)
class Provenance:
    run: str
    started: str
    version: str
    profile: str
    # Each as `key=value`: the run's, and by system those that differ again from the run's.
    changes: list[str]
    own_changes: dict[str, list[str]]
    # Role, name, papers and fingerprint.
    corpora: list[tuple[str, str, int, str]]
    # System, location and fingerprint.
    models: list[tuple[str, str, str]]
    links: list[tuple[str, str]]

    @classmethod
    def of(
        cls,
        run: str,
        started: float,
        links: Mapping[str, str],
        setup: Setup,
        params: Mapping[str, Mapping[str, Any]],
        corpora: Mapping[str, Iterable[Corpus]],
        models: Mapping[str, Model],
    ) -> Self:
        """`params` are each system's settings, `corpora` go by role, and `models` by system."""
        values = _values(setup.settings)
        own = {
            system: _pairs({key: value for key, value in its.items() if values.get(key) != value})
            for system, its in params.items()
        }
        listed = (
            (role, corpus.name, len(corpus), corpus.fingerprint)
            for role, members in corpora.items()
            for corpus in members
        )
        return cls(
            run,
            f"{datetime.fromtimestamp(started, UTC):%Y-%m-%d %H:%M:%S} UTC",
            version("ldkp"),
            setup.profile,
            _pairs(setup.changes()),
            {system: pairs for system, pairs in own.items() if pairs},
            list(dict.fromkeys(listed)),
            [
                (name, _public(m.address or m.output.location), m.fingerprint)
                for name, m in models.items()
            ],
            [(label, _page(url)) for label, url in links.items()],
        )


def _page(url: str) -> str:
    """MLflow's own part of an address, with its query, follows the `#`."""
    server, mark, page = url.partition("#")
    return without_credentials(server) + mark + page


def _values(settings: Settings) -> dict[str, Any]:
    return flatten(settings.model_dump(mode="json"))


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_public(value)}" for key, value in values.items()]


def _public(value: Any) -> str:
    """A value as `--set` takes it. A report is passed on, so its addresses hold no login."""
    if isinstance(value, list):
        return f"[{', '.join(map(_public, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    links = value.split("::")
    return "::".join(without_credentials(link) if is_url(link) else link for link in links)
