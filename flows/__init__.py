"""Prefect flows, one a file. They only wire tasks together."""

# Sets the environment before any flow imports Prefect.
import ldkp.tasks  # noqa: F401
