"""A profile with a user's changes to it, and the settings that these give."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Literal, Self, cast
from urllib.parse import urlsplit

from fsspec import get_filesystem_class

from ldkp.errors import LdkpError
from ldkp.methods.models import tagger_of
from ldkp.methods.table import METHODS
from ldkp.settings.loading import flatten, profile_settings
from ldkp.settings.root import Settings
from ldkp.stages.sources import absolute, is_url, without_credentials

log = logging.getLogger(__name__)

Profile = Literal["auto", "demo", "cpu", "gpu", "paper"]


class SecretInUrl(LdkpError):
    """A URL holds a password or a token."""


@dataclass(frozen=True)
class Configuration:
    # Until it is settled, `auto` has the settings of `cpu`.
    profile: Profile
    overrides: dict[str, Any]
    settings: Settings
    # Whether to redo all work, and reuse none.
    force: bool = False
    # The run's first look at any store comes after this.
    started: float = field(default_factory=time.time, compare=False)

    @classmethod
    def of(cls, profile: Profile, overrides: Mapping[str, Any], force: bool = False) -> Self:
        """Locations among the overrides become absolute, since a worker may be told them."""
        started, overrides = time.time(), flatten(overrides)
        check_urls([*overrides.values(), os.environ.get("LDKP_STORE")])
        for key in ("store", "tagger"):
            if overrides.get(key):
                overrides[key] = absolute(str(overrides[key]))
        settings = profile_settings("cpu" if profile == "auto" else profile, overrides)
        tagger_of(METHODS["ranker"], settings)
        if settings.dask and not find_spec("prefect_dask"):
            raise LdkpError("the setting dask needs the extra ldkp[dask]")
        return cls(profile, overrides, settings, force, started)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self._with(self.profile, changes) if changes else self

    def _with(self, profile: Profile, changes: Mapping[str, Any]) -> Self:
        return replace(
            self.of(profile, {**self.overrides, **changes}, self.force), started=self.started
        )

    def for_input(self, sample: bool) -> Self:
        if self.profile != "auto" or not sample:
            return self
        log.info("Profile demo, for the synthetic sample.")
        return self._with("demo", {})

    def for_encoder(self, trains: bool) -> Self:
        """Settle `auto` by this machine's hardware, and refuse a GPU that it cannot use."""
        from ldkp.methods.neural.devices import FOR_A_CPU, choose_profile

        # Nothing can fail then, and torch takes seconds to load.
        if self.profile in FOR_A_CPU and self.settings.device == "auto":
            return self
        chosen, device = choose_profile(self.profile, self.settings.device, trains)
        if self.profile != "auto":
            return self
        log.info(f"Profile {chosen}, since the encoder will run on {device}. --profile changes it.")
        return self._with(cast(Profile, chosen), {})

    def values(self, group: str | None = "") -> dict[str, Any]:
        """The settings that bear on all work, and those of one group. With None, all of them."""
        return {
            key: value
            for key, value in flatten(self.settings.model_dump(mode="json")).items()
            if group is None or "." not in key or key.startswith(("limit.", f"{group}."))
            # Under `auto`, the worker that runs the encoder chooses its settings.
            if self.profile != "auto" or not key.startswith("neural.") or key in self.overrides
        }


def check_urls(values: Iterable[Any]) -> None:
    """Parameters are shown in Prefect and in MLflow, so no URL among them may hold a secret."""
    for value in values:
        if isinstance(value, list | dict):
            check_urls(value.values() if isinstance(value, dict) else value)
        for link in filter(is_url, value.split("::") if isinstance(value, str) else ()):
            _check_url(link)


def _check_url(location: str) -> None:
    # A member's name, such as a glob in brackets, is no host.
    if location.startswith("zip://"):
        return
    try:
        parts = urlsplit(location)
        if parts.scheme != "tcp":
            get_filesystem_class(parts.scheme)
    except (ValueError, ImportError) as error:
        from ldkp.stages.remote_errors import explain_remote

        unknown = LdkpError(f"{without_credentials(location)}: {error}")
        raise explain_remote(error, location) or unknown from error
    token = parts.username and parts.scheme in ("http", "https")
    if parts.password or token or "=" in parts.query:
        raise SecretInUrl(
            f"{without_credentials(location)}: this URL carries a password or a token, which "
            "would be stored with the run. Give credentials in their own environment variables, "
            "such as AWS_ACCESS_KEY_ID, or in fsspec's configuration."
        )
