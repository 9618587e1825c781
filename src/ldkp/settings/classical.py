"""Settings for the twelve classical methods."""

from ldkp.settings.base import Group, Profiles


class ClassicalSettings(Group):
    """Settings for the twelve classical methods."""


PROFILES: Profiles = {}
