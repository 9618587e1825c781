"""Prefect tasks: a stage or a shard, with locations in and a small record out."""
