"""Checks that need no server, so that a command can make them before it starts one."""

import logging
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, Literal
from urllib.parse import urlsplit

from ldkp.errors import LdkpError
from ldkp.extractors.models import open_model
from ldkp.settings.loading import profile_settings
from ldkp.settings.root import Settings
from ldkp.stages.sources import absolute, is_url
from ldkp.tasks.addresses import without_credentials

log = logging.getLogger(__name__)

ProfileChoice = Literal["auto", "demo", "cpu", "gpu", "paper"]
# The files by which an earlier export of each kind is known.
CORPUS_FILE, REPORT_FILE = "matches.parquet", "report.html"


def choose_profile(
    profile: ProfileChoice, overrides: Mapping[str, Any], sample: bool, encoder: bool
) -> ProfileChoice:
    """Settle `auto`. The hardware is asked only where an encoder runs; elsewhere it is moot."""
    if profile != "auto" or not (sample or encoder):
        return profile
    if sample:
        log.info("Profile demo, for the synthetic sample.")
        return "demo"
    from ldkp.neural.devices import choose_device

    device = choose_device(overrides.get("device", "auto"))
    chosen: ProfileChoice = "gpu" if device == "cuda" else "cpu"
    log.info(f"Profile {chosen}, since the encoder will run on {device}. --profile changes it.")
    return chosen


def resolve_settings(
    profile: ProfileChoice, overrides: Mapping[str, Any]
) -> tuple[dict[str, Any], Settings]:
    """The overrides with locations made absolute, and the settings that they give."""
    refuse_credentials(value for value in overrides.values() if isinstance(value, str))
    overrides = dict(overrides)
    for key in ("store", "tagger"):
        if overrides.get(key):
            overrides[key] = absolute(str(overrides[key]))
    if isinstance(excluded := overrides.get("corpus.exclude"), list):
        refuse_credentials(map(str, excluded))
    settings = profile_settings("cpu" if profile == "auto" else profile, overrides)
    if settings.tagger and open_model(settings.tagger).method != "longformer":
        raise LdkpError(f"setting tagger: {settings.tagger} is not a longformer model")
    if settings.dask and not find_spec("prefect_dask"):
        raise LdkpError("the setting dask needs the extra ldkp[dask]")
    return overrides, settings


def refuse_credentials(locations: Iterable[str]) -> None:
    """Parameters are shown in Prefect and in MLflow, so they must hold no secret."""
    for location in filter(is_url, locations):
        parts = urlsplit(location)
        if parts.password or "=" in parts.query:
            raise LdkpError(
                f"{without_credentials(location)}: this URL carries a password or a token, which "
                "would be stored with the run. Give credentials in the environment instead."
            )
