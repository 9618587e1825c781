"""Settings for building a corpus."""

from ldkp.settings.base import Group, Profiles


class CorpusSettings(Group):
    """Settings for building a corpus."""


PROFILES: Profiles = {}
