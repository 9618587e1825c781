"""The base of every group of settings."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Profile = Literal["demo", "cpu", "gpu", "paper"]
# For each profile, the values in which it departs from a group's defaults.
Profiles = dict[Profile, dict[str, Any]]


class Group(BaseModel):
    """A field's docstring is its description in the Prefect UI and in `ldkp settings`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )
