"""Settings for the ranker."""

from ldkp.settings.base import Group, Profiles


class RankerSettings(Group):
    """Settings for the ranker."""


PROFILES: Profiles = {}
