"""The base of every group of settings."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Profile = Literal["demo", "cpu", "gpu", "paper"]
# For each profile, the values in which it departs from a group's defaults.
Profiles = dict[Profile, dict[str, Any]]


class Group(BaseModel):
    """A field's docstring is its description in the Prefect UI and in `ldkp settings`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def set_by_user(self, names: Collection[str] | None = None) -> dict[str, Any]:
        """The values that are neither defaults nor a profile's. Only these overrule a model's."""
        return self.model_dump(include=self.model_fields_set.intersection(names or vars(self)))
