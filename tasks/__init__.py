"""Prefect tasks: a stage or a shard, with locations in and a small record out."""

from ldkp.tasks.environment import apply_defaults

apply_defaults()
