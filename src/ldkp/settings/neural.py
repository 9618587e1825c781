"""Settings for the neural tagger."""

from ldkp.settings.base import Group, Profiles


class NeuralSettings(Group):
    """Settings for the neural tagger."""


PROFILES: Profiles = {}
