"""Settings from a profile, a YAML file and KEY=VALUE pairs, each overriding the one before."""

from collections.abc import Mapping
from typing import Any

from ldkp.settings import classical, corpus, neural, ranker
from ldkp.settings.base import Profile, Profiles
from ldkp.settings.root import Settings

_PROFILES: Profiles = {"gpu": {"device": "gpu"}, "paper": {"device": "gpu", "engine": "pke"}}
_GROUPS = {"corpus": corpus, "classical": classical, "neural": neural, "ranker": ranker}


def profile_settings(profile: Profile, overrides: Mapping[str, Any] | None = None) -> Settings:
    groups = {name: module.PROFILES.get(profile, {}) for name, module in _GROUPS.items()}
    return Settings.model_validate(_merge(_PROFILES.get(profile, {}) | groups, overrides or {}))


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if nested else value
    return merged
