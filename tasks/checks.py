"""Checks that need no server, so that a command can make them before it starts one."""

import logging
import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, Literal
from urllib.parse import urlsplit

from fsspec import get_filesystem_class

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
    check_urls([*overrides.values(), os.environ.get("LDKP_STORE")])
    overrides = dict(overrides)
    for key in ("store", "tagger"):
        if overrides.get(key):
            overrides[key] = absolute(str(overrides[key]))
    settings = profile_settings("cpu" if profile == "auto" else profile, overrides)
    if settings.tagger and open_model(settings.tagger).method != "longformer":
        raise LdkpError(f"setting tagger: {settings.tagger} is not a longformer model")
    if settings.dask and not find_spec("prefect_dask"):
        raise LdkpError("the setting dask needs the extra ldkp[dask]")
    return overrides, settings


def check_urls(values: Iterable[Any]) -> None:
    """Parameters are shown in Prefect and in MLflow, so no URL among them may hold a secret."""
    for value in values:
        if isinstance(value, list):
            check_urls(value)
        elif isinstance(value, str) and is_url(value):
            for link in filter(is_url, value.split("::")):
                _check_url(link)


def _check_url(location: str) -> None:
    parts = urlsplit(location)
    token = parts.username and parts.scheme in ("http", "https")
    if parts.password or token or "=" in parts.query:
        raise LdkpError(
            f"{without_credentials(location)}: this URL carries a password or a token, which "
            "would be stored with the run. Give credentials in their own environment variables, "
            "such as AWS_ACCESS_KEY_ID, or in fsspec's configuration."
        )
    try:
        if parts.scheme != "tcp":
            get_filesystem_class(parts.scheme)
    except (ValueError, ImportError) as error:
        advice = "install the extra ldkp[s3]" if parts.scheme == "s3" else error
        raise LdkpError(f"{location}: {advice}") from None
