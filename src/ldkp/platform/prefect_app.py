"""Prefect's server, as `serving` starts it."""

from typing import Any

from prefect.server.api import server


def create_app(kind: str) -> Any:
    """An `embedded` one has no UI and no scheduler: a command starts sooner without them."""
    return server.create_app(ephemeral=kind == "embedded", final=True)
